"""Playbooks. Whatever changes one also changes its project's guidance, in the same commit."""

from typing import Annotated

from msgspec import Meta

from commands.action import command, query
from commands.fields import Command, Paged, ProjectKey, Title, Version, about, numbered
from commands.lessons.shared import READ_LESSONS, LearningId, require_version
from commands.log.batch import Tx
from domain.access import MAINTAINER, check
from domain.lessons.learnings import Learning, readable, require_current, require_standing
from domain.lessons.playbooks import (
    Playbook,
    PlaybookAdopted,
    PlaybookArchived,
    PlaybookWithdrawn,
    Status,
    Why,
    playbook_of,
)
from domain.projects import GuidanceChanged, Project
from domain.refusals import Refusal
from projections.lessons import lists
from projections.reader import Reader, Reply


class SavedPlaybook(Reply):
    playbook: str
    version: int
    state: Status


def _changed(tx: Tx, playbook: Playbook) -> SavedPlaybook:
    tx.emit(tx.known(Project, playbook.project), GuidanceChanged(), playbook.project)
    return SavedPlaybook(playbook.id, playbook.version, playbook.status)


def withdraw(tx: Tx, learning: Learning, why: Why) -> None:
    playbook = tx.get(Playbook, playbook_of(learning.id))
    if playbook and playbook.status == "active":
        _changed(tx, tx.emit(playbook, PlaybookWithdrawn(why), playbook.project))


class Adopt(Command):
    learning: LearningId
    version: Annotated[Version, about("Of the lesson, as you read it.")]
    steps: Annotated[list[Title], Meta(min_length=1, max_length=50), about("What to do, in order.")]


@command("playbook_adopt", MAINTAINER, positional=("learning",))
def adopt(tx: Tx, args: Adopt) -> SavedPlaybook:
    """Make a published lesson the project's guidance, or revise its steps. Work in review must be resubmitted."""
    learning = readable(tx.get(Learning, args.learning), args.learning, tx.caller)
    project, id = learning.project, playbook_of(learning.id)
    check(tx.caller, MAINTAINER, project)
    require_standing(learning, "published")
    require_current(learning)
    require_version(learning, args.version, "learning_get")
    earlier, steps = tx.get(Playbook, id), tuple(map(tx.text, args.steps))
    event = PlaybookAdopted(learning.id, learning.version, learning.source.task, learning.wording, steps)
    return _changed(tx, tx.emit(earlier, event, project) if earlier else tx.create(Playbook, id, event, project))


class Archive(Command):
    playbook: Annotated[str, numbered("P", "a playbook")]
    version: Annotated[Version, about("Refuse unless the playbook is at this version.")] | None = None


@command("playbook_archive", MAINTAINER, positional=("playbook",), destructive=True)
def archive(tx: Tx, args: Archive) -> SavedPlaybook:
    """Retire a playbook. Its lesson stays published. Work in review must be resubmitted."""
    playbook = tx.get(Playbook, args.playbook)
    if playbook is None or playbook.status != "active" or not tx.caller.role_in(playbook.project):
        reason = f"No playbook {args.playbook} is in force in your projects."
        raise Refusal("playbook.not_found", reason, "List them with `playbooks`.")
    check(tx.caller, MAINTAINER, playbook.project)
    if args.version is not None:
        require_version(playbook, args.version, "playbooks")
    return _changed(tx, tx.emit(playbook, PlaybookArchived(), playbook.project))


class ListPlaybooks(Paged):
    project: ProjectKey | None = None


@query("playbooks", READ_LESSONS, positional=("project",), rare=True)
async def playbooks(reader: Reader, args: ListPlaybooks) -> lists.Playbooks:
    """List the playbooks in force, newest first. learning_get shows all of one's steps."""
    return await lists.playbooks(reader, args.project, args.page)
