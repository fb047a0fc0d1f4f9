"""Streaming a project's tasks from the server."""

from collections.abc import Iterator
from itertools import groupby
from operator import itemgetter
from typing import Any

from ops.client.calls import perform
from ops.client.failure import failure
from ops.client.jobs import Progress, paced
from ops.client.manifest import Json, actions
from ops.client.show.values import is_said
from ops.importers.formats import MARK

PAGE = 200


def tasks(project: str, progress: Progress) -> Iterator[Json]:
    """A task whose comments run over a page comes again on the next."""
    for key, parts in groupby(_parts(project, progress), itemgetter("task")):
        first, *rest = parts
        comments = [_comment(each) for part in (first, *rest) for each in part["comments"]]
        yield {name: _plain(value) for name, value in first.items()} | {MARK: key, "comments": comments}


def _parts(project: str, progress: Progress) -> Iterator[Json]:
    cursor: str | None = "1.0"
    while cursor:
        with paced():
            page = perform(actions()["task_export"], {"project": project, "limit": PAGE, "cursor": cursor}).body
        if not page["with_comments"]:
            raise failure("access.scope", "This token may not read comments.", "Use one with the scope comments:read.")
        progress(int(cursor.partition(".")[0]), page["count"])
        yield from page["tasks"]
        cursor = page["cursor"]


def _plain(value: Any) -> Any:
    if isinstance(value, list):
        return list(map(_plain, value))
    return ("(erased)" if value.get("erased") else value["text"]) if is_said(value) else value


def _comment(comment: Json) -> Json:
    """One that was imported has its author and time in its text already."""
    said = comment["text"]
    return ({} if comment["imported"] else {"author": said["by"], "at": said["at"]}) | {"text": _plain(said)}
