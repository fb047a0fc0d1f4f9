"""The conversation views' rows."""

from collections.abc import Iterator
from datetime import datetime

from domain.chat import QUESTIONS, ChatPosted, Message, channel_place, participants
from domain.events import Change, Entry
from domain.tasks.state import project_of
from domain.text import Text
from domain.threads import CommentCreated, Question, QuestionAnswered, QuestionAsked, Thread
from projections.alerts import AlertRow, alert
from projections.tables import Row


class ThreadRow(Row):
    TABLE = "views.threads"
    KEY = ("task",)
    task: str
    doc: Thread


class MessageRow(Row):
    TABLE = "views.messages"
    project: str
    place: str
    position: int
    text: Text
    reply_to: int | None = None
    question: str | None = None
    approval: str | None = None


class ChannelRow(Row):
    TABLE = "views.channels"
    KEY = ("project", "reader", "place")
    ADDS = ("messages",)
    project: str
    reader: str
    place: str
    messages: int
    last_at: datetime


class QuestionRow(Row):
    TABLE = "views.questions"
    KEY = ("id",)
    id: str
    project: str
    task: str
    asker: str
    position: int
    open: bool
    doc: Question


def project_thread(change: Change, thread: Thread) -> Iterator[Row]:
    entry, project = change.entry, project_of(thread.id)
    yield ThreadRow(thread.id, thread)
    match event := entry.event:
        case CommentCreated():
            yield MessageRow(project, thread.id, entry.position, event.text)
            if not event.imported:
                yield from _mentioned(entry, thread.id, event)
        case QuestionAsked():
            place = channel_place(QUESTIONS)
            yield _question_row(thread, thread.open_questions[-1])
            yield MessageRow(project, place, entry.position, event.text, question=event.question)
            yield ChannelRow(project, "", place, 1, entry.at)
            yield from (alert(entry, who, event.question, "question", thread.id, event.text) for who in event.people)
        case QuestionAnswered():
            yield _question_row(thread, thread.answered[-1])
            yield from (AlertRow(who, event.question) for who in thread.answered[-1].asked.people)


def project_message(change: Change, message: Message) -> Iterator[Row]:
    entry = change.entry
    if isinstance(event := entry.event, ChatPosted) and entry.project:
        yield MessageRow(entry.project, event.place, entry.position, event.text, event.reply_to)
        for reader in participants(event.place) or [""]:
            yield ChannelRow(entry.project, reader, event.place, 1, entry.at)
        yield from _mentioned(entry, event.place, event)


def _question_row(thread: Thread, question: Question) -> QuestionRow:
    position, is_open = question.asked.text.position, question.answer is None
    return QuestionRow(question.id, project_of(thread.id), thread.id, question.by, position, is_open, question)


def _mentioned(entry: Entry, place: str, event: CommentCreated | ChatPosted) -> Iterator[Row]:
    """A person has one item for each place, and speaking there deals with it."""
    item = f"{entry.project}/{place}"
    for person in event.people:
        yield alert(entry, person, item, "message" if participants(place) else "mention", place, event.text)
    if entry.origin.kind == "person":
        yield AlertRow(entry.origin.actor, item)
