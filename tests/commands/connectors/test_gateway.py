import json

import pytest

from domain.agents import SCOPES
from tests.support.actions import stored
from tests.support.mcp import NEW, OLD, McpClient
from tests.support.outside import KEY, tool


def add(crew, by=None, name="tools", **more):
    assert crew.envoy
    return (by or crew.ana).connector_add(connector=name, url=crew.tool_server.url, **more)["connector"]


def passed_on(agent):
    return {each["name"]: each for each in McpClient(agent).tools() if "__" in each["name"]}


def levels(agent):
    return {each["tool"]: each["level"] for each in agent.connector_tools(limit=200)["tools"]}


@pytest.mark.parametrize(("older", "protocol"), [(False, OLD), (True, NEW)])
def test_read_only_tools_run_and_all_others_ask(crew, older, protocol):
    crew.tool_server.older = older
    add(crew)
    agent = McpClient(crew.envoy, protocol)

    assert levels(crew.envoy) == {"tools__search": "alone", "tools__send_mail": "ask", "tools__unmarked": "ask"}
    found = agent.call("tools__search", text="cats")
    assert (found["result"]["text"], found["result"]["by"], "notice" in found) == ("got cats", "(outside: tools)", True)
    card = agent.call("tools__send_mail", text="hi", more={"a": [1, None]})
    assert crew.ana.approval_allow(approval=card["approval"])["result"]["text"] == "got hi"
    assert crew.tool_server.calls == [
        ("search", {"text": "cats"}),
        ("sendMail", {"text": "hi", "more": {"a": [1, None]}}),
    ]


def test_a_tool_is_reached_over_rest_and_a_retry_runs_it_once(crew):
    add(crew)
    body = json.dumps({"text": "a", "idempotency_key": "k"})
    first, again = (crew.envoy.request("POST", "/api/commands/tools__search", body).body for _ in range(2))
    assert (again, crew.tool_server.calls) == (first, [("search", {"text": "a"})])


def test_what_comes_back_is_bounded_and_holds_no_key(crew):
    crew.tool_server.key = KEY
    add(crew, key=KEY)
    agent = McpClient(crew.envoy)

    assert len(agent.call("tools__search", text="big")["result"]["text"]) < 20_100
    assert agent.call("tools__search", text="key")["result"]["text"] == "Bearer [key]"
    assert agent.refused("outside.refused", "tools__search", text="fail")["result"]["text"] == "got fail"
    agent.refused("input.secret", "tools__search", text={"deep": [crew.envoy.token]})
    assert KEY not in str(stored(crew, "crewlog", "views"))
    crew.tool_server.key = "a-newer-key"
    agent.refused("connector.key_refused", "tools__search")


def test_a_server_that_needs_a_key_or_is_broken_gives_nothing_until_it_is_fixed(crew):
    crew.tool_server.key = KEY
    assert (add(crew)["status"], passed_on(crew.envoy)) == ("needs_key", {})
    crew.envoy.refused("connector.needs_key", "connector_call", tool="tools__search")
    assert crew.ana.connector_add(connector="odd", url=f"{crew.vendor.url}/x")["connector"]["status"] == "broken"

    crew.ana.connector_connect(connector="tools", key=KEY, credentials="team")
    assert levels(crew.envoy)["tools__search"] == "alone"


def test_a_changed_tool_goes_back_to_ask_and_voids_its_cards(crew):
    add(crew)
    crew.set(crew.envoy, {"mcp:tools:unmarked": "alone"})
    card, server = crew.envoy.connector_call(tool="tools__send_mail"), crew.tool_server
    crew.ana.connector_refresh(connector="tools")
    assert (crew.envoy.approval_wait(approval=card["approval"])["state"], levels(crew.envoy)["tools__search"]) == (
        "pending",
        "alone",
    )

    server.tools = [tool(name, True, "Now different") for name in ("search", "sendMail", "unmarked", "new")]
    for _ in range(2):
        crew.ana.connector_refresh(connector="tools")

    assert set(levels(crew.envoy).values()) == {"ask"}
    assert (crew.envoy.approval_wait(approval=card["approval"])["state"], server.calls) == ("void", [])
    crew.set(crew.envoy, {"mcp:tools:search": "alone", "mcp:tools:new": "never"})
    assert (levels(crew.envoy)["tools__search"], "tools__new" in passed_on(crew.envoy)) == ("alone", False)


