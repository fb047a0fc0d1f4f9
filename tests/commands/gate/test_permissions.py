"""Every action against every kind of caller. The expectations are written out, and owe nothing to the rules' code."""

import pytest

from commands.catalog import CATALOG
from tests.support.actions import CASES, WITH_TOKEN, head, since, valid
from tests.support.actions.case import MARK
from tests.support.crew import Client, Run, at
from tests.support.mcp import McpClient

# `hide` is task.not_found for a task, and access.project for a project. A feature may add a block of columns.
# `lost` is the not_found rule of the lesson, playbook or note that the call names.
MATRIX = """
caller         anyone reader view  work  own  review manage admin teammate person audit
admin          ok     ok     hide  hide  hide hide   ok     ok    ok       ok     ok
maintainer     ok     ok     ok    ok    ok   ok     ok     role  ok       ok     ok
member         ok     ok     ok    ok    ok   role   role   role  ok       ok     role
viewer         ok     ok     ok    role  role role   role   role  ok       ok     role
auditor        ok     ok     ok    role  role role   role   role  role     ok     ok
outsider       ok     ok     hide  hide  hide hide   hide   role  ok       ok     hide
other_team     ok     ok     hide  hide  hide hide   hide   ok    ok       ok     ok
worker         ok     ok     ok    ok    man  man    man    man   man      man    man
viewers_agent  ok     ok     ok    role  man  man    man    man   man      man    man
script         ok     ok     ok    cap   man  man    man    man   man      man    man
no_capability  ok     cap    cap   cap   man  man    man    man   man      man    man
no_read_scope  ok     scope  scope ok    man  man    man    man   man      man    man
no_write_scope ok     ok     ok    scope man  man    man    man   man      man    man
off_the_token  ok     ok     hide  hide  man  man    man    man   man      man    man
narrowed       ok     ok     ok    scope man  man    man    man   man      man    man
paused         ok     pause  pause pause man  man    man    man   man      man    man
over_mcp       ok     ok     ok    ok    man  man    man    man   man      man    man
mcp_as_person  ok     ok     ok    ok    ok   ok     ok     ok    ok       ok     ok
task_run       ok     ok     ok    ok    man  man    man    man   man      man    man
chat_run       ok     ok     ok    scope man  man    man    man   man      man    man

caller         plan
admin          hide
maintainer     ok
member         ok
viewer         role
auditor        role
outsider       hide
other_team     hide
worker         cap
viewers_agent  cap
script         cap
no_capability  cap
no_read_scope  cap
no_write_scope cap
off_the_token  cap
narrowed       scope
paused         pause
over_mcp       cap
mcp_as_person  ok
task_run       cap
chat_run       cap

caller         prove
admin          role
maintainer     role
member         role
viewer         role
auditor        ok
outsider       role
other_team     role
worker         man
viewers_agent  man
script         man
no_capability  man
no_read_scope  man
no_write_scope man
off_the_token  man
narrowed       man
paused         man
over_mcp       man
mcp_as_person  role
task_run       man
chat_run       man

caller         hear  say   post  mine self browser wait  run   why   stop watch dismiss
admin          hide  hide  hide  item ok   input   cap   wake  wake  wake hide  session
maintainer     ok    ok    ok    ok   ok   input   cap   wake  wake  ok   ok    ok
member         ok    ok    ok    ok   ok   input   cap   wake  wake  ok   ok    ok
viewer         ok    role  role  ok   ok   input   cap   wake  wake  role ok    role
auditor        ok    role  role  ok   ok   input   cap   wake  wake  role ok    role
outsider       hide  hide  hide  item ok   input   cap   wake  wake  role hide  role
other_team     hide  hide  hide  item ok   input   cap   wake  wake  wake hide  session
worker         ok    ok    ok    man  man  man     ok    ok    ok    man  man   man
viewers_agent  ok    role  role  man  man  man     ok    wake  wake  man  man   man
script         cap   cap   cap   man  man  man     cap   cap   cap   man  man   man
no_capability  cap   cap   cap   man  man  man     cap   cap   cap   man  man   man
no_read_scope  scope scope scope man  man  man     scope scope scope man  man   man
no_write_scope scope scope scope man  man  man     scope scope scope man  man   man
off_the_token  hide  hide  hide  man  man  man     ok    wake  wake  man  man   man
narrowed       scope scope scope man  man  man     scope scope scope man  man   man
paused         pause pause pause man  man  man     pause pause pause man  man   man
over_mcp       ok    ok    ok    man  man  man     ok    ok    ok    man  man   man
mcp_as_person  ok    ok    ok    ok   ok   input   cap   wake  wake  ok   ok    ok
task_run       ok    ok    ok    man  man  man     scope scope ok    man  man   man
chat_run       ok    scope ok    man  man  man     scope scope ok    man  man   man

caller         look  act   tool  offer alert request decide card cards  keeper connect
admin          hide  hide  cap   ok    hide  hide    card   card ok     ok     ok
maintainer     cap   cap   cap   ok    ok    cap     role   ok   ok     role   ok
member         cap   cap   cap   ok    ok    cap     role   ok   ok     role   ok
viewer         cap   role  cap   ok    role  role    role   ok   ok     role   ok
auditor        cap   role  cap   ok    role  role    role   ok   ok     role   role
outsider       hide  hide  cap   ok    hide  hide    card   card ok     role   ok
other_team     hide  hide  cap   ok    hide  hide    card   card ok     none   none
worker         cap   cap   cap   cap   cap   ok      man    card man    man    man
viewers_agent  cap   cap   cap   cap   cap   role    man    card man    man    man
script         cap   cap   cap   cap   cap   ok      man    card man    man    man
no_capability  cap   cap   cap   cap   cap   cap     man    card man    man    man
no_read_scope  cap   cap   cap   cap   cap   ok      man    card man    man    man
no_write_scope cap   cap   cap   cap   cap   ok      man    card man    man    man
off_the_token  cap   cap   cap   cap   cap   hide    man    card man    man    man
narrowed       scope scope scope scope scope cap     man    card man    man    man
paused         pause pause pause pause pause pause   man    card man    man    man
over_mcp       cap   cap   cap   cap   cap   ok      man    card man    man    man
mcp_as_person  cap   cap   cap   ok    ok    cap     ok     ok   ok     ok     ok
task_run       cap   cap   cap   cap   cap   ok      man    card man    man    man
chat_run       cap   cap   cap   cap   cap   ok      man    card man    man    man

caller         learn  revise study  recall adopt  jot    leaf   reread
admin          hide   lost   hide   lost   lost   hide   hide   lost
maintainer     ok     ok     ok     ok     ok     ok     ok     ok
member         ok     ok     ok     ok     role   ok     ok     ok
viewer         role   role   ok     ok     role   role   ok     lost
auditor        role   role   ok     ok     role   role   ok     lost
outsider       hide   role   hide   lost   role   role   hide   lost
other_team     hide   lost   hide   lost   lost   hide   hide   lost
worker         ok     ok     ok     ok     man    ok     ok     ok
viewers_agent  role   role   ok     ok     man    role   ok     lost
script         cap    cap    cap    cap    man    cap    cap    cap
no_capability  cap    cap    cap    cap    man    cap    cap    cap
no_read_scope  scope  scope  scope  scope  man    scope  scope  scope
no_write_scope scope  scope  scope  scope  man    scope  scope  scope
off_the_token  hide   lost   hide   lost   man    hide   hide   lost
narrowed       scope  scope  scope  scope  man    scope  scope  scope
paused         pause  pause  pause  pause  man    pause  pause  pause
over_mcp       ok     ok     ok     ok     man    ok     ok     ok
mcp_as_person  ok     ok     ok     ok     ok     ok     ok     ok
task_run       ok     ok     ok     ok     man    ok     ok     ok
chat_run       scope  scope  ok     ok     man    scope  scope  scope
"""
EXPECTED = {}
for _block in MATRIX.strip().split("\n\n"):
    [_, *_columns], *_rows = map(str.split, _block.splitlines())
    for _caller, *_cells in _rows:
        EXPECTED.setdefault(_caller, {}).update(zip(_columns, _cells, strict=True))
