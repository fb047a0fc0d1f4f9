"""Printing a reply or a refusal."""

import json
import re

import click

from ops.client.failure import Failure
from ops.client.manifest import Json, actions
from ops.client.show import lessons, planning, talk, views
from ops.client.show.generic import show_fields, without
from ops.client.show.screen import Screen
from ops.client.show.values import HIDDEN, cell, is_empty, label, lines_of

_VIEWS = {
    "board": views.board,
    "inbox": views.inbox,
    "audit": views.audit,
    "action_find": views.found_actions,
    "whose_turn": views.whose_turn,
    "roadmap": planning.roadmap,
    "search": planning.search,
    "wakes": views.wakes,
    "comments": talk.comments,
    "chat_read": talk.chat,
    "questions": talk.questions,
    **dict.fromkeys(("lessons", "learnings", "playbooks"), lessons.found),
    "learning_get": lessons.whole,
}
_PACKET = {"task", "state", "stale", "version", "title", "criteria", "evidence", "revision", "attempts"}


def show_json(raw: str) -> None:
    """The server's own JSON, with what could drive a terminal spelled as the escapes that mean the same."""
    click.echo(re.sub(f"[{HIDDEN}]", lambda found: json.dumps(found[0])[1:-1], raw).encode())


def show_reply(screen: Screen, action: str, reply: Json) -> None:
    if "markdown" in reply:
        click.echo("\n".join(lines_of(reply["markdown"])))
        if reply["cursor"]:
            Screen(err=True).line(f"There is more. For the next page, add: --cursor {cell(reply['cursor'])}")
        return
    fields = without(reply, "position", "cursor", "notice")
    if isinstance(fields.get("next"), str):
        fields = fields | {"next": _as_commands(fields["next"])}
    view = _VIEWS.get(action, views.packet if fields.keys() >= _PACKET else _anything)
    view(screen, fields)
    if reply.get("cursor"):
        screen.gap()
        screen.line(f"There is more. For the next page, add: --cursor {cell(reply['cursor'])}")
    if reply.get("notice"):
        screen.gap()
        screen.note(cell(reply["notice"]))


def _anything(screen: Screen, fields: Json) -> None:
    if shown := {name: value for name, value in fields.items() if not is_empty(value)}:
        show_fields(screen, shown)
    else:
        screen.line(f"No {' or '.join(map(label, fields))}." if fields else "Done.")


def show_failure(failure: Failure, *, as_json: bool) -> None:
    screen, body = Screen(err=True), failure.body
    if as_json:
        show_json(failure.raw)
    else:
        word = "Error" if failure.rule.startswith("client.") else "Refused"
        screen.line(f"{screen.styled(word, fg='red', bold=True)} ({cell(failure.rule)}): {cell(body['reason'])}")
        screen.line(f"Next: {_as_commands(cell(body['next']))}")
        show_fields(screen, without(body, "rule", "reason", "next", "field"), "  ")
    if failure.hint:
        screen.line(cell(failure.hint))


def _as_commands(advice: str) -> str:
    """The server names actions as MCP does."""

    def command(found: re.Match[str]) -> str:
        action = actions().get(found[1])
        return f"`crewlog {action['command']}`" if action else found[0]

    return re.sub(r"`([a-z]+_[a-z_]+)`", command, advice)
