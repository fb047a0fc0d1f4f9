"""Private notes. Every query here is bound to the caller's own."""

from collections.abc import Iterator

from msgspec import Struct

from domain.events import Change
from domain.lessons.notes import PARTS, Note, own_note
from domain.lessons.privacy import confined_to, keeper
from domain.text import Text
from projections.reader import Page, Reader, View
from projections.tables import Row
from projections.text import PACKET_CUT, Said

SUMMARY_CUT = 200


class NoteRow(Row):
    TABLE = "views.notes"
    KEY = ("id",)
    id: str
    project: str
    keeper: str
    position: int
    task: str | None
    session_ref: str | None
    written_with: str | None
    doc: Note


def project(change: Change, it: Note) -> Iterator[Row]:
    kept_by = "" if it.deleted else it.keeper.key
    yield NoteRow(it.id, it.project, kept_by, change.entry.position, it.task, it.session_ref, it.written_with, it)


class NoteCard(Struct):
    note: str
    version: int
    task: str | None
    summary: Said


class Notes(View):
    notes: list[NoteCard]
    cursor: str | None


class _Found(Struct):
    position: int
    doc: Note


def _opening(note: Note) -> Text:
    return next(note.parts[name] for name in PARTS if name in note.parts)


async def notes(reader: Reader, only: str | None, task: str | None, session_ref: str | None, page: Page) -> Notes:
    caller = reader.caller
    asked = {"task": task, "session_ref": session_ref, "written_with": confined_to(caller)}
    filters = "".join(f" AND {name} = %({name})s" for name, value in asked.items() if value)
    found = await reader.rows(
        _Found,
        f"""SELECT position, doc FROM views.notes
            WHERE team = %(team)s AND keeper = %(keeper)s AND project = ANY(%(projects)s) AND position < %(before)s
            {filters} ORDER BY position DESC LIMIT %(fetch)s""",
        prepare=None,
        keeper=keeper(caller.person).key,
        projects=await reader.projects(only),
        before=page.before,
        fetch=page.fetch,
        **asked,
    )
    own = [row.doc for row in found]
    texts = await reader.texts(map(_opening, own), SUMMARY_CUT, dated=True)
    cards = [NoteCard(note.id, note.version, note.task, texts.said(_opening(note))) for note in own]
    return Notes(*page.of(cards, [row.position for row in found]))


class WholeNote(View):
    note: str
    version: int
    project: str
    task: str | None
    session_ref: str | None
    title: Said | None
    decisions: Said | None
    attempts: Said | None
    outcomes: Said | None
    next_steps: Said | None


async def note(reader: Reader, id: str, *, full: bool) -> WholeNote:
    found = await reader.docs(Note, "SELECT doc FROM views.notes WHERE team = %(team)s AND id = %(id)s", id=id)
    it = own_note(found[0] if found else None, id, reader.caller)
    texts = await reader.texts(it.parts.values(), None if full else PACKET_CUT, dated=True)
    # As in a packet: with it, any session that shares the holder's token could take a task over.
    session_ref = None if reader.caller.agent else it.session_ref
    parts = (texts.said(it.parts.get(name)) for name in PARTS)
    return WholeNote(it.id, it.version, it.project, it.task, session_ref, *parts)