RULES = {
    "role": "access.role",
    "man": "access.person_only",
    "cap": "access.capability",
    "scope": "access.scope",
    "pause": "access.paused",
    "item": "item.not_found",
    "wake": "wake.not_found",
    "session": "session.not_found",
    "card": "approval.not_found",
    "none": "connector.not_found",
    "input": "input.invalid",
}


def minted(crew, **grant):
    return Client(crew.server, crew.ana.token_create(**grant)["token"])


def anas_agent(crew, update=None, **grant):
    """Its owner may do everything, so only the agent or its token can be what stops it."""
    agent = crew.ana.agent_create(handle="it")
    client = minted(crew, **{"agent": "it", "projects": ["*"], **grant})
    if update:
        crew.ana.agent_update(**agent, **update)
    return client


def run_of(crew, kind):
    agent = anas_agent(crew)
    if kind == "task":
        crew.ana.task_assign(**at(crew.task()), assignee="it")
    else:
        crew.ana.chat_post(text="@it")
    return Run(agent)


CALLERS = {
    "admin": lambda crew: crew.person("ada", "admin"),
    "maintainer": lambda crew: crew.max,
    "member": lambda crew: crew.mia,
    "viewer": lambda crew: crew.vic,
    "auditor": lambda crew: crew.aud,
    "outsider": lambda crew: crew.person("oli"),
    "other_team": lambda crew: Client(crew.server, crew.ana.team_create(name="Other")["token"]),
    "worker": anas_agent,
    "viewers_agent": lambda crew: crew.agent("it", crew.vic),
    "script": lambda crew: crew.agent("it", crew.ana, kind="script", capabilities=["tasks:read"]),
    "no_capability": lambda crew: anas_agent(crew, {"capabilities": []}),
    "no_read_scope": lambda crew: anas_agent(crew, scopes=["tasks:write"]),
    "no_write_scope": lambda crew: anas_agent(crew, scopes=["tasks:read"]),
    "off_the_token": lambda crew: anas_agent(crew, projects=[crew.ana.project_create(key="API", name="A")["project"]]),
    "narrowed": lambda crew: minted(crew, scopes=["tasks:read"]),
    "paused": lambda crew: anas_agent(crew, {"paused": True}),
    "over_mcp": lambda crew: McpClient(crew.ana),
    "mcp_as_person": lambda crew: McpClient(minted(crew, mcp_as_person=True)),
    "task_run": lambda crew: run_of(crew, "task"),
    "chat_run": lambda crew: run_of(crew, "chat"),
}


