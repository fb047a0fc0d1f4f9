"""What needs someone, and what waits on the caller."""

from typing import Annotated

from commands.action import command, query
from commands.fields import Command, Input, Paged, ProjectKey, about, shaped
from commands.log.batch import Tx
from commands.tasks.shared import READ
from domain.access import Access
from domain.alerts import Alarm, Dismissal, ItemDismissed
from domain.chat import Message
from domain.deeds import Deed
from domain.refusals import Refusal
from domain.threads import Thread
from domain.wakes import Wake
from projections import inbox as view
from projections.alerts import PROJECT_OF_ITEM
from projections.reader import Reader, Reply
from projections.turn import Turns, whose_turn


class ReadTurn(Input):
    project: ProjectKey | None = None


@query("whose_turn", READ, positional=("project",))
async def turn(reader: Reader, args: ReadTurn) -> Turns:
    """Call this first, and after losing your context: what you hold, were assigned or were sent."""
    return await whose_turn(reader, args.project)


class ReadInbox(Paged):
    project: ProjectKey | None = None


@query("inbox", READ, positional=("project",), rare=True)
async def inbox(reader: Reader, args: ReadInbox) -> view.Inbox:
    """List what needs someone, oldest first: reviews, blocked and stale work, and your questions and mentions."""
    return await view.inbox(reader, args.project, args.page)


class Dismiss(Command):
    item: Annotated[str, shaped("^[A-Za-z0-9_.+@#/-]{1,200}$", "an inbox item's `item`"), about("From `inbox`.")]


class Dismissed(Reply):
    item: str


@command("inbox_dismiss", Access(person_only=True, role="viewer"), positional=("item",))
def dismiss(tx: Tx, args: Dismiss) -> Dismissed:
    """Take a mention, question or warning out of your own inbox."""
    tx.settle(Thread, Message, Wake, Alarm, Dismissal, Deed)
    project = tx.ask(PROJECT_OF_ITEM, tx.caller.handle, args.item)
    if project is None or not tx.caller.role_in(project):
        raise Refusal("item.not_found", "Your inbox has no such item.", "List it with `inbox`.")
    tx.note(Dismissal, ItemDismissed(args.item), project, tx.caller.handle)
    return Dismissed(args.item)
