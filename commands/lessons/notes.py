"""Private notes."""

from typing import Annotated, Literal

from msgspec import field

from commands.action import command, query
from commands.admission import only_project
from commands.fields import (
    Command,
    Input,
    Paged,
    ProjectKey,
    Prose,
    SessionRef,
    TaskKey,
    Title,
    Version,
    about,
    numbered,
)
from commands.lessons.shared import Full, erase_all, new_id, require_version
from commands.log.batch import Tx
from commands.tasks.shared import leased_task
from domain.access import Access, check
from domain.lessons.notes import PARTS, Note, NoteDeleted, NoteSaved, own_note
from domain.lessons.privacy import keeper
from domain.refusals import invalid
from domain.tasks.state import project_of
from projections.lessons import notes as view
from projections.reader import Reader, Reply

READ = Access(scopes=("notes:read",), role="viewer")
WRITE = Access(scopes=("notes:write",), role="member")

NoteId = Annotated[str, numbered("N", "a note")]
NoteVersion = Annotated[Version, about("Of the note, as you read it.")]
Part = Literal["title", "decisions", "attempts", "outcomes", "next_steps"]


class Save(Command):
    title: Title | None = None
    decisions: Annotated[Prose, about("What was decided, and why.")] | None = None
    attempts: Annotated[Prose, about("What was tried.")] | None = None
    outcomes: Annotated[Prose, about("What came of it.")] | None = None
    next_steps: Annotated[Prose, about("What is left to do.")] | None = None
    task: TaskKey | None = None
    session_ref: Annotated[SessionRef, about("Your session's id.")] | None = None
    # Under the name `project`, the gate would require it even where the task or the note says which.
    named: ProjectKey | None = field(default=None, name="project")
    note: Annotated[NoteId, about("A note to change. The parts that you leave out stay.")] | None = None
    version: NoteVersion | None = None
    clear: Annotated[list[Part], about("Parts to take out of that note.")] | None = None


class SavedNote(Reply):
    note: str
    version: int


@command("note_save", WRITE, positional=("title",), rare=True)
def save(tx: Tx, args: Save) -> SavedNote:
    """Save or change a note of decisions, attempts, outcomes and next steps, private to one person and their agents."""
    before = _own(tx, args.note, args.version) if args.note else None
    project, cleared = _project(tx, args, before), tuple(args.clear or ())
    parts = {name: tx.text(body, private=True) for name in PARTS if (body := getattr(args, name))}
    if not parts and (before is None or before.parts.keys() <= set(cleared)):
        raise invalid(
            "title", "or another part is needed, since a note cannot be empty", f"Give one of: {', '.join(PARTS)}."
        )
    event = NoteSaved(keeper(tx.caller.person), parts, cleared, args.task, args.session_ref)
    note = tx.emit(before, event, project) if before else tx.create(Note, new_id(tx, project, "N"), event, project)
    return SavedNote(note.id, note.version)


def _own(tx: Tx, id: str, version: int | None) -> Note:
    note = own_note(tx.get(Note, id), id, tx.caller)
    check(tx.caller, WRITE, note.project)
    if version is None:
        raise invalid("version", "is required to change a note", "Read it with `note_get`.")
    require_version(note, version, "note_get")
    return note


def _project(tx: Tx, args: Save, before: Note | None) -> str:
    if args.version is not None and before is None:
        raise invalid("note", "is required with `version`", "Name the note to change, or leave `version` out.")
    of_task = args.task and leased_task(tx, args.task).project
    project = before.project if before else of_task or args.named or only_project(tx.caller, WRITE)
    check(tx.caller, WRITE, project)
    if of_task and of_task != project:
        raise invalid("task", f"is not in {project}, the note's project", "Save a new note for that task.")
    return project


class Delete(Command):
    note: NoteId
    version: NoteVersion


@command("note_delete", WRITE, positional=("note",), rare=True, destructive=True)
def delete(tx: Tx, args: Delete) -> SavedNote:
    """Erase a private note and its earlier versions, for good."""
    note = _own(tx, args.note, args.version)
    note = tx.emit(note, NoteDeleted(), note.project)
    erase_all(tx, note)
    return SavedNote(note.id, note.version)


class ListNotes(Paged):
    project: ProjectKey | None = None
    task: TaskKey | None = None
    session_ref: SessionRef | None = None


@query("notes", READ, positional=("project",), rare=True)
async def notes(reader: Reader, args: ListNotes) -> view.Notes:
    """List the private notes of your person and their agents, last saved first."""
    project = project_of(args.task) if args.task else args.project
    return await view.notes(reader, project, args.task, args.session_ref, args.page)


class GetNote(Input):
    note: NoteId
    full: Full = False


@query("note_get", READ, positional=("note",), rare=True)
async def get(reader: Reader, args: GetNote) -> view.WholeNote:
    """Read one private note."""
    return await view.note(reader, args.note, full=args.full)