def test_every_action_has_an_entry_in_the_table():
    assert set(CASES) == set(CATALOG)
    assert {CASES[action].needs for action in WITH_TOKEN} == set(EXPECTED["admin"])


@pytest.mark.parametrize("caller", EXPECTED)
def test_a_caller_may_do_what_the_matrix_says_and_each_refusal_is_an_event(crew, caller):
    me, wanted, got, refusals = CALLERS[caller](crew), {}, {}, []
    for action in WITH_TOKEN:
        cell = EXPECTED[caller][CASES[action].needs]
        args = valid(crew, action, me if cell == "ok" else None)
        hidden = "task.not_found" if args.keys() & {"task", "question"} else "access.project"
        lost = next((f"{kind}.not_found" for kind in ("learning", "playbook", "note") if kind in args), None)
        wanted[action] = {"ok": None, "hide": hidden, "lost": lost, **RULES}[cell]
        got[action] = me.send(action, **args)[1].get("rule")
        if got[action] and caller != "other_team":  # whose refusals are in its own log
            refusals.append({"action": action, "rule": got[action]})

    assert got == wanted
    events = crew.events("call.refused")
    assert [event["data"] for event in events] == refusals
    assert {event["actor"] for event in events} <= {me.whoami()["handle"]}
    assert MARK not in str(events)


def test_another_teams_token_leaves_no_mark_on_this_team(crew):
    stranger = CALLERS["other_team"](crew)
    calls = {action: valid(crew, action) for action in WITH_TOKEN}
    before = head(crew)

    replies = [stranger.send(action, **args) for action, args in calls.items()]

    assert since(crew, before) == []
    assert "Website" not in str(replies)
    assert "Task " not in str(replies)
