"""The checks that every call passes, in the order that gives the caller the most useful refusal."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime
from hashlib import sha256
from typing import Any

import msgspec

from commands import arguments
from commands.action import Action
from commands.fields import Command, Input
from domain.abilities import OWN, forbids, never
from domain.access import Access, Caller, check, check_credential
from domain.events import Via
from domain.refusals import Refusal, invalid, listed
from domain.tasks.state import project_of
from domain.tokens import CALLING, PURPOSES, require_live

_USES = {
    "api": "Send it as `Authorization: Bearer`.",
    "browser": "It works only as the web pages' cookie. Get a token from `token_create`.",
    "run": "Send it as `Authorization: Bearer`.",
    "invite": "Trade it for a token with `invite_accept`, or open it at /signin.",
    "signin": "Open it in a browser.",
}


@dataclass(slots=True)
class Call:
    """A call on its way through the gate. `fault` is what was wrong with its arguments, to be told after access."""

    via: Via
    team: str = ""
    token_id: str = ""
    acts_as: dict[Via, str] = field(default_factory=dict)  # the token's handles, as far as they are known
    action: Action | None = None
    args: Input | None = None
    fault: Refusal | None = None
    key: str | None = None
    receipt: str | None = None  # where the outcome for `key` is kept
    fingerprint: str = ""
    position: int = 0  # of the log, when it was last judged
    implies_project: bool = False  # it is filled in each time that the call is decided, from that moment's roles

    cleared: bool = False  # a query whose card was allowed

    @property
    def task(self) -> str | None:
        return getattr(self.args, "task", None)

    @property
    def project(self) -> str | None:
        return project_of(task) if (task := self.task) else getattr(self.args, "project", None)


def prepare(call: Call, catalog: Mapping[str, Action], name: str, raw: Any, kind: str | None, key: str | None) -> None:
    """Find the action and convert its arguments, keeping any fault for later."""
    try:
        if "__" in name and kind != "query" and not isinstance(raw, Refusal):
            name, raw = "connector_call", _tool_call(name, raw, call.via)
        if isinstance(raw, Refusal):
            call.action = catalog.get(name)
            raise raw
        call.action = action = find_action(catalog, name, kind)
        if isinstance(raw, bytes):
            raw = arguments.decode(raw)
        if key and isinstance(raw, dict):
            raw = _with_key(raw, key)
        call.args = action.parse(raw)
    except Refusal as fault:
        call.fault = fault
    if isinstance(call.args, Command):
        call.key, call.args.idempotency_key = call.args.idempotency_key, None
        call.implies_project = getattr(call.args, "project", "") is None
    elif isinstance(raw, dict) and isinstance(given := raw.get("idempotency_key"), str) and given != "null":
        call.key = given.strip().encode(errors="replace").decode()
    if call.key:
        content = msgspec.json.encode(call.args) if call.args else repr(raw).encode()
        call.fingerprint = sha256(name.encode(errors="replace") + content).hexdigest()[:32]


def _tool_call(tool: str, raw: Any, via: Via) -> dict[str, Any]:
    """`server__tool` takes that tool's arguments. Over MCP all of them are the tool's, as its schema says."""
    given = arguments.decode(raw) if isinstance(raw, bytes) else raw
    if via == "mcp" or not isinstance(given, dict):
        return {"tool": tool, "arguments": given}
    theirs = {name: value for name, value in given.items() if name != "idempotency_key"}
    return {"tool": tool, "arguments": theirs, "idempotency_key": given.get("idempotency_key")}


def find_action(catalog: Mapping[str, Action], name: str, kind: str | None) -> Action:
    action = catalog.get(name)
    if action is None:
        near = arguments.nearest(name, catalog)
        next = f"Did you mean `{near}`?" if near else "Search for it with `action_find`."
        raise Refusal("action.unknown", f"No action is called {arguments.quotable(name)}.", next)
    if kind and kind != action.kind and not (action.wait and kind == "command"):
        route = f"POST /api/commands/{name}" if action.kind == "command" else f"GET /api/queries/{name}"
        raise Refusal("action.unknown", f"{name} is a {action.kind}, not a {kind}.", f"Call {route}.")
    return action


def _with_key(raw: dict[str, Any], key: str) -> dict[str, Any]:
    if raw.get("idempotency_key") not in (None, "", key):
        raise invalid("idempotency_key", "differs from the Idempotency-Key header", "Send one or the other.")
    return {**raw, "idempotency_key": key}


def authenticate(caller: Caller, action: Action | None, now: datetime) -> None:
    purpose = caller.token.grant.purpose
    # The pages take a browser session and nothing else, since a call from them needs no `attempt`.
    misplaced = (purpose == "browser") != (caller.via == "web") and not (action and action.credential)
    if misplaced or purpose not in (action.accepts if action else CALLING):
        raise Refusal("token.unknown", f"This {PURPOSES[purpose][0]} cannot be used here.", _USES[purpose])
    require_live(caller.token, now)


def admit(caller: Caller, call: Call, implied: str | None = None) -> tuple[Action, Any]:
    """`implied` is the project that was meant when this same call, being repeated, left it out."""
    action, args = call.action, call.args
    if action is None or args is None:
        assert call.fault
        if action:
            check(caller, action.access)
        raise call.fault
    if call.implies_project:
        check_credential(caller, action.access)
        setattr(args, "project", implied or only_project(caller, action.access))  # noqa: B010 - only some inputs have it
    check(caller, action.access, call.project, call.task)
    if (agent := caller.agent) and agent.abilities and forbids(agent.abilities, action.name):
        raise never(OWN + action.name, agent.id)
    return action, args


def only_project(caller: Caller, access: Access) -> str:
    projects = caller.projects() or []
    if len(projects) == 1:
        return projects[0]
    check(caller, access)
    next = f"Name one of yours: {listed(projects)}." if projects else "Name the project."
    raise invalid("project", "is required unless you have exactly one", next)
