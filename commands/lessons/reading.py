"""Reading lessons, by asking or with a claim."""

from typing import Annotated, Literal

from commands.action import query
from commands.admission import only_project
from commands.fields import Input, Paged, ProjectKey, Title, about
from commands.lessons.shared import READ_LESSONS, Full, LearningId
from commands.log.batch import Tx
from commands.log.facts import Missing
from domain.lessons.learnings import Learning
from domain.lessons.playbooks import Playbook
from domain.tasks.state import Task
from projections.lessons import lists, ranking
from projections.lessons.rows import ANY_PUBLISHED
from projections.people import REVIEWERS
from projections.reader import Reader
from projections.tasks.packet import Packet
from projections.text import Texts


class FindLessons(Input):
    project: ProjectKey | None = None
    query: Annotated[Title, about("Words for the work at hand. Without any, the newest.")] | None = None


@query("lessons", READ_LESSONS, positional=("query",), rare=True)
async def lessons(reader: Reader, args: FindLessons) -> ranking.Lessons:
    """Find the three lessons and three playbooks that best match: published lessons first, then your own drafts."""
    [project] = await reader.projects(args.project or only_project(reader.caller, READ_LESSONS))
    return await ranking.lessons(reader, project, args.query)


class ListLearnings(Paged):
    project: ProjectKey | None = None
    state: Literal["published", "draft"] | None = None


@query("learnings", READ_LESSONS, positional=("project",), rare=True)
async def learnings(reader: Reader, args: ListLearnings) -> lists.Learnings:
    """List published lessons and your own drafts, newest first, with those whose task has since changed."""
    return await lists.learnings(reader, args.project, args.state, args.page)


class GetLearning(Input):
    learning: LearningId
    full: Full = False


@query("learning_get", READ_LESSONS, positional=("learning",), rare=True)
async def get(reader: Reader, args: GetLearning) -> lists.WholeLesson:
    """Read one lesson, with every step of its playbook."""
    return await lists.learning(reader, args.learning, full=args.full)


def any_to_carry(tx: Tx, project: str) -> bool:
    """Asked along with the reviewers, whom every claim needs, so that it takes no round trip of its own."""
    try:
        published = tx.ask(ANY_PUBLISHED, project)
    except Missing as missing:
        raise Missing([*missing.needs, (REVIEWERS, (project,))]) from None
    just_now = any(each.copy and each.project == project for each in tx.changed(Learning).values())
    return (published or just_now) and "lessons:read" in tx.caller.scopes


def carry(tx: Tx, packet: Packet, task: Task, texts: Texts) -> None:
    tx.settle(Learning, Playbook)
    lookup, args = ranking.for_task(task, texts)
    best, brevity = tx.ask(lookup, *args), ranking.IN_A_PACKET
    packet.lessons, packet.playbooks = best.cards(tx.texts(best.texts(brevity), brevity.cut), brevity)
