"""Whatever is sent for any argument, the answer is a success or a recorded refusal."""

import copy
import json

import pytest

from commands.catalog import CATALOG
from domain.refusals import Refusal
from tests.support.actions import CASES, WITH_TOKEN, head, prepared, since, valid
from tests.support.mcp import NEW, OLD, McpClient
from tests.support.races import at_once

TOKEN = "crew_" + "ab" * 24
NESTED = json.loads("[" * 100 + "]" * 100)
WRONG_TYPES = [True, 1.5, {}, {"a": 1}, [None], [[1]], [{}], NESTED, "[" * 5000, '{"a":' * 5000]
NUMBERS = [-1, 2**31, 2**63, 10**400, "9" * 5000, float("nan"), float("inf"), "1e999"]
TEXTS = [
    "\0",
    "a\0",
    "\ud800",
    ["\udfff"],
    {"\ud800": 1},
    "x" * 100_001,
    ["a"] * 501,
    f"see {TOKEN}",
    "';%s--\\\n\u202e😀",
]
DATES = ["0001-01-01T00:00:00+23:59", "0001-01-01", "9999-12-31T23:59:59.999999Z", "9999-12-31T23:59:59-23:59"]


def paths(schema, path=()):
    for name, field in schema.get("properties", {}).items():
        yield (*path, name), field
        yield from paths(field.get("items", {}), (*path, name, 0))


def with_value(args, path, value):
    inner = args = copy.deepcopy(args)
    for step in path[:-1]:
        inner = inner[step]
    inner[path[-1]] = value
    return args


def parses(action, args):
    try:
        CATALOG[action].parse(args)
    except Refusal:
        return False
    return True


@pytest.mark.parametrize("action", CASES)
def test_no_value_of_any_argument_gives_a_fault_or_a_partial_write(crew, action):
    usual, malformed = valid(crew, action), []
    for path, field in paths(CATALOG[action].schema):
        for value in (*WRONG_TYPES, *NUMBERS, *TEXTS, *(DATES if "format" in field else ())):
            if not parses(action, args := with_value(usual, path, value)):
                malformed.append(json.dumps(args).encode())
            elif path != ("idempotency_key",) and (type(value) is not int or not field.get("x-text")):
                # It reaches the handler, so it needs a set-up of its own.
                me, args = prepared(crew, action)
                before = head(crew)
                status, reply = me.send(action, **with_value(args, path, value))
                assert status < 500, (path, reply)
                if status not in (200, 401):
                    assert [event["type"] for event in since(crew, before)] == ["call.refused"]
    before = head(crew)

    refusals = at_once(crew.server, [crew.server.gate.call(action, raw, crew.ana.token, "rest") for raw in malformed])

    assert {refusal.rule for refusal in refusals} <= {"input.invalid", "input.secret"}
    assert all(refusal.facts["field"] and TOKEN not in str(refusal.body) for refusal in refusals)
    recorded = len(malformed) if action in WITH_TOKEN else 0  # the rest have no caller yet
    assert [event["type"] for event in since(crew, before)] == ["call.refused"] * recorded


@pytest.mark.parametrize("via", ["rest", OLD, NEW])
@pytest.mark.parametrize(
    ("field", "value"),
    [("title", "a\0"), ("title", "a\ud800"), ("priority", "\ud800"), ("priority", 10**400), ("criteria", NESTED)],
    ids=["nul", "surrogate", "surrogate number", "huge", "nested"],
)
def test_every_interface_names_the_bad_field(crew, via, field, value):
    client = crew.ana if via == "rest" else McpClient(crew.ana, via)
    refusal = client.refused("input.invalid", "task_create", **{"title": "T", "criteria": ["C"], field: value})
    assert refusal["field"].startswith(field)


@pytest.mark.parametrize("protocol", [OLD, NEW])
def test_text_that_only_looks_like_a_lone_surrogate_is_kept(crew, protocol):
    client, title = McpClient(crew.ana, protocol), "😀 \\ud800 \\😀"
    task = client.task_create(title=title, criteria=["C"])["task"]
    assert client.task_get(task=task)["title"]["text"] == title


def test_nesting_of_any_depth_is_refused(crew):
    bodies = [
        b'{"idempotency_key": "%d", "title": %b}' % (depth, b"[" * depth + b"]" * depth)
        for depth in (*range(900, 1010), 1500, 5000, 9990, 400_000)
    ]
    refusals = at_once(crew.server, [crew.server.gate.call("task_create", b, crew.ana.token, "rest") for b in bodies])
    assert {refusal.rule for refusal in refusals} == {"input.invalid"}
