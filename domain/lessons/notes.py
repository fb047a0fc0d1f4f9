"""A private note, shared among one person and that person's agents."""

from typing import Self

from msgspec.structs import replace

from domain.access import Caller
from domain.events import Entry, Event, State, Unfoldable
from domain.lessons.privacy import Keeper, reaches
from domain.refusals import Refusal
from domain.tasks.state import project_of
from domain.text import Text

PARTS = ("title", "decisions", "attempts", "outcomes", "next_steps")


class NoteSaved(Event, frozen=True):
    """Holds only the parts that were given."""

    TOPIC = "note.saved"
    keeper: Keeper
    parts: dict[str, Text]
    cleared: tuple[str, ...] = ()
    task: str | None = None
    session_ref: str | None = None


class NoteDeleted(Event, frozen=True):
    TOPIC = "note.deleted"


class Note(State, frozen=True):
    KIND = "note"
    keeper: Keeper
    written_with: str | None  # the token of its last save
    parts: dict[str, Text]
    task: str | None = None
    session_ref: str | None = None
    deleted: bool = False

    @property
    def project(self) -> str:
        return project_of(self.id)

    @classmethod
    def begin(cls, entry: Entry) -> Self:
        if isinstance(event := entry.event, NoteSaved):
            return cls(event.keeper, entry.origin.token_id, event.parts, event.task, event.session_ref, id=entry.id)
        raise Unfoldable(entry)

    def evolve(self, entry: Entry) -> Self:
        match event := entry.event:
            case NoteSaved():
                return replace(
                    self,
                    written_with=entry.origin.token_id,
                    parts={name: text for name, text in self.parts.items() if name not in event.cleared} | event.parts,
                    task=event.task or self.task,
                    session_ref=event.session_ref or self.session_ref,
                )
            case NoteDeleted():
                return replace(self, deleted=True)
        raise Unfoldable(entry)


def own_note(note: Note | None, id: str, caller: Caller) -> Note:
    if note and not note.deleted and caller.role_in(note.project) and reaches(caller, note.keeper, note.written_with):
        return note
    raise Refusal("note.not_found", f"There is no note {id} that you can read.", "List yours with `notes`.")
