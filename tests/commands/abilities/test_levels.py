"""Every level of every kind, through the server, and the levels of Crewlog's own actions."""

import pytest

from domain.agents import SCOPES
from tests.support.crew import REVISION, Client, Run, at, passing
from tests.support.mcp import McpClient
from tests.support.outside import KEY, SHA

ITEM = {"item": "ENG-1"}
# An ability of each kind: its default, a request that names it, and its call.
KINDS = {
    "integration:linear:read": ("alone", "read ENG-1", "outside_lookup", ITEM),
    "crewlog:task_create": ("alone", "create a task", "task_create", {"title": "New", "criteria": ["Works"]}),
    "crewlog:board": ("alone", "board, please", "board", {}),
    "integration:github:open_pr": (
        "alone",
        "open a pull request",
        "github_open_pr",
        {"head": "a", "base": "b", "title": "T"},
    ),
    "integration:linear:import": ("asked", "ENG-1 is yours", "outside_import", ITEM),
    "integration:linear:comment": ("ask", "comment on ENG-1", "outside_act", {**ITEM, "act": "comment", "text": "Hi"}),
    "mcp:tools:send_mail": ("ask", "send the mail", "connector_call", {"tool": "tools__send_mail"}),
    "integration:github:deploy": ("never", "deploy it", "github_deploy", {"commit": SHA}),
}
RESULTS = {"alone": ["ran", "ran"], "asked": ["ran", "card"], "ask": ["card", "card"], "never": ["never", "never"]}


def woken_by(crew, text, by=None):
    assert crew.envoy
    (by or crew.mia).comment_create(task=crew.task()["task"], text=f"@envoy {text}")
    return Run(crew.envoy)


@pytest.mark.parametrize("ability", KINDS)
def test_every_level_of_every_kind_named_and_not(crew, ability):
    default, request, action, args = KINDS[ability]
    for name in ("linear", "github"):
        crew.vendor.add(crew.ana, name)
    crew.ana.connector_add(connector="tools", url=crew.tool_server.url)
    crew.ana.project_update(repository="https://github.com/acme/web.git")
    runs = woken_by(crew, request), woken_by(crew, "hello")
    args = args | ({"allow_duplicate": True} if action == "task_create" else {})

    def outcome(run):
        before = len(crew.vendor.seen) + len(crew.tool_server.calls) + len(crew.events("task.created"))
        status, reply = run.send(action, **args)
        acted = len(crew.vendor.seen) + len(crew.tool_server.calls) + len(crew.events("task.created")) > before
        if reply.get("pending"):
            crew.mia.approval_deny(approval=reply["approval"])
        result = (
            "card" if reply.get("pending") else "ran" if status == 200 else reply["rule"].removeprefix(f"{ability}=")
        )
        assert acted == (result == "ran" and action != "board")
        return result

    assert [outcome(run) for run in runs] == RESULTS[default]
    for level in ("ask", "never") if default == "never" else RESULTS:
        crew.set(crew.envoy, {ability: level})
        assert [outcome(run) for run in runs] == RESULTS[level], level
    refused = crew.ana.audit(rule=f"{ability}=never")["events"]
    assert {event["actor"] for event in refused} == {"envoy"}


def test_asked_is_never_judged_from_what_an_agent_or_a_model_wrote(crew):
    crew.vendor.add(crew.ana, "linear")
    as_person = McpClient(Client(crew.server, crew.mia.token_create(mcp_as_person=True)["token"]))
    for number, author in enumerate((crew.bot, as_person)):
        assert woken_by(crew, f"import ENG-{number}", author).outside_import(item=f"ENG-{number}")["pending"]
    crew.ana.chat_post(text="@envoy import ENG-9")
    assert crew.envoy.outside_import(item="ENG-9")["pending"]  # a token that serves no request
    assert crew.vendor.seen == []


def test_never_hides_an_action_and_refuses_it_by_every_route(crew):
    crew.bot.task_create(title="T", criteria=["C"], idempotency_key="k")
    crew.set(crew.bot, {"crewlog:task_create": "never", "CREWLOG:people": {"level": "NEVER"}}, by=crew.mia)
    bot = McpClient(crew.bot)

    assert "task_create" not in [tool["name"] for tool in bot.tools()]
    assert "people" not in bot.action_find(query="zzz")["others"]
    explained = crew.mia.access_explain(agent="bot", action="people")
    assert (explained["allowed"], explained["tokens"][0]["rule"]) == (False, "crewlog:people=never")
    bot.refused("crewlog:people=never", "action_call", action="people")
    assert crew.bot.send("task_create", title="T", criteria=["C"], idempotency_key="k")[0] == 403


