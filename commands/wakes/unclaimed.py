"""A run that ends well without taking up its task leaves it reserved, with nothing to wake the agent again."""

from commands.abilities.cards import open_cards
from commands.log.batch import Tx
from commands.tasks.shared import leased_task, thread_of, waiting_on
from commands.wakes.raising import alarm
from domain.alerts import AlarmRaised
from domain.tasks.state import Task
from domain.wakes import Wake
from projections.wakes import QUEUED_FOR


def tell_if_unclaimed(tx: Tx, wake: Wake) -> None:
    if wake.task is None or not _is_for_work(wake):
        return
    task, agent = leased_task(tx, wake.task), wake.raised.agent
    free = task.hold is None or task.stale(tx.now)
    if task.assignee == agent and free and not task.closed and not _will_run_again(tx, task, agent):
        event = AlarmRaised("unclaimed", wake.raised.requester, agent, task.id)
        alarm(tx, f"unclaimed/{wake.id}", event, task.project)


def _is_for_work(wake: Wake) -> bool:
    return wake.raised.kind != "comment_mention"


def _will_run_again(tx: Tx, task: Task, agent: str) -> bool:
    if waiting_on(tx, task) or any(question.by == agent for question in thread_of(tx, task).open_questions):
        return True
    wakes = tx.known_all(Wake, [*tx.ask(QUEUED_FOR, task.project, task.id), *tx.changed(Wake)])
    ours = [each for each in wakes if (each.subject, each.task) == (agent, task.id)]
    queued = any(each.stage != "finished" and _is_for_work(each) for each in ours)
    return queued or any(card.request.place == task.id for card in open_cards(tx, agent))
