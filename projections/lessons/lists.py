"""Listing lessons and playbooks, and reading one in full."""

from msgspec import Struct
from msgspec.structs import asdict

from domain.lessons.learnings import Learning, Standing, readable
from domain.lessons.playbooks import playbook_of
from domain.lessons.privacy import confined_to, keeper
from projections.lessons.cards import ADOPTED, Adopted, LessonCard, PlaybookCard, lesson_card, playbook_card, texts_of
from projections.lessons.ranking import IN_A_LIST
from projections.lessons.rows import IN_FORCE, PUBLISHED
from projections.reader import Page, Reader, View
from projections.text import PACKET_CUT, Said


def _newest(doc: str) -> str:
    return f"""SELECT position, {doc} AS doc
               FROM unnest(%(projects)s::text[]) AS p (key), unnest(%(shelves)s::text[]) AS s (name), LATERAL (
                   SELECT * FROM views.lessons
                   WHERE team = %(team)s AND project = p.key AND shelf = s.name AND position < %(before)s
                     AND (shelf = '{PUBLISHED}' OR %(token)s IN ('', written_with))
                   ORDER BY position DESC LIMIT %(fetch)s) l
               ORDER BY position DESC LIMIT %(fetch)s"""


class _Lesson(Struct):
    position: int
    doc: Learning


class _Playbook(Struct):
    position: int
    doc: Adopted


class Learnings(View):
    lessons: list[LessonCard]
    cursor: str | None


async def learnings(reader: Reader, project: str | None, state: Standing | None, page: Page) -> Learnings:
    shelves = {"published": PUBLISHED, "draft": keeper(reader.caller.person).key}
    found = await reader.rows(
        _Lesson,
        _newest("doc"),
        projects=await reader.projects(project),
        shelves=[shelves[state]] if state else list(shelves.values()),
        token=confined_to(reader.caller) or "",
        before=page.before,
        fetch=page.fetch,
    )
    texts = await reader.texts(texts_of((row.doc for row in found), (), 0), IN_A_LIST.cut)
    return Learnings(*page.of([lesson_card(row.doc, texts) for row in found], [row.position for row in found]))


class Playbooks(View):
    playbooks: list[PlaybookCard]
    cursor: str | None


async def playbooks(reader: Reader, project: str | None, page: Page) -> Playbooks:
    where = {"projects": await reader.projects(project), "shelves": [IN_FORCE], "token": "", "before": page.before}
    found = await reader.rows(_Playbook, _newest(ADOPTED), prepare=None, fetch=page.fetch, **where)
    texts = await reader.texts(texts_of((), (row.doc for row in found), IN_A_LIST.steps), IN_A_LIST.cut)
    cards = [playbook_card(row.doc, texts, IN_A_LIST.steps) for row in found]
    return Playbooks(*page.of(cards, [row.position for row in found]))


class WholeLesson(View):
    learning: str
    version: int
    state: Standing
    current: bool
    author: str
    task: str
    task_version: int
    revision: str | None
    lesson: Said
    applies_when: Said
    limitations: Said
    yours: bool
    playbook: PlaybookCard | None


async def learning(reader: Reader, id: str, *, full: bool) -> WholeLesson:
    one = "FROM views.lessons l WHERE team = %(team)s AND id = %(id)s"
    found = await reader.docs(Learning, f"SELECT doc {one}", id=id)
    it = readable(found[0] if found else None, id, reader.caller)
    made = await reader.docs(Adopted, f"SELECT {ADOPTED} AS doc {one} AND shelf = '{IN_FORCE}'", id=playbook_of(id))
    texts = await reader.texts(texts_of([it], made, None), None if full else PACKET_CUT, dated=True)
    playbook = playbook_card(made[0], texts, None) if made else None
    return WholeLesson(**asdict(lesson_card(it, texts)), yours=it.kept_by(reader.caller), playbook=playbook)
