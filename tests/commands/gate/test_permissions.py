"""Every action against every kind of caller. The expectations are written out, and owe nothing to the rules' code."""

import pytest

from commands.catalog import CATALOG
from tests.support.actions import CASES, MARK, WITH_TOKEN, head, since, valid
from tests.support.crew import Client
from tests.support.mcp import McpClient

# `hide` is task.not_found for a task, and access.project for a project.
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
"""
[_, *COLUMNS], *_rows = map(str.split, MATRIX.strip().splitlines())
EXPECTED = {caller: dict(zip(COLUMNS, cells, strict=True)) for caller, *cells in _rows}
RULES = {
    "role": "access.role",
    "man": "access.person_only",
    "cap": "access.capability",
    "scope": "access.scope",
    "pause": "access.paused",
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
}


def test_every_action_has_an_entry_in_the_table():
    assert set(CASES) == set(CATALOG)
    assert {CASES[action].needs for action in WITH_TOKEN} == set(COLUMNS)


@pytest.mark.parametrize("caller", EXPECTED)
def test_a_caller_may_do_what_the_matrix_says_and_each_refusal_is_an_event(crew, caller):
    me, wanted, got, refusals = CALLERS[caller](crew), {}, {}, []
    for action in WITH_TOKEN:
        cell = EXPECTED[caller][CASES[action].needs]
        args = valid(crew, action, me if cell == "ok" else None)
        hidden = "task.not_found" if "task" in args else "access.project"
        wanted[action] = {"ok": None, "hide": hidden, **RULES}[cell]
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
