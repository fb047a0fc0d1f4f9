"""Asking people, and waiting for the answer."""

from datetime import datetime
from typing import Annotated

from msgspec import UNSET, Meta, UnsetType

from commands.action import Wait, command, query
from commands.fields import Command, Handle, Input, Line, Paged, ProjectKey, Prose, TaskKey, WaitSeconds, about, shaped
from commands.log.batch import Tx
from commands.talk.comments import READ_COMMENTS
from commands.talk.shared import AboutTask, Sent, addressed, speak_on
from commands.tasks.shared import leased_task, thread_of
from commands.wakes.raising import wake_asker
from domain.access import Access
from domain.mentions import mentions
from domain.people import Person
from domain.refusals import invalid
from domain.tasks.holding import require_open
from domain.tasks.state import project_of
from domain.threads import QuestionAnswered, QuestionAsked, task_of
from projections.reader import Reader, Reply
from projections.talk import questions as view

ASK = Access(scopes=("questions:ask",), role="member")

QuestionId = Annotated[
    str, shaped("^[A-Za-z][A-Za-z0-9_]{0,19}-[0-9]{1,9}-[Qq][0-9]{1,9}$", "a question id such as WEB-12-Q1", "upper")
]


class AboutQuestion(Input):
    question: QuestionId

    @property
    def task(self) -> str:
        """For the gate, which judges access by a call's task."""
        return task_of(self.question)


class AskHuman(AboutTask):
    question: Prose
    choices: Annotated[list[Line], Meta(max_length=10), about("Up to 10 short answers to pick from.")] | None = None
    mentions: Annotated[list[Handle], Meta(max_length=20), about("People to ask; default your owner.")] | None = None


class Pending(Reply):
    question: str
    task: str
    mentions: tuple[str, ...]
    next: str
    lease_until: datetime | UnsetType = UNSET


@command("ask_human", ASK, positional=("task", "question"))
def ask(tx: Tx, args: AskHuman) -> Pending:
    """Ask a person about a task. Returns a question id for wait_for_answer."""
    task, lease_until = speak_on(tx, args)
    require_open(task)
    thread, people = thread_of(tx, task), _whom(tx, task.project, args)
    id, text, choices = thread.next_question(), tx.text(args.question), tuple(map(tx.text, args.choices or ()))
    tx.emit(thread, QuestionAsked(id, text, people, tx.caller.requester.id, choices), task.project)
    next = "Call `wait_for_answer`. If it is still pending, checkpoint and stop: the answer wakes you."
    return Pending(id, task.id, people, next, lease_until)


def _whom(tx: Tx, project: str, args: AskHuman) -> tuple[str, ...]:
    named = list(dict.fromkeys(args.mentions or ()))
    for handle, person in zip(named, tx.get_all(Person, named), strict=True):
        if not (person and person.works_in(project)):
            raise invalid("mentions", f"names {handle}, who is not a person working in {project}", "See `people`.")
    in_text, _ = addressed(tx, project, mentions(args.question))
    return tuple(dict.fromkeys(named or (*in_text, tx.caller.person.id)))


class GiveAnswer(Command):
    question: QuestionId
    answer: Prose

    task = AboutQuestion.task


class Answered(Sent):
    question: str


@command("question_answer", Access(person_only=True, role="member"), positional=("question", "answer"))
def give_answer(tx: Tx, args: GiveAnswer) -> Answered:
    """Answer a question, which wakes the agent that asked it. The first answer wins."""
    task = leased_task(tx, task_of(args.question))
    thread = thread_of(tx, task)
    question = thread.open_question(args.question)
    tx.emit(thread, QuestionAnswered(question.id, tx.text(args.answer)), task.project)
    woke, not_woken = ([], {}) if task.closed else wake_asker(tx, task, question)
    return Answered(question.id, woke=woke, not_woken=not_woken)


class WaitForAnswer(AboutQuestion):
    wait_seconds: WaitSeconds = 0
    full: Annotated[bool, about("Do not cut it at 8000 characters.")] = False


@query(
    "wait_for_answer",
    Access(scopes=("questions:ask", "comments:read"), role="viewer"),
    positional=("question",),
    wait=Wait(lambda reply: None if not reply.pending else [task_of(reply.question)]),
)
async def wait_for_answer(reader: Reader, args: WaitForAnswer) -> view.Answer:
    """Get a question's answer, or pending: true."""
    return await view.answer(reader, args.question, full=args.full)


class ReadQuestions(Paged):
    project: ProjectKey | None = None
    task: TaskKey | None = None
    open: Annotated[bool, about("Only those with no answer, or only those with one.")] | None = None
    full: Annotated[bool, about("Do not cut text at 500 characters.")] = False


@query("questions", READ_COMMENTS, positional=("task",), rare=True)
async def questions(reader: Reader, args: ReadQuestions) -> view.Questions:
    """List questions with their answers, newest first."""
    project = project_of(args.task) if args.task else args.project
    return await view.questions(reader, project, args.task, args.open, args.page, full=args.full)
