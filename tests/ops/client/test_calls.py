import json
import stat

from tests.support.crew import REVISION, at


def test_a_task_goes_from_creation_to_approval_by_command_line(crew, shell):
    ana, bot = shell(crew.ana), shell(crew.bot)

    ana.ok("task", "create", "Ship it", "--criteria", "Works, always", "--criteria", "Is fast", "--priority", "0")
    assert "| Works, always" in bot.ok("task", "claim-next")
    bot.ok("task", "checkpoint", "--task", "web-1", "Half done", "--next-step-file", "-", stdin=b"Test it")
    bot.ok("task", "submit", "WEB-1", "--revision", REVISION, "--pass", "0", "pytest -q", "--fail", "1", "bench")
    packet = ana.ok("task", "get", "WEB-1")
    assert "WEB-1  review" in ana.ok("inbox")
    version = bot.json("task", "submit", "WEB-1", "--revision", REVISION, "--pass", "0,1", "pytest")["version"]
    assert "Missing --version" in ana.fails("task", "approve", "WEB-1", "--revision", REVISION)
    done = ana.json("task", "approve", "WEB-1", "--revision", REVISION, "--version", str(version))

    assert done == {"task": "WEB-1", "version": 6, "state": "done"}
    for shown in ("WEB-1  review  version 4", "| Test it", f"fail, reported at {REVISION}", "| pytest -q"):
        assert shown in packet
    trail = [line.split()[3] for line in ana.ok("audit", "--task", "WEB-1").splitlines() if line[:1].isdigit()]
    assert trail == [event["type"] for event in crew.ana.audit(task="WEB-1")["events"]]


def test_a_person_is_invited_and_manages_an_agent(crew, shell):
    invite = shell(crew.ana).json("team", "member", "zoe", "member")["invite"]
    zoe = shell(crew.ana)
    del zoe.env["CREWLOG_TOKEN"]
    zoe.env["CREWLOG_TOKEN"] = zoe.json("invite", "accept", invite)["token"]

    zoe.ok("agent", "create", "helper", "--capabilities", "tasks:read,tasks:write")
    zoe.ok("agent", "update", "Helper", "--paused")
    zoe.ok("agent", "update", "helper", "--capabilities", "tasks:read")
    [paused] = crew.ana.agents()["agents"]
    zoe.ok("agent", "update", "helper", "--no-paused")

    assert (paused["paused"], paused["capabilities"]) == (True, ["tasks:read"])
    assert not crew.ana.agents()["agents"][0]["paused"]
    assert "member.not_found" in zoe.fails("agent", "update", "nobody", "--paused")


def test_a_refusal_goes_to_stderr_or_comes_as_json(crew, shell):
    task = crew.claimed()["task"]
    refusal = crew.rival.refused("task.claimed", "task_claim", task=task, version=2)

    said = shell(crew.rival).fails("task", "claim", task)
    as_json = shell(crew.rival).run("task", "claim", task, "--json")

    assert said.startswith(f"Refused (task.claimed): {refusal['reason']}\nNext: ")
    assert "`crewlog task claim-next`" in said
    assert (as_json.returncode, json.loads(as_json.stdout)) == (1, refusal)


def test_an_attempt_belongs_to_the_folder_that_claimed(crew, shell):
    task, first, second = crew.task()["task"], shell(crew.bot, "first"), shell(crew.bot, "second")
    write = ("task", "checkpoint", task, "Progress", "--next-step", "More")

    first.ok("task", "claim", task)
    assert "This folder has no claim" in second.fails(*write)
    second.ok("task", "claim", task, "--takeover")

    assert "attempt.superseded" in first.fails(*write)
    assert "This folder has no claim" in first.fails(*write)
    second.ok(*write)


def test_parallel_claims_are_all_remembered_privately_and_outside_the_folder(crew, shell):
    tasks, bot = [crew.task()["task"] for _ in range(5)], shell(crew.bot)

    for command in (["claim"], ["state", "--state", "cancelled"]):
        running = [bot.start("task", *command, task) for task in tasks]
        assert [(process.communicate()[1], process.returncode) for process in running] == [(b"", 0)] * 5

    [memory] = [path for path in bot.home.rglob("*") if path.is_file()]
    assert bot.folder not in memory.parents
    assert [stat.S_IMODE(path.stat().st_mode) for path in (memory, memory.parent)] == [0o600, 0o700]
    assert crew.bot.token.encode() not in memory.read_bytes()


