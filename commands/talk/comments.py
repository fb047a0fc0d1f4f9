"""Comments on a task, and its holder's one-line status."""

from datetime import datetime
from typing import Annotated

from msgspec import UNSET, UnsetType

from commands.action import command, query
from commands.fields import Line, Paged, Prose, TaskKey, about
from commands.log.batch import Tx
from commands.talk.shared import AboutTask, Sent, addressed, speak_on
from commands.tasks.shared import HoldersAttempt, thread_of
from commands.wakes.raising import wake_all
from domain.access import Access, task_not_found
from domain.mentions import mentions
from domain.tasks.state import project_of
from domain.threads import CommentCreated, StatusSet
from projections.reader import Reader, Reply, View
from projections.talk.messages import Posted, messages
from projections.tasks.rows import EXISTS

COMMENT = Access(scopes=("comments:write",), role="member")
READ_COMMENTS = Access(scopes=("comments:read",), role="viewer")


class CreateComment(AboutTask):
    text: Annotated[Prose, about("Markdown. @handle tells a person, or wakes an agent.")]


class Commented(Sent):
    task: str
    message: int


@command("comment_create", COMMENT, positional=("task", "text"))
def create(tx: Tx, args: CreateComment) -> Commented:
    """Comment on a task. Its version does not change."""
    task, lease_until = speak_on(tx, args)
    people, agents = addressed(tx, task.project, mentions(args.text))
    tx.emit(thread_of(tx, task), CommentCreated(tx.text(args.text), people, agents), task.project)
    reply = Commented(task.id, tx.position, lease_until=lease_until)
    reply.woke, reply.not_woken = wake_all(tx, agents, "comment_mention", task.project, task.id)
    return reply


class SetStatus(AboutTask, kw_only=True):
    status: Annotated[Line, about("What you are doing now, in up to 200 characters.")]
    attempt: HoldersAttempt | None = None


class StatusShown(Reply):
    task: str
    lease_until: datetime | UnsetType = UNSET


@command("task_status", COMMENT, positional=("task", "status"))
def set_status(tx: Tx, args: SetStatus) -> StatusShown:
    """Show a line on your task's card and renew your lease. Its version does not change."""
    task, lease_until = speak_on(tx, args, holder_only=True)
    status = tx.text(" ".join(args.status.split()))
    tx.emit(thread_of(tx, task), StatusSet(status, task.attempts[-1].number), task.project)
    return StatusShown(task.id, lease_until)


class ReadComments(Paged):
    task: TaskKey
    full: Annotated[bool, about("Do not cut text at 2000 characters.")] = False


class Comments(View):
    comments: list[Posted]
    cursor: str | None


@query("comments", READ_COMMENTS, positional=("task",))
async def comments(reader: Reader, args: ReadComments) -> Comments:
    """Read a task's latest comments. cursor goes further back."""
    found, cursor = await messages(reader, project_of(args.task), args.task, args.page, full=args.full)
    if not found and not await reader.ask(EXISTS, args.task):
        raise task_not_found(args.task)
    return Comments(found, cursor)
