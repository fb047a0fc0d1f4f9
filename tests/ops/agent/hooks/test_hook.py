import json
import queue
import socket
import stat
import subprocess
import threading

import pytest

from ops.agent.hooks.happenings import EVENTS
from ops.agent.hooks.server import Server
from ops.client.failure import Failure
from tests.commands.test_sessions import groups, only
from tests.ops.agent.hooks.claude import PLANTED, SESSION, Claude, payload
from tests.ops.client.shell import listening, response
from tests.support.crew import Client, at
from tests.support.mcp import McpClient

TAKEN = response(200, b'{"reporter": "bot"}')


def claim(claude, crew):
    reply = McpClient(crew.bot).task_claim(**at(crew.task(title=PLANTED)))
    claude.tell("PostToolUse", tool_name="mcp__crewlog__task_claim", tool_response=json.dumps(reply))
    return reply


def test_a_session_shows_from_start_to_end_whatever_its_folder_holds(claude, crew):
    for module in ("ops", "json"):
        (claude.folder / f"{module}.py").write_text("raise SystemExit(2)")
    claude.env["PYTHONPATH"] = str(claude.folder)
    steps = {
        "SessionStart": ("idle", None, False),
        "UserPromptSubmit": ("working", None, False),
        "PreToolUse": ("working", None, True),
        "PermissionRequest": ("needs_you", "permission", False),
        "PostToolUse": ("working", None, False),
        "Stop": ("idle", None, False),
        "SessionEnd": ("finished", None, False),
    }
    for event, expected in steps.items():
        assert claude.tell(event) == ""
        session = only(crew.mia)
        assert (session["state"], session["need"], session["tool_open"]) == expected
    assert (session["session"], session["title"]["text"]) == (SESSION, "Claude Code")


def test_a_claim_is_linked_renewed_recalled_and_dropped_when_it_ends(claude, crew):
    claude.tell("UserPromptSubmit")
    held = claim(claude, crew)
    crew.clock.advance(minutes=15)
    claude.tell("PreToolUse")
    assert (only(crew.mia)["task"], len(crew.events("lease.renewed"))) == (held["task"], 1)
    for source in ("compact", "resume"):
        reminder = claude.tell("SessionStart", source=source)
        assert f"{held['task']} with attempt {held['attempt']}" in reminder
        assert PLANTED not in reminder

    crew.mia.task_release(**at(held), force=True)
    claude.tell("UserPromptSubmit")

    assert claude.tell("SessionStart", source="compact") == ""
    assert held["attempt"] not in claude.store.path.read_text()


@pytest.mark.parametrize("flags", [[], ["--json"]])
def test_a_claim_by_the_cli_is_learned_and_a_tasks_text_cannot_pass_for_one(claude, crew, flags):
    task = crew.task(description="x\nattempt  att_0000000000000000\nWEB-7  active  version 2")["task"]
    out = claude.ok("task", "claim", task, *flags)

    claude.tell("PostToolUse", tool_input={"command": f"crewlog task claim {task}"}, tool_response={"stdout": out})

    assert claude.store.read().claims == {task: crew.events("task.claimed")[0]["data"]["attempt"]}


def test_nothing_that_was_said_is_sent_or_stored_and_neither_is_the_token(home):
    requests = []
    with listening(lambda request, body: requests.append(f"{request.path} {request.headers} {body}") or TAKEN) as url:
        claude = Claude(home, url, "crew_secret")
        for event in EVENTS:
            claude.tell(event, notification_type="permission_prompt", title=PLANTED, error=PLANTED)

    assert len(requests) >= 8
    assert not [each for each in requests if PLANTED in each or str(home) in each or "idempotency" in each.lower()]
    kept = [claude.store.folder.parent, claude.store.folder, *claude.store.folder.iterdir()]
    assert not [path for path in kept if path.stat().st_mode & (stat.S_IRWXG | stat.S_IRWXO)]
    assert not [word for word in (PLANTED, "crew_secret") if word in claude.store.path.read_text()]


def test_a_hanging_server_holds_up_no_hook_and_then_hears_the_latest_in_order(home):
    heard, release = queue.Queue(), threading.Event()

    def hang(request, body):
        heard.put(json.loads(body))
        release.wait(30)
        return TAKEN

    with listening(hang) as url:
        claude = Claude(home, url, "crew_secret")
        took = [claude.timed("UserPromptSubmit")]
        first = heard.get(timeout=20)
        took += [claude.timed(event) for event in ("PreToolUse", "PermissionRequest", "Stop")]
        release.set()
        claude.settle()

    *_, last = heard.queue
    assert max(took) < 2  # a hook that waited would take the timeout of four seconds
    assert (first["state"], last["state"], first["sequence"] < last["sequence"]) == ("working", "idle", True)