def test_a_rerun_with_the_same_key_replays_and_leaves_a_newer_attempt_alone(crew, shell):
    task, bot = crew.task()["task"], shell(crew.bot)
    save = ("task", "checkpoint", task, "Progress", "--next-step", "More", "--idempotency-key", "save")
    release = ("task", "release", task, "--idempotency-key", "release")
    bot.ok("task", "claim", task)
    first = [bot.json(*save), bot.json(*release)]
    bot.ok("task", "claim", task)

    assert [bot.json(*save), bot.json(*release)] == first
    assert "idempotency.mismatch" in bot.fails(*save, "--branch", "other")
    assert bot.json("task", "state", task, "cancelled")["version"] == 6


def test_a_released_attempt_is_not_sent_again(crew, shell):
    task, bot = crew.task()["task"], shell(crew.bot)
    claim = bot.json("task", "claim", task)
    crew.bot.task_checkpoint(**at(claim), attempt=claim["attempt"], checkpoint="Some", next_step="More")
    bot.ok("task", "release", task)

    assert bot.json("task", "state", task, "cancelled")["state"] == "cancelled"


def test_a_claim_is_printed_even_where_nothing_can_be_remembered(crew, shell, tmp_path):
    (tmp_path / "file").touch()

    done = shell(crew.bot).run("task", "claim", crew.task()["task"], env={"XDG_STATE_HOME": str(tmp_path / "file")})

    assert (done.returncode, "att_" in done.stdout, "XDG_STATE_HOME" in done.stderr) == (0, True, True)


def test_call_reads_json_as_windows_saves_it_and_names_what_is_wrong(crew, shell):
    ana = shell(crew.ana)
    (ana.folder / "task.json").write_bytes('\ufeff{\r\n"title": "Café",\r\n"criteria": ["x"]}\r\n'.encode())

    task = ana.json("call", "task_create", "--input", "task.json")["task"]
    packet = ana.json("call", "task_get", "--input", "-", stdin=json.dumps({"task": task, "full": True}).encode())

    assert packet["title"]["text"] == "Café"
    assert "Did you mean `crewlog task get`" in ana.fails("call", "task_gett")
    for content, cause in [
        (b'{"a": 1,}', "line 1"),
        (b'{"a": 1, "a": 2}', "given twice"),
        (b"[]", "not a JSON object"),
        ("{}".encode("utf-16"), "not UTF-8"),
        (b" " * 2**21, "over 1 MiB"),
    ]:
        assert cause in ana.fails("call", "task_create", "--input", "-", stdin=content)


def test_the_nearest_config_names_the_project(crew, shell):
    crew.ana.project_create(key="API", name="Backend")
    crew.task()
    shell(crew.ana).configure(b'\xef\xbb\xbfproject = "api"\r\n')
    below = shell(crew.ana, "work/src/deep")

    assert below.json("task", "create", "Here", "--criteria", "x")["task"] == "API-1"
    narrowed = below.run("board")
    assert ("WEB-1" in narrowed.stdout, "--all-projects" in narrowed.stderr) == (False, True)
    assert len(below.json("board", "--all-projects")["tasks"]) == 2
    assert below.json("audit", "--task", "WEB-1")["events"]
    below.configure(b'project = "GONE"')
    assert "came from the nearest .crewlog/config.toml" in below.fails("board")


def test_an_ability_is_set_and_a_servers_tool_is_called_and_allowed_by_command_line(crew, shell):
    ana, envoy = shell(crew.ana), shell(crew.envoy)
    ana.ok("connector", "add", "tools", crew.tool_server.url)
    ana.ok("agent", "update", "envoy", "--abilities", '{"mcp:tools:search": "ask"}')

    card = envoy.json("call", "tools__search", "--input", "-", stdin=b'{"text": "cats"}')
    assert card["approval"] in ana.ok("inbox") + ana.ok("approvals")
    assert "| got cats" in ana.ok("approval", "allow", card["approval"])
    assert "mcp:tools:search" in ana.ok("ability", "history", "envoy")