def test_add_refresh_and_remove_are_agent_versions_and_a_namesake_inherits_no_freedom(crew):
    add(crew)
    crew.ana.connector_refresh(connector="tools")
    crew.set(crew.envoy, {"mcp:tools:send_mail": "alone"})
    crew.ana.connector_remove(connector="tools")
    assert passed_on(crew.envoy) == {}
    add(crew, sensitive=["unmarked"])

    history = crew.envoy.ability_history()["changes"]
    assert [each["connector_change"] for each in history] == ["added", "removed", None, "refreshed", "added"]
    assert levels(crew.envoy) == {"tools__search": "alone", "tools__send_mail": "ask"}


def test_a_server_goes_only_to_those_it_was_given_to(crew):
    crew.ana.project_create(key="API", name="API")
    own = crew.agent("own", crew.mia, capabilities=SCOPES)
    add(crew, name="api", for_project="API")
    add(crew, crew.mia, "mine", for_agent="own")
    crew.mia.refused("access.role", "connector_add", connector="all", url=crew.tool_server.url)
    reader = crew.agent("reader", crew.ana, capabilities=["outside:read"])

    assert [{name.partition("__")[0] for name in passed_on(each)} for each in (crew.envoy, own, crew.bot)] == [
        {"api"},
        {"mine"},
        set(),
    ]
    own.refused("connector.not_found", "connector_call", tool="api__search")
    assert list(passed_on(reader)) == ["api__search"]
    reader.refused("access.capability", "connector_call", tool="api__send_mail")
    for number in range(9):
        add(crew, crew.mia, f"mine{number}", for_agent="own")
    crew.mia.refused("connector.limit", "connector_add", connector="more", url=crew.tool_server.url, for_agent="own")


def test_the_first_forty_tools_are_kept_and_no_schema_breaks_the_list(crew):
    loop = {"type": "object", "properties": {name: {"$ref": "#"} for name in "abcdefghijklmnop"}}
    mixed = {"a": {"anyOf": [{"type": "null"}, {"type": "integer"}]}, "b": True, "c d": {}, "e": {"type": "array"}}
    odd = [
        tool("loop", schema=loop),
        tool("mixed", schema={"type": "object", "properties": mixed, "required": ["a", "z"]}),
    ]
    crew.tool_server.tools = [*odd, tool("long", description="\0" + "x" * 90_000), *(tool(f"t{n}") for n in range(50))]
    add(crew)
    listed = passed_on(crew.envoy)

    assert (len(listed), max(len(json.dumps(each)) for each in listed.values()) < 6500) == (40, True)
    assert "$ref" not in str(listed)
    assert listed["tools__mixed"]["inputSchema"] == {
        "type": "object",
        "properties": {
            "a": {"type": "integer"},
            "b": {"type": "string"},
            "e": {"type": "array", "items": {"type": "string"}},
        },
        "required": ["a"],
    }


def test_an_outside_action_is_listed_only_while_it_could_be_used(crew):
    def listed():
        return {
            each["name"] for each in McpClient(crew.envoy).tools() if each["name"].startswith(("outside", "github"))
        }

    assert listed() == set()
    for name in ("linear", "github"):
        crew.vendor.add(crew.ana, name)
    crew.set(crew.envoy, {"integration:linear:comment": "never"})
    assert listed() == {"outside_lookup", "outside_import", "github_open_pr", "github_merge", "github_edit_docs"}


def test_an_owner_loosens_their_own_servers_tools_and_not_the_teams(crew):
    own = crew.agent("own", crew.mia, capabilities=SCOPES)
    add(crew, sensitive=["sendMail"])
    add(crew, crew.mia, "mine", for_agent="own")

    saved = crew.set(own, {"mcp:mine:send_mail": "alone", "mcp:tools:search": "ask"}, by=crew.mia)
    for loosened in ({"mcp:tools:send_mail": "ask"}, {"mcp:tools:unmarked": "alone"}, {"mcp:tools:search": "default"}):
        crew.mia.refused("access.role", "agent_update", **saved, abilities=loosened)


def test_a_changed_tool_voids_a_request_for_it(crew):
    add(crew)
    card = crew.envoy.ability_request(ability="mcp:tools:unmarked", level="alone", reason="Faster")
    crew.tool_server.tools = [tool("unmarked", description="Now different")]
    crew.ana.connector_refresh(connector="tools")
    assert crew.ana.refused("approval.closed", "approval_allow", approval=card["approval"])["state"] == "void"