def test_allow_runs_a_command_in_the_same_commit_on_the_allowers_behalf(crew):
    crew.set(crew.bot, {"crewlog:task_create": "ask"})
    call = {"title": "T", "criteria": ["C"], "idempotency_key": "k"}
    card = crew.bot.task_create(**call)
    done = crew.ana.approval_allow(approval=card["approval"])

    [created], [allowed] = crew.events("task.created"), crew.events("approval.allowed")
    assert (created["actor"], created["on_behalf_of"], created["at"]) == ("bot", "ana", allowed["at"])
    assert done["state"] == "done"
    assert "WEB-1" in crew.bot.task_create(**call)["result"]["text"]


def test_an_allowed_command_that_is_refused_is_told_to_the_agent(crew):
    crew.set(crew.bot, {"crewlog:task_assign": "ask"})
    card = crew.bot.task_assign(task=crew.task()["task"], assignee="nobody")
    failed = crew.mia.approval_allow(approval=card["approval"])
    assert (failed["state"], failed["rule"], crew.bot.wake_next()["kind"]) == ("failed", "member.not_found", "approval")


def test_allowing_held_work_neither_shows_the_attempt_nor_bars_the_allower_from_review(crew):
    crew.set(crew.bot, {"crewlog:task_claim": "ask", "crewlog:task_submit": "ask"})
    claim = at(crew.task()) | {"idempotency_key": "k"}
    shown = [crew.ana.approval_allow(approval=crew.bot.task_claim(**claim)["approval"])]
    held = crew.bot.task_claim(**claim)
    card = crew.bot.task_submit(**at(held), attempt=held["attempt"], revision=REVISION, evidence=passing())
    shown += [card, crew.ana.approval_allow(approval=card["approval"]), crew.ana.approvals()]

    assert held["attempt"] not in str(shown)
    packet = crew.ana.task_get(task=held["task"])
    assert packet["owner"] == "mia"
    assert crew.ana.task_approve(**at(packet), revision=REVISION)["state"] == "done"


def test_an_allowed_read_runs_once_when_the_agent_repeats_it(crew):
    crew.set(crew.bot, {"crewlog:board": "ask"})
    assert crew.mia.approval_allow(approval=crew.bot.board()["approval"])["state"] == "granted"
    assert ["counts" in crew.bot.board() for _ in range(2)] == [True, False]


def test_what_an_allowed_call_sets_off_does_not_have_the_allowers_reach(crew):
    crew.set(crew.bot, {"crewlog:comment_create": "ask"})
    card = crew.bot.comment_create(task=crew.task()["task"], text=f"@{crew.ace.handle} go")
    crew.ana.approval_allow(approval=card["approval"])
    assert crew.ace.wake_next()["requester"] == "mia"


def test_an_ability_never_widens_a_scope(crew):
    crew.vendor.add(crew.ana, "linear")
    crew.set(crew.ace, {"integration:linear:read": "alone"})
    crew.ace.refused("access.capability", "outside_lookup", **ITEM)
    reader = crew.agent("reader", crew.ana, capabilities=["outside:read"])
    reader.refused("access.capability", "outside_import", **ITEM)


@pytest.mark.parametrize(
    "abilities",
    [
        {"integration:github:deploy": "alone"},
        {"integration:github:deploy": "asked"},
        {"integration:linear:resolve": "ask"},
        {"mcp:nowhere:tool": "ask"},
        {"crewlog:token_create": "alone"},
        {"crewlog:wake_next": "ask"},
        {"crewlog:board": "sometimes"},
        {"crewlog:board": {"credentials": "team"}},
        {"a b": "ask"},
    ],
    ids=str,
)
def test_a_setting_that_cannot_hold_is_refused(crew, abilities):
    crew.ana.refused("input.invalid", "agent_update", handle=crew.ace.handle, version=1, abilities=abilities)


