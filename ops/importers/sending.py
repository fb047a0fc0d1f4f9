"""Carrying a plan out, a request at a time. The server skips what it has, so any request may be repeated."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from ops.client import settings
from ops.client.connection import Connection
from ops.client.jobs import Progress, paced
from ops.client.manifest import Json, actions
from ops.importers.fitting import ROOM, most, size
from ops.importers.plan import Plan
from ops.importers.records import Record

_LIMITS = actions()["task_import"]["schema"]["properties"]
_WEIGHT = 1000  # of events and edges in a request, so that the team's other writes do not wait long


@dataclass
class Destination:
    project: str
    created: set[str] = field(default_factory=set)

    def find(self, sources: list[str]) -> dict[str, Json]:
        step = _LIMITS["find"]["maxItems"]
        pages = [self._call(find=sources[at : at + step]) for at in range(0, len(sources) or 1, step)]
        return {each["source"]: each for page in pages for each in page["found"]}

    def send(self, plan: Plan, progress: Progress) -> None:
        items = [item for record in plan.tasks for item in _items(record, plan.known.get(record.source))]
        done = 0
        for batch in _batches(items):
            progress(done, len(items))
            self.created.update(each["source"] for each in self._call(items=batch)["created"])
            done += len(batch)

    def _call(self, **args: object) -> Json:
        server = Connection(settings.address(), settings.token())
        with paced():
            return server.send(actions()["task_import"], {"project": self.project, **args}).body


def _items(record: Record, known: Json | None) -> Iterator[Json]:
    """The task, and then whatever comments do not fit beside it."""
    name, comments = {"source": record.source, "title": record.title}, record.comments
    if known:  # the rest of an interrupted import, and nothing that was said at the source since
        comments = comments[: known["comment_count"]]
    item = name | ({} if known else _task(record))
    at = known["comments"] if known else 0
    while not known or at < len(comments):
        room, taken = ROOM - size(item), []
        for text in comments[at : at + most("comments")]:
            if (room := room - size(text) - 1) < 0:
                break
            taken.append(text)
        yield item | ({"comments": taken, "first_comment": at} if taken else {})
        item, at = name, at + len(taken)
        if at == len(comments):
            return


def _task(record: Record) -> Json:
    fields = {
        "description": record.description,
        "criteria": record.criteria,
        "state": record.state,
        "labels": record.labels,
        "milestone": record.milestone,
        "due": record.due and record.due.isoformat(),
        "parent": record.parent,
        "dependencies": record.blocked_by,
        "blocks": record.blocks,
        "comment_count": len(record.comments),
    }
    return {"priority": record.priority} | {name: value for name, value in fields.items() if value}


def _batches(items: Iterable[Json]) -> Iterator[list[Json]]:
    batch: list[Json] = []
    used = weight = 0
    for item in items:
        needs = size(item) + 1
        if batch and (used + needs > ROOM or weight >= _WEIGHT or len(batch) == _LIMITS["items"]["maxItems"]):
            yield batch
            batch, used, weight = [], 0, 0
        batch.append(item)
        used += needs
        weight += 1 + sum(len(item.get(name, ())) for name in ("comments", "dependencies", "labels", "blocks"))
    if batch:
        yield batch
