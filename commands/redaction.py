"""Erasing text."""

from typing import Annotated

from commands.action import command
from commands.fields import Command, Position, Title, about
from commands.log.batch import Tx
from domain.access import ADMIN
from domain.redactions import Redaction, TextRedacted
from domain.refusals import Refusal
from projections.reader import Reply


class Redact(Command):
    position: Annotated[Position, about("Of the event that wrote the text, from `audit` or `task_report`.")]
    reason: Annotated[Title, about("Why, for auditors. Do not repeat the text.")]


class Redacted(Reply):
    erased_position: int
    position: int  # of the redaction


@command("text_redact", ADMIN, positional=("position", "reason"), destructive=True)
def redact(tx: Tx, args: Redact) -> Redacted:
    """Erase all the text of one event, for good. The event stays, and the log still verifies."""
    if tx.get(Redaction, str(args.position)) or not tx.holds_text(args.position):
        raise Refusal(
            "text.not_found",
            f"There is no text at position {args.position}, or it is erased already.",
            "Find the event's position with `audit` or `task_report`.",
        )
    # With no project or subject, since an admin who has no role in the text's project reads this event.
    tx.create(Redaction, str(args.position), TextRedacted(args.position, tx.text(args.reason)))
    return Redacted(args.position, tx.position)