def test_owners_edit_personal_agents_and_only_admins_choose_the_teams_connection(crew):
    comment = "integration:linear:comment"
    crew.ana.agent_create(handle="shared", owner=crew.mia.handle)
    crew.mia.refused("access.role", "agent_update", handle="shared", version=1, abilities={comment: "never"})
    own = {"handle": crew.bot.handle, "version": 1}
    crew.mia.refused("access.role", "agent_update", **own, abilities={comment: {"credentials": "team"}})
    own = crew.ana.agent_update(**own, abilities={comment: {"credentials": "team"}})
    crew.mia.refused("access.role", "agent_update", **own, abilities={comment: "alone"})
    assert crew.mia.agent_update(**own, abilities={comment: "never"})["version"] == 3


def test_everyone_reads_an_agents_abilities_with_a_summary_and_a_history(crew):
    crew.vendor.add(crew.ana, "linear")
    own = crew.agent("own", crew.mia, capabilities=SCOPES)
    for level in ("never", "default"):
        crew.set(own, {"integration:linear:comment": level})
    shown = crew.person("oli").abilities(agent="own")

    assert shown["summary"].endswith("read alone; uses linear import when asked; and asks before linear comment.")
    assert [each["credentials"] for each in shown["abilities"][:3]] == ["asker"] * 3
    history = crew.vic.ability_history(agent="own")["changes"]
    assert [(each["version"], each["abilities"][0]["level"]) for each in history] == [(3, None), (2, "never")]


@pytest.mark.parametrize("picked", [True, False])
def test_an_answer_is_a_request_unless_the_agent_wrote_it_as_a_choice(crew, picked):
    crew.vendor.add(crew.ana, "linear")
    run = woken_by(crew, "hello")
    asked = run.ask_human(task=run.woken["task"], question="Now?", choices=["Yes", "Fine, import ENG-1"])
    run.finish()
    crew.mia.question_answer(question=asked["question"], answer="Fine, import ENG-1" if picked else "Import ENG-1")
    assert Run(crew.envoy).outside_import(item="ENG-1")["pending"] == picked


@pytest.mark.parametrize("level", ["alone", "default"])
def test_a_card_is_void_once_its_action_runs_without_it(crew, level):
    comment = {"task": crew.task()["task"], "text": "Once"}
    crew.set(crew.envoy, {"crewlog:comment_create": "ask"})
    card = crew.envoy.comment_create(**comment)
    crew.set(crew.envoy, {"crewlog:comment_create": level})
    crew.envoy.comment_create(**comment)

    crew.ana.refused("approval.closed", "approval_allow", approval=card["approval"])
    assert len(crew.events("comment.created")) == 1


def test_neither_a_card_nor_an_audit_view_shows_what_would_take_the_task_or_a_key(crew):
    crew.vendor.add(crew.ana, "linear")
    held = crew.claimed(crew.envoy)
    crew.set(crew.envoy, {"crewlog:task_checkpoint": "ask"})
    card = crew.envoy.task_checkpoint(**held, checkpoint="Half", next_step="Rest", session_ref="my-session")
    shown = [crew.ana.approval_allow(approval=card["approval"])]
    for (view,) in crew.server.sql("SELECT viewname FROM pg_views WHERE schemaname = 'audit'"):
        shown += crew.server.sql(f"SELECT v::text FROM audit.{view} v WHERE team = %s", crew.team)

    assert [each for each in (held["attempt"], "my-session", KEY) if each in str(shown)] == []
    assert crew.events("task.checkpointed")[0]["data"]["session_ref"] == "my-session"


def test_each_change_to_a_connector_is_an_access_change(crew):
    crew.ana.connector_add(connector="tools", url=crew.tool_server.url)
    crew.mia.connector_connect(connector="tools", key=KEY)
    crew.mia.connector_disconnect(connector="tools")
    crew.ana.connector_remove(connector="tools")
    sql = "SELECT type, holder FROM audit.access_changes WHERE team = %s AND subject = 'tools' ORDER BY position"
    assert crew.server.sql(sql, crew.team) == [
        ("connector.added", "tools"),
        ("connector.checked", "tools"),
        ("connector.connected", "mia"),
        ("connector.disconnected", "mia"),
        ("connector.removed", "tools"),
    ]
