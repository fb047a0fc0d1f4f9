"""How work flows: what is finished, where time goes, and what is refused. Days are UTC."""

from collections.abc import Iterator
from datetime import date, timedelta
from typing import Literal

from msgspec import Struct

from domain.events import Change
from domain.refusals import CallRefused, Refused
from domain.tasks.events import ChangesRequested, TaskApproved
from domain.tasks.state import HELD, Stage, Task
from projections.reader import Reader, View
from projections.tables import Row

Measure = Literal["outcome", "stage", "review", "reviewed", "accepted", "refusal"]

WAITS = {
    "10 minutes": timedelta(minutes=10),
    "1 hour": timedelta(hours=1),
    "4 hours": timedelta(hours=4),
    "1 day": timedelta(days=1),
    "longer": timedelta.max,
}
MOST_AGENTS = 25
_MICROSECOND = timedelta(microseconds=1)


class FlowRow(Row):
    TABLE = "views.flow"
    KEY = ("project", "day", "measure", "label")
    ADDS = ("count", "micros")
    project: str
    day: date
    measure: Measure
    label: str
    count: int = 1
    micros: int = 0


def project_task(change: Change, task: Task) -> Iterator[Row]:
    entry, before, key, day = change.entry, change.before, task.project, change.entry.at.date()
    if not isinstance(before, Task):
        yield FlowRow(key, day, "outcome", "imported" if task.source else "created")
        return
    if before.stage == task.stage or task.imported:
        return
    spent = entry.at - before.since
    yield FlowRow(key, day, "stage", before.stage, 1, spent // _MICROSECOND)
    if task.closed:
        yield FlowRow(key, day, "outcome", task.stage)
    if isinstance(entry.event, TaskApproved | ChangesRequested) and before.hold:
        within = next(label for label, longest in WAITS.items() if spent <= longest)
        yield FlowRow(key, day, "review", within, 1, spent // _MICROSECOND)
        if before.note is None:  # nobody has sent it back before
            yield FlowRow(key, day, "reviewed", before.hold.by)
            if task.closed:
                yield FlowRow(key, day, "accepted", before.hold.by)


def project_refusal(change: Change, refused: Refused) -> Iterator[Row]:
    entry = change.entry
    if isinstance(entry.event, CallRefused) and entry.project:
        yield FlowRow(entry.project, entry.at.date(), "refusal", entry.event.rule)


class Day(Struct):
    day: date
    created: int
    done: int
    cancelled: int


class TimeInState(Struct):
    state: Stage
    stays: int
    mean_seconds: float | None


class ReviewWait(Struct):
    reviews: int
    mean_seconds: float | None
    within: dict[str, int]


class FirstPass(Struct):
    agent: str
    reviewed: int
    accepted: int
    rate: float


class RuleCount(Struct):
    rule: str
    count: int


class Flow(View):
    since: date
    until: date
    days: list[Day]
    time_in_state: list[TimeInState]
    review_wait: ReviewWait
    first_pass: list[FirstPass]
    refusals: list[RuleCount]


class _Sum(Struct):
    measure: Measure
    label: str
    day: date | None
    count: int
    micros: int


def _mean(sums: list[_Sum]) -> float | None:
    count = sum(each.count for each in sums)
    return round(sum(each.micros for each in sums) / count / 1e6, 3) if count else None


async def flow(reader: Reader, project: str | None, first: date, last: date) -> Flow:
    sums = await reader.rows(
        _Sum,
        """SELECT measure, label, CASE measure WHEN 'outcome' THEN day END AS day,
                  sum(count) AS count, sum(micros) AS micros
           FROM views.flow
           WHERE team = %(team)s AND project = ANY(%(projects)s) AND day BETWEEN %(first)s AND %(last)s
           GROUP BY 1, 2, 3 ORDER BY 4 DESC, 2""",
        projects=await reader.projects(project),
        first=first,
        last=last,
    )

    def of(measure: Measure, label: str | None = None) -> list[_Sum]:
        return [each for each in sums if each.measure == measure and label in (None, each.label)]

    def count(measure: Measure, label: str | None = None) -> int:
        return sum(each.count for each in of(measure, label))

    outcomes = {(each.day, each.label): each.count for each in of("outcome")}
    days = [first + timedelta(days=n) for n in range((last - first).days + 1)]
    reviewed = [(each.label, each.count, count("accepted", each.label)) for each in of("reviewed")[:MOST_AGENTS]]
    open_stages: tuple[Stage, ...] = ("ready", *HELD)
    return Flow(
        first,
        last,
        [Day(day, *(outcomes.get((day, label), 0) for label in ("created", "done", "cancelled"))) for day in days],
        [TimeInState(stage, count("stage", stage), _mean(of("stage", stage))) for stage in open_stages],
        ReviewWait(count("review"), _mean(of("review")), {label: count("review", label) for label in WAITS}),
        [FirstPass(agent, total, accepted, round(accepted / total, 3)) for agent, total, accepted in reviewed],
        [RuleCount(each.label, each.count) for each in of("refusal")],
    )