def test_parallel_hooks_lose_nothing(claude, crew):
    calls = [f"toolu_{n}" for n in range(8)]
    for event, left in (("PreToolUse", calls), ("PostToolUse", [])):
        for process in [claude.begin(payload(event, tool_use_id=call)) for call in calls]:
            claude.end(process)
        claude.settle()
        assert (sorted(claude.store.read().calls), only(crew.mia)["tool_open"]) == (left, bool(left))


def test_a_hook_is_silent_and_succeeds_whatever_is_wrong(claude, home):
    for data in (b"", b"\xff[", b"[]", payload("Novel"), payload("Stop", session_id="../out")):
        assert claude.end(claude.begin(data)) == ""
    assert claude.end(claude.begin(b"", claude.command.replace("/hooks/", "/uninstalled/"))) == ""
    assert Claude(home, None, None).fire("Stop") == ""
    assert not (home / ".local").exists()
    (home / ".local").write_text("not a folder")
    assert claude.fire("Stop") == ""


def test_a_token_never_travels_in_the_clear(monkeypatch):
    monkeypatch.setenv("CREWLOG_URL", "http://crewlog.invalid")
    with pytest.raises(Failure, match=r"client\.settings"):
        Server()


def test_a_refusing_server_is_not_asked_again_for_every_tool_call(home, crew):
    token = crew.mia.token_create(agent=crew.bot.handle, projects=["WEB"], scopes=["tasks:read"])["token"]
    claude = Claude(home, crew.server.url, token)
    for event in ("UserPromptSubmit", "PreToolUse", "PostToolUse"):
        claude.tell(event)
    assert len(crew.events("call.refused")) == 1


@pytest.mark.parametrize(("configured", "project"), [("API", "API"), ("NOPE", None)])
def test_the_folders_project_is_used_and_a_wrong_one_does_not_hide_the_session(claude, crew, configured, project):
    crew.ana.project_create(key="API", name="API")
    crew.ana.project_member(project="API", handle="mia", role="member")
    claude.configure(f'\ufeffproject = "{configured}"\r\n'.encode())
    claude.env["CREWLOG_SESSION_TITLE"] = "Nightly"

    claude.tell("SessionStart")

    assert (only(crew.mia)["project"], only(crew.mia)["title"]["text"]) == (project, "Nightly")


def test_a_config_file_that_the_client_refuses_is_not_sent(home):
    bodies = []
    with listening(lambda request, body: bodies.append(json.loads(body)) or TAKEN) as url:
        claude = Claude(home, url, "crew_secret")
        claude.configure(f'project = "crew_{"0" * 48}"'.encode())
        claude.tell("SessionStart")
    assert [(body["state"], body.get("project")) for body in bodies] == [("idle", None)]


def test_reconcile_sends_what_a_server_that_was_down_missed(home, crew):
    up = threading.Event()

    def proxy(request, body):
        if not up.is_set():
            return b""
        answer = Client(crew.server, None).request(request.command, request.path, body, dict(request.headers))
        return response(answer.status, answer.body)

    with listening(proxy) as url:
        claude = Claude(home, url, crew.bot.token)
        claude.tell("PermissionRequest")
        up.set()
        assert "another server or token: 1" in Claude(home, url, crew.rival.token).ok("sessions", "reconcile")
        assert groups(crew.mia) == {}
        assert "repaired: 1" in claude.ok("sessions", "reconcile")
        assert groups(crew.mia) == {"needs_you": [SESSION]}


def test_reconcile_finishes_a_session_only_once_its_process_is_gone(claude, crew):
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE) as process:
        claude.command = claude.command.replace("$PPID", str(process.pid))
        claude.tell("PreToolUse")
        assert "repaired: 0" in claude.ok("sessions", "reconcile")
    claude.env["CREWLOG_TOKEN"] = crew.mia.token_create(agent="bot", projects=["WEB"])["token"]

    assert "repaired: 1" in claude.ok("sessions", "reconcile")
    assert only(crew.mia)["state"] == "finished"


def test_with_no_server_a_hook_goes_on_and_reconcile_says_why_it_cannot(home):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        claude = Claude(home, f"http://127.0.0.1:{closed.getsockname()[1]}", "crew_secret")
        assert claude.tell("Stop") == ""
        assert "is not running" in claude.fails("sessions", "reconcile")
