"""What goes on around a task. It has a stream of its own, so that none of it changes the task's version."""

from datetime import datetime
from typing import Self

from msgspec import Struct
from msgspec.structs import replace

from domain.events import Entry, Event, State, Unfoldable
from domain.planning.plans import Item, PlanSaved, Progress, SubtasksChanged, TaskArchived, progress_of
from domain.refusals import Refusal
from domain.tasks.state import Task
from domain.text import Text

RECENT = 3
MOST_OPEN_QUESTIONS = 10


class CommentCreated(Event, frozen=True):
    TOPIC = "comment.created"
    text: Text
    people: tuple[str, ...] = ()  # who it mentions
    agents: tuple[str, ...] = ()
    imported: bool = False


class StatusSet(Event, frozen=True):
    TOPIC = "status.set"
    status: Text
    attempt_number: int


class LeaseRenewed(Event, frozen=True):
    """It holds until the task's next event, which sets a lease of its own or ends the attempt."""

    TOPIC = "lease.renewed"
    lease_until: datetime
    task_version: int


class QuestionAsked(Event, frozen=True):
    TOPIC = "question.asked"
    question: str
    text: Text
    people: tuple[str, ...]
    requester: str  # the person whom the asker was working for
    choices: tuple[Text, ...] = ()


class QuestionAnswered(Event, frozen=True):
    TOPIC = "question.answered"
    question: str
    answer: Text


class Question(Struct, frozen=True, omit_defaults=True):
    asked: QuestionAsked
    by: str
    answer: Text | None = None

    @property
    def id(self) -> str:
        return self.asked.question


def task_of(question: str) -> str:
    return question.rpartition("-Q")[0]


class Thread(State, frozen=True):
    KIND = "thread"
    comments: tuple[Text, ...] = ()  # the most recent
    comment_count: int = 0
    imported: int = 0  # how many of them
    status: StatusSet | None = None
    renewal: LeaseRenewed | None = None
    open_questions: tuple[Question, ...] = ()
    answered: tuple[Question, ...] = ()  # the most recent
    question_count: int = 0
    plan: Text | None = None
    checklist: tuple[Item, ...] = ()
    ticked: Progress | None = None  # of the checklist, for the board
    subtasks: Progress | None = None
    archived: bool = False

    @classmethod
    def blank(cls, id: str) -> Self:
        return cls(id=id)

    @classmethod
    def begin(cls, entry: Entry) -> Self:
        return cls.blank(entry.id).evolve(entry)

    def evolve(self, entry: Entry) -> Self:
        match event := entry.event:
            case CommentCreated():
                comments = (*self.comments, event.text)[-RECENT:]
                imported = self.imported + event.imported
                return replace(self, comments=comments, comment_count=self.comment_count + 1, imported=imported)
            case StatusSet():
                return replace(self, status=event)
            case LeaseRenewed():
                return replace(self, renewal=event)
            case QuestionAsked():
                still_open = (*self.open_questions, Question(event, entry.origin.actor))
                return replace(self, open_questions=still_open, question_count=self.question_count + 1)
            case QuestionAnswered():
                answered = replace(self.open_question(event.question), answer=event.answer)
                still_open = tuple(each for each in self.open_questions if each.id != event.question)
                return replace(self, open_questions=still_open, answered=(*self.answered, answered)[-RECENT:])
            case PlanSaved():
                plan, items = None if event.plan_cleared else event.plan or self.plan, event.applied_to(self.checklist)
                return replace(self, plan=plan, checklist=items, ticked=progress_of(items))
            case SubtasksChanged():
                return replace(self, subtasks=Progress(event.done, event.total))
            case TaskArchived():
                return replace(self, archived=event.archived)
        raise Unfoldable(entry)

    def leased(self, task: Task) -> Task:
        """The task with its lease as renewed here. Rules about leases judge this one."""
        if task.hold and self.renewal and self.renewal.task_version == task.version:
            return replace(task, hold=replace(task.hold, lease_until=self.renewal.lease_until))
        return task

    def status_of(self, task: Task) -> Text | None:
        current = task.hold and self.status and self.status.attempt_number == task.attempts[-1].number
        return self.status.status if self.status and current else None

    def next_question(self) -> str:
        if len(self.open_questions) >= MOST_OPEN_QUESTIONS:
            raise Refusal(
                "question.limit",
                f"{self.id} already has {MOST_OPEN_QUESTIONS} open questions.",
                "Wait for an answer before asking more.",
            )
        return f"{self.id}-Q{self.question_count + 1}"

    def open_question(self, id: str) -> Question:
        for question in self.open_questions:
            if question.id == id:
                return question
        if 0 < int(id.rpartition("-Q")[2]) <= self.question_count:
            raise Refusal("question.answered", f"{id} has been answered.", "Add to the answer with a comment.")
        raise question_not_found(id)


def question_not_found(id: str) -> Refusal:
    return Refusal("question.not_found", f"There is no question {id}.", "List them with `questions`.")
