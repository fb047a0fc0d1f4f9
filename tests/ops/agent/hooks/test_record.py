import json

import pytest

from ops.agent.hooks.happenings import filtered
from ops.agent.hooks.record import Record
from tests.ops.agent.hooks.claude import PLANTED, payload

PROMPT, STOP, ASK = payload("UserPromptSubmit"), payload("Stop"), payload("PermissionRequest")
CLAIM = {"task": "WEB-1", "state": "active", "attempt": "att_0123456789abcdef", "title": {"text": PLANTED}}
BLOCKS = [{"type": "text", "text": json.dumps(CLAIM)}]


def pre(call="1", **fields):
    return payload("PreToolUse", tool_use_id=call, **fields)


def post(call="1", **fields):
    return payload("PostToolUse", tool_use_id=call, **fields)


def note(kind):
    return payload("Notification", notification_type=kind)


def after(*payloads):
    record = Record("s")
    for happening in filter(None, map(filtered, payloads)):
        assert PLANTED not in str(happening)
        record.apply(happening)
    return record


STORIES = {
    "one of two calls ends": ([pre("1"), pre("2"), post("1")], "working tool"),
    "a call fails": ([pre(), payload("PostToolUseFailure", tool_use_id="1")], "working"),
    "another tool ends during a request": ([pre(), ASK, post("2", tool_name="Read")], "needs_you permission"),
    "a subagent works during a request": ([pre(), ASK, pre("2", agent_id="a")], "needs_you permission"),
    "permission is given": ([pre(), ASK, note("permission_prompt"), post()], "working"),
    "a notice alone": ([pre(agent_id="a"), note("permission_prompt")], "needs_you permission"),
    "a notice was a subagent's": ([pre(agent_id="a"), note("permission_prompt"), post(agent_id="a")], "working"),
    "a question": ([pre(tool_name="AskUserQuestion"), note("permission_prompt")], "needs_you answer"),
    "a form": ([pre(), payload("Elicitation")], "needs_you form"),
    "a form is filled in": ([pre(), payload("Elicitation"), note("elicitation_response")], "working tool"),
    "the API fails": ([payload("StopFailure"), note("idle_prompt")], "needs_you attention"),
    "a subagent stops": ([pre(agent_id="a"), payload("SubagentStop", agent_id="a")], "working"),
    "a subagent outlasts the turn": ([pre(agent_id="a"), STOP], "working tool"),
    "and then stops": ([pre(agent_id="a"), STOP, payload("SubagentStop", agent_id="a")], "idle"),
    "an interrupt": ([pre(), pre("2", agent_id="a"), note("idle_prompt")], "idle"),
    "compaction": ([payload("SessionStart", source="compact"), note("auth_success")], "working"),
    "a hook comes after the end": ([payload("SessionEnd"), pre()], "finished"),
    "a resume": ([payload("SessionEnd"), payload("SessionStart", source="resume")], "idle"),
}


@pytest.mark.parametrize(("payloads", "expected"), STORIES.values(), ids=STORIES)
def test_the_state_follows_from_the_hooks(payloads, expected):
    report = after(PROMPT, *payloads).report()
    assert " ".join(filter(None, [report["state"], report.get("need"), report.get("tool_open") and "tool"])) == expected


@pytest.mark.parametrize("reply", [CLAIM, json.dumps(CLAIM), BLOCKS, {"content": BLOCKS}, {"structuredContent": CLAIM}])
def test_a_claim_is_learned_only_from_a_claim_tool_and_dropped_on_release(reply):
    claim = post(tool_name="mcp__board__task_claim_next", tool_response=reply)
    release = post(tool_name="mcp__board__task_release", tool_response={"task": "WEB-1", "state": "ready"})

    assert after(claim).claims == {"WEB-1": CLAIM["attempt"]}
    assert after(post(tool_name="Read", tool_response=reply), post(tool_response=reply)).claims == {}
    assert (after(claim, release).claims, after(claim, release).task) == ({}, "WEB-1")
