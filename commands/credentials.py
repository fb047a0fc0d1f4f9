"""What the gate keeps about tokens outside the log: which is which, how fast each calls, and its last use."""

import time
from dataclasses import dataclass, field
from datetime import datetime

from eventsourcing.application import LRUCache

from commands.log import sql
from commands.log.database import Database
from commands.log.records import SeenRow
from commands.writes import FLOOD_PAUSE
from domain.events import Via
from domain.refusals import Refusal
from domain.tokens import SECRET, secret_hash
from projections.tables import Rows
from projections.tokens import token_by_hash

_REMEMBERED = 50_000


@dataclass(slots=True)
class Known:
    """A token that exists. Whether it is still live is judged on every call, and never kept here."""

    team: str
    token_id: str
    allowance: float
    counted_at: float
    quiet_until: float = 0.0
    acts_as: dict[Via, str] = field(default_factory=dict)  # which never changes for a token


class Credentials:
    def __init__(self, db: Database, rate_limit: int) -> None:
        self._db = db
        self.rate_limit = rate_limit
        self._known: LRUCache[str, Known] = LRUCache(_REMEMBERED)
        self.just_seen: dict[tuple[str, str], datetime] = {}

    async def find(self, secret: str | None) -> Known:
        if not secret:
            raise Refusal("token.missing", "The call has no token.", "Send `Authorization: Bearer crew_…`.")
        if SECRET.fullmatch(secret):
            hash = secret_hash(secret)
            try:
                return self._known.get(hash)
            except KeyError:
                if known := await self._load(hash):
                    return known
        elif "CREWLOG_TOKEN" in secret:
            raise Refusal(
                "token.missing",
                "The client sent the name CREWLOG_TOKEN in place of its value, so that variable is not set.",
                "Export CREWLOG_TOKEN in the shell that starts the client, and start it again.",
            )
        raise Refusal(
            "token.unknown",
            "This server does not know that token or invitation.",
            "Check that all of it was copied, and that this is the server that made it.",
        )

    async def _load(self, hash: str) -> Known | None:
        found = await self._db.read(lambda conn: token_by_hash(conn, hash))
        if found is None:
            return None
        try:
            return self._known.get(hash)  # another call got there first, and they share one allowance
        except KeyError:
            known = Known(*found, self.rate_limit, time.monotonic())
            self._known.put(hash, known)
            return known

    def within_rate(self, known: Known) -> bool:
        if not self.rate_limit:
            return True
        now = time.monotonic()
        known.allowance = min(self.rate_limit, known.allowance + (now - known.counted_at) * self.rate_limit)
        known.counted_at = now
        if known.allowance < 1:
            return False
        known.allowance -= 1
        return True

    def flood_is_news(self, known: Known) -> bool:
        """True once a minute, so that a token that is held back costs the writer nothing."""
        if time.monotonic() < known.quiet_until:
            return False
        known.quiet_until = time.monotonic() + FLOOD_PAUSE.total_seconds()
        return True

    def used(self, known: Known) -> None:
        self.just_seen[known.team, known.token_id] = self._db.clock.now()

    async def save_seen(self) -> None:
        saving = sorted(self.just_seen.items())  # one order everywhere, so that processes cannot deadlock
        teams: dict[str, Rows] = {}
        for (team, key), at in saving:
            teams.setdefault(team, Rows()).add([SeenRow(key, at)])
        for team, rows in teams.items():
            async with self._db.writing() as conn:
                await sql.write(conn, team, rows)
        for seen, at in saving:
            if self.just_seen.get(seen) == at:
                del self.just_seen[seen]
