import json
import re

import pytest

from commands.catalog import CATALOG
from tests.support.crew import Client
from tests.support.mcp import NEW, OLD, McpClient

WORK_LOOP = {"board", "task_get", "task_claim", "task_claim_next", "task_checkpoint", "task_release", "task_submit"}
PORTABLE = {"type", "description", "enum", "items", "minItems", "properties", "required"}


def listed(client):
    return {tool["name"] for tool in McpClient(client).tools()}


def as_person(client):
    return Client(client.server, client.token_create(mcp_as_person=True)["token"])


@pytest.mark.parametrize("protocol", [OLD, NEW])
def test_a_worker_is_listed_the_work_loop_in_20_tools_and_14_kb(crew, protocol):
    assert WORK_LOOP | {"action_find", "action_call"} <= listed(crew.bot)
    assert len(listed(crew.bot)) <= 20
    assert len(McpClient(crew.bot, protocol).rpc("tools/list").body) <= 14_000


def test_a_caller_is_listed_only_what_it_may_use(crew):
    script = crew.agent("dash", crew.ana, kind="script", capabilities=["tasks:read"])

    assert listed(script) == {"whoami", "whose_turn", "board", "inbox", "flow", "people", "projects"} | {
        "task_report",
        "task_export",
        "task_get",
        "task_history",
        "task_graph",
        "abilities",
        "ability_history",
        "ability_request",
        "approval_wait",
        "roadmap",
        "search",
    }
    assert listed(crew.ana) == listed(crew.bot)
    agents_only = {name for name, action in CATALOG.items() if action.plan}
    assert not listed(crew.bot) & {"task_approve", "audit", "token_create"}
    assert (
        listed(as_person(crew.ana)) == set(CATALOG) - {"invite_accept", "browser_signin", "action_find"} - agents_only
    )
    assert listed(as_person(crew.max)) - listed(as_person(crew.mia)) >= {"task_approve", "audit"}


def test_every_schema_keeps_to_the_portable_subset(crew):
    def check(schema):
        assert schema.keys() <= PORTABLE
        assert schema["type"] in ("object", "array", "string", "integer", "number", "boolean")
        assert set(schema.get("required", ())) <= set(schema.get("properties", ()))
        for part in [schema["items"]] if schema["type"] == "array" else schema.get("properties", {}).values():
            check(part)

    for tool in McpClient(as_person(crew.ana)).tools() + McpClient(crew.bot).tools():
        check(tool["inputSchema"])
        assert tool["inputSchema"]["type"] == "object"
        assert len(json.dumps(tool["inputSchema"])) < 5000
        assert re.fullmatch("[a-z0-9_]{1,40}", tool["name"])
        assert 0 < len(tool["description"]) < 2000


def test_a_workers_tools_need_no_approval_prompt(crew):
    for hints in (tool["annotations"] for tool in McpClient(crew.bot).tools()):
        assert hints.get("readOnlyHint") or (hints["destructiveHint"], hints["openWorldHint"]) == (False, False)


def test_a_worker_finds_and_calls_an_action_that_it_is_not_listed(crew):
    bot = McpClient(crew.bot)
    found = bot.action_find(query="list people")

    assert "people" not in listed(crew.bot)
    assert found["actions"][0]["action"] == "people"
    assert "limit" in found["actions"][0]["arguments"]["properties"]
    assert "task_approve" not in str(found)
    for given in ({"arguments": {"limit": 1}}, {"arguments": '{"limit": 1}'}, {"limit": 1}):
        assert len(bot.call("action_call", action="people", **given)["people"]) == 1


@pytest.mark.parametrize(
    ("args", "rule"),
    [
        ({"action": "token_create"}, "access.person_only"),
        ({"action": "action_call"}, "action.unknown"),
        ({}, "input.invalid"),
        ({"action": "people", "arguments": [1]}, "input.invalid"),
    ],
)
def test_action_call_passes_the_same_gate(crew, args, rule):
    McpClient(crew.bot).refused(rule, "action_call", **args)
    assert [event["data"]["rule"] for event in crew.events("call.refused")] == [rule]


def test_a_model_cannot_trade_an_invitation_for_a_persons_token(crew):
    invite = crew.ana.team_member(handle="new", role="admin")["invite"]
    McpClient(crew.bot).refused("action.unknown", "action_call", action="invite_accept", invite=invite)
    assert Client(crew.server, None).invite_accept(invite=invite)["handle"] == "new"


@pytest.mark.parametrize("protocol", [OLD, NEW])
def test_an_unknown_tool_is_a_protocol_error_that_suggests_one(crew, protocol):
    error = McpClient(crew.bot, protocol).send("task_clam")[1]["error"]
    assert (error["code"], "`task_claim`" in error["message"]) == (-32602, True)
