"""What happened, from a hook's payload. This is the filter: nothing else reads a payload, and no text gets past it."""

import json
import re
from typing import Any, NamedTuple

EVENTS = {
    "SessionStart": "started",
    "UserPromptSubmit": "prompted",
    "PreToolUse": "tool_started",
    "PostToolUse": "tool_ended",
    "PostToolUseFailure": "tool_ended",
    "PermissionRequest": "asked",
    "Elicitation": "asked",
    "Notification": "notified",
    "SubagentStop": "subagent_stopped",
    "Stop": "stopped",
    "StopFailure": "failed",
    "SessionEnd": "ended",
}
_SOURCES = {"resume": "resumed", "compact": "compacted"}
_NOTIFICATIONS = {
    "permission_prompt": ("notified", "permission"),
    "elicitation_dialog": ("notified", "form"),
    "elicitation_url_dialog": ("notified", "form"),
    "agent_needs_input": ("notified", "answer"),
    "elicitation_response": ("form_closed", None),
    "elicitation_complete": ("form_closed", None),
    "idle_prompt": ("idled", None),
}
_NEEDS = {"PermissionRequest": "permission", "Elicitation": "form"}

_ID = "[A-Za-z0-9][A-Za-z0-9._:-]{0,199}"
_TASK = "[A-Z][A-Z0-9_]{0,19}-[0-9]{1,9}"
_ATTEMPT = "att_[0-9a-f]{16}"
# Users name the MCP server as they like, so its tools are known by their own names and the shape of their replies.
_OUR_TOOL = "mcp__.+__(task_claim|task_claim_next|task_release|task_state|action_call)"
_OUR_COMMAND = r"\bcrewlog (call )?task[ _-](claim|release|state)"


class Happening(NamedTuple):
    session: str
    kind: str
    agent: str = ""  # a subagent's id
    tool: str = ""  # its name
    call: str = ""
    need: str | None = None
    task: str | None = None  # claimed if there is an attempt, and otherwise let go
    attempt: str | None = None


def filtered(payload: dict[str, Any]) -> Happening | None:
    name, session, tool = payload["hook_event_name"], _id(payload.get("session_id")), _id(payload.get("tool_name"))
    kind, need = EVENTS.get(name), _NEEDS.get(name)
    if name == "SessionStart":
        kind = _SOURCES.get(payload.get("source", ""), kind)
    elif name == "Notification":
        kind, need = _NOTIFICATIONS.get(payload.get("notification_type", ""), (None, None))
    elif tool == "AskUserQuestion" and kind != "tool_ended":
        need = "answer"
    if not kind or not session:
        return None
    task, attempt = _claim(_our_reply(tool, payload)) if name == "PostToolUse" else (None, None)
    agent, call = _id(payload.get("agent_id")), _id(payload.get("tool_use_id"))
    return Happening(session, kind, agent, tool, call, need, task, attempt)


def _id(value: object, pattern: str = _ID) -> str:
    return value if isinstance(value, str) and re.fullmatch(pattern, value) else ""


def _our_reply(tool: str, payload: dict[str, Any]) -> dict[str, Any]:
    by_command = tool == "Bash" and re.search(_OUR_COMMAND, str(payload.get("tool_input")))
    return _fields(payload.get("tool_response")) if by_command or _id(tool, _OUR_TOOL) else {}


def _fields(response: Any) -> dict[str, Any]:
    """A reply comes as an object, as JSON text, in MCP content blocks or as a command's output."""
    if isinstance(response, list):
        return next(filter(None, map(_fields, response)), {})
    if isinstance(response, dict):
        inner = [response.get(name) for name in ("structuredContent", "content", "text", "stdout")]
        return response if "task" in response else _fields(inner)
    if not isinstance(response, str):
        return {}
    try:
        return _fields(json.loads(response))
    except ValueError:
        # The CLI puts free text behind a bar, so none of it can start a line.
        found = re.findall(rf"^({_TASK})  active |^(task|state|attempt) +(\S+)$", response, re.M)
        return {name or "task": key or value for key, name, value in found}


def _claim(reply: dict[str, Any]) -> tuple[str | None, str | None]:
    task, attempt = _id(reply.get("task"), _TASK), _id(reply.get("attempt"), _ATTEMPT)
    if task and (attempt or reply.get("state") in ("ready", "done", "cancelled")):
        return task, attempt or None
    return None, None
