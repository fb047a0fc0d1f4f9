"""Streaming a team's log from the server into a file."""

from collections.abc import Callable, Iterable, Iterator
from typing import IO

import msgspec

from ops.client.calls import perform
from ops.client.failure import failure
from ops.client.jobs import paced
from ops.client.manifest import actions
from ops.client.proof.chain import REDACTED, Line, Words
from ops.client.proof.heads import Head

PAGE = 200
_TRIES = 3

Writer = Callable[[IO[bytes], Head, Iterable[Line]], None]


def signed_head() -> Head:
    return msgspec.convert(perform(actions()["audit_head"], {}).body, Head)


def export(file: IO[bytes], write: Writer, progress: Callable[[int, int], None]) -> Head:
    """Only a redaction changes what lies before a head, so with none meanwhile the pages are of one moment."""
    for _ in range(_TRIES):
        head = signed_head()
        file.seek(0)
        file.truncate()
        write(file, head, _lines(head, progress))
        if not perform(actions()["audit"], {"type": REDACTED, "after": head.position, "limit": 1}).body["events"]:
            return head
    raise failure("client.proof", "Texts kept being redacted during the export.", "Try again when that is over.")


def _lines(head: Head, progress: Callable[[int, int], None]) -> Iterator[Line]:
    cursor: str | None = "0"
    while cursor:
        progress(int(cursor), head.position)
        with paced():
            page = perform(actions()["audit_log"], {"upto": head.position, "limit": PAGE, "cursor": cursor}).body
        for event in page["events"]:
            texts = [Words(text["index"], text["salt"], text["text"]) for text in event["texts"]]
            yield Line(*(event[name] for name in Line.__struct_fields__[:-1]), texts)  # type: ignore[call-arg]
        cursor = page["cursor"]
