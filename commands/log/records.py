"""The log's rows, and the hash that chains them."""

from datetime import datetime
from functools import lru_cache
from hashlib import sha256

from msgspec import Raw, Struct

from projections.tables import Row


class Head(Struct, frozen=True):
    position: int
    hash: str
    at: datetime


class EventRow(Row):
    TABLE = "crewlog.events"
    position: int
    stream: str
    version: int
    type: str
    at: datetime
    actor: str
    actor_kind: str
    token_id: str | None
    on_behalf_of: str | None
    via: str
    project: str | None
    subject: str | None
    data: Raw
    hash: str = ""


class TextRow(Row):
    TABLE = "crewlog.texts"
    position: int
    index: int
    salt: str
    body: str


class MemoRow(Row):
    TABLE = "crewlog.memos"
    KEY = ("key",)
    key: str
    value: Raw
    expires_at: datetime
    texts: list[int] | None = None  # the positions whose text it was made from, for a redaction to find it


class SeenRow(Row):
    TABLE = "crewlog.last_seen"
    KEY = ("key",)
    key: str
    at: datetime


@lru_cache(maxsize=16)  # a batch's events share their time
def _stamp(at: datetime) -> str:
    return at.isoformat(timespec="microseconds")


def chain(previous: str, team: str, row: EventRow) -> str:
    """SHA-256 of the fields, a line each. None can hold a newline, so no two rows give the same bytes."""
    lines = (
        f"{previous}\n{team}\n{row.position}\n{row.stream}\n{row.version}\n{row.type}\n"
        f"{_stamp(row.at)}\n{row.actor}\n{row.actor_kind}\n{row.token_id or ''}\n"
        f"{row.on_behalf_of or ''}\n{row.via}\n{row.project or ''}\n{row.subject or ''}\n"
    )
    return sha256(lines.encode() + row.data).hexdigest()
