"""Questions, and their answers."""

from collections.abc import Iterator
from datetime import datetime

from msgspec import UNSET, Struct

from domain.text import Text
from domain.threads import Question, question_not_found, task_of
from projections.reader import Page, Reader, View
from projections.text import LIST_CUT, PACKET_CUT, Said, Texts


class Asked(Struct):
    question: str
    task: str
    text: Said
    choices: list[Said]
    mentions: tuple[str, ...]
    answer: Said | None


def texts_of(question: Question | None) -> Iterator[Text | None]:
    if question:
        yield from (question.asked.text, *question.asked.choices, question.answer)


def asked(question: Question, texts: Texts) -> Asked:
    event, brief = question.asked, texts.within(LIST_CUT)
    choices = [texts.said(choice) for choice in event.choices]
    return Asked(
        question.id, task_of(question.id), brief.said(event.text), choices, event.people, texts.said(question.answer)
    )


class Questions(View):
    questions: list[Asked]
    cursor: str | None


async def questions(
    reader: Reader, project: str | None, task: str | None, is_open: bool | None, page: Page, *, full: bool
) -> Questions:
    found = await reader.docs(
        Question,
        f"""SELECT q.* FROM unnest(%(projects)s::text[]) AS p (project),
                            unnest(%(opens)s::bool[]) AS o (open), LATERAL (
                SELECT position, doc FROM views.questions
                WHERE team = %(team)s AND project = p.project AND open = o.open AND position < %(before)s
                  {"AND task = %(task)s" if task else ""}
                ORDER BY position DESC LIMIT %(fetch)s) q
            ORDER BY position DESC LIMIT %(fetch)s""",
        projects=await reader.projects(project),
        opens=[True, False] if is_open is None else [is_open],
        task=task,
        before=page.before,
        fetch=page.fetch,
    )
    texts = await reader.texts((t for each in found for t in texts_of(each)), None if full else LIST_CUT, dated=True)
    return Questions(*page.of([asked(each, texts) for each in found], [each.asked.text.position for each in found]))


class Answer(View):
    question: str
    pending: bool
    answer: Said | None = None
    author: str | None = None
    at: datetime | None = None


async def answer(reader: Reader, id: str, *, full: bool) -> Answer:
    sql = "SELECT doc FROM views.questions WHERE team = %(team)s AND id = %(id)s"
    found = await reader.docs(Question, sql, id=id)
    # The scope to ask reaches the answers to one's own questions, and no more.
    if not found or (found[0].by != reader.caller.handle and "comments:read" not in reader.caller.scopes):
        raise question_not_found(id)
    if (text := found[0].answer) is None:
        return Answer(id, True)
    said = (await reader.texts([text], None if full else PACKET_CUT, dated=True)).said(text)
    return Answer(id, False, said, said.by, None if said.at is UNSET else said.at)
