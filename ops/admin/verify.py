"""Checking a database's log, in whatever snapshot its connection has."""

import sys
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from ops.client.jobs import Progress, progress
from ops.client.proof import chain
from ops.client.proof.chain import Broken, Line, Mark, Words
from ops.server.direct import Session
from projections.proof import RAW_COLUMNS

_READER_WAITS = 0.00002  # at most, for the interpreter; by default it would wait 5 ms for each read of its socket
_CHUNK = 1000
_CHUNK_BYTES = 16_000_000  # of text

_RANGE = "WHERE team = %(team)s AND position > %(after)s AND position <= %(upto)s"
_EVENTS = f"SELECT {RAW_COLUMNS} FROM crewlog.events {_RANGE} ORDER BY position"
_TEXTS = f"SELECT position, index, salt, body FROM crewlog.texts {_RANGE} ORDER BY position, index"
_TEXT_BYTES = f"SELECT coalesce(sum(octet_length(body)), 0) FROM crewlog.texts {_RANGE}"
_NEXT = """SELECT least((SELECT min(position) FROM crewlog.events WHERE team = %(team)s AND position > %(after)s),
                        (SELECT min(position) FROM crewlog.texts WHERE team = %(team)s AND position > %(after)s))"""
# Not from the heads alone, so that a team whose head row was deleted is still found.
_TEAMS = """
    WITH RECURSIVE found (team) AS (
        SELECT min(team) FROM crewlog.events
        UNION ALL
        SELECT (SELECT min(team) FROM crewlog.events WHERE team > found.team) FROM found WHERE team IS NOT NULL)
    SELECT team FROM found WHERE team IS NOT NULL UNION SELECT team FROM crewlog.heads WHERE position <> 0 ORDER BY 1"""
_HEAD = """SELECT position, hash, at = (SELECT at FROM crewlog.events e WHERE e.team = h.team
                                        AND e.position = h.position)
           FROM crewlog.heads h WHERE team = %s"""


def teams_in(conn: Session) -> list[str]:
    return [team for (team,) in conn.execute(_TEAMS)]


def verify_log(conn: Session, team: str, saved: Sequence[Mark] = ()) -> int:
    """Returns the head's position, or raises `Broken`."""
    position, hash, on_time = conn.execute(_HEAD, (team,)).fetchone() or (0, chain.START, True)
    strays: list[int] = []
    sys.setswitchinterval(_READER_WAITS)
    with progress(f"Verifying {team}") as step, ThreadPoolExecutor(1) as reader:
        lines = _lines(conn, team, reader, strays, position, step)
        chain.verify(team, lines, Mark(position, hash, "the team's head row"), saved)
    if strays:
        raise Broken(strays[0], "There is a text at this position and no event, so one was added or deleted.")
    if on_time is False:
        raise Broken(position, "Its time is not that of the team's head row, so that row was edited.")
    return int(position)


def damage_in(conn: Session) -> list[str]:
    found = []
    for team in teams_in(conn):
        try:
            verify_log(conn, team)
        except Broken as broken:
            found.append(f"{team}: {broken}")
    return found


def _lines(
    conn: Session, team: str, reader: ThreadPoolExecutor, strays: list[int], total: int, step: Progress
) -> Iterator[Line]:
    """Postgres finds each chunk while the one before is hashed. `strays` gets positions with texts and no event."""
    coming = reader.submit(_chunk, conn, team, -(2**63))
    while found := coming.result():
        upto, events, texts = found
        coming = reader.submit(_chunk, conn, team, upto)
        words: dict[int, list[Words]] = {}
        for position, index, salt, body in texts.fetchall():
            words.setdefault(position, []).append(Words(index, salt, body))
        for row in events.fetchall():
            yield Line(*row, words.pop(row[0], ()))  # type: ignore[call-arg]
        strays += sorted(words)[:1]
        step(upto, total)


def _chunk(conn: Session, team: str, after: int) -> tuple[int, Any, Any] | None:
    span: dict[str, Any] = {"team": team, "after": after}
    [(first,)] = conn.execute(_NEXT, span)
    if first is None:
        return None
    span["upto"] = min(first + _CHUNK - 1, 2**63 - 1)
    while span["upto"] > first and conn.execute(_TEXT_BYTES, span).fetchall()[0][0] > _CHUNK_BYTES:
        span["upto"] = (first + span["upto"]) // 2
    return span["upto"], conn.execute(_EVENTS, span, binary=True), conn.execute(_TEXTS, span, binary=True)
