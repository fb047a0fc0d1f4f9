"""Running a call that the gate has identified: a command in its team's writer, a query on one snapshot."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from datetime import datetime
from functools import partial
from typing import TypeVar

from commands import writes
from commands.abilities.gating import own_level
from commands.admission import Call, admit, authenticate
from commands.keyring import Keyring
from commands.log.batch import Tx
from commands.log.database import Database, Unavailable
from commands.log.writer import Writers
from commands.outside.effects import Effects
from commands.outside.vault import Vault
from domain.events import Origin
from domain.refusals import Refusal
from projections.lookups import Connection
from projections.reader import Reader, Reply, View
from projections.text import NOTICE
from projections.tokens import read_caller

T = TypeVar("T")


@dataclass(frozen=True)
class Dispatcher:
    db: Database
    writers: Writers
    effects: Effects
    keyring: Keyring
    vault: Vault
    just_seen: dict[tuple[str, str], datetime]

    def run(self, call: Call) -> Awaitable[Reply]:
        if call.action and call.action.kind == "command":
            return self._write(call)
        return self._query(call)

    async def _query(self, call: Call) -> Reply:
        try:
            return await self.read(call, lambda reader: answer(reader, call))
        except _BehindCard:
            card = await self.writers.submit(call.team, lambda tx: writes.clear(tx, call))
        if isinstance(card, Refusal):
            raise card
        call.cleared = True
        return card or await self._query(call)

    async def _write(self, call: Call) -> Reply:
        def decide(tx: Tx) -> tuple[Reply | Refusal, Tx, int]:
            tx.vault = self.vault
            return writes.decide(tx, call), tx, tx.position

        needs = writes.needs(call, handle) if (handle := call.acts_as.get(call.via)) else ()
        outcome, tx, call.position = await self.writers.submit(call.team, decide, needs)
        if tx.job:
            outcome = await self.effects.run(tx, tx.job)
        if isinstance(outcome, Refusal):
            raise outcome
        for key in tx.seen:
            self.just_seen[call.team, key] = tx.now
        for team, operation in tx.elsewhere:
            await self.writers.submit(team, partial(_on_behalf, tx.origin, operation))
        return outcome

    async def read(self, call: Call, work: Callable[[Reader], Awaitable[T]]) -> T:
        async def in_snapshot(conn: Connection) -> T:
            await conn.execute("BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY")
            try:
                caller, position, at = await read_caller(conn, call.team, call.token_id, call.via)
                now = max(self.db.clock.now(), at)
                authenticate(caller, call.action, now)
                seen, keys = self.just_seen, (self.keyring.derive, self.vault.key_id)
                return await work(Reader(conn, call.team, caller, position, now, seen, *keys))
            finally:
                if not conn.broken:
                    await conn.execute("COMMIT")  # not ROLLBACK, after which psycopg prepares everything again

        try:
            return await self.db.read(in_snapshot)
        except (Unavailable, _BehindCard):
            raise
        except Refusal as refusal:
            await self.record(call, refusal)  # by now the read's connection is back in its pool
            raise

    async def record(self, call: Call, refusal: Refusal) -> None:
        def record(tx: Tx) -> None:
            tx.identify(call.token_id, call.via)
            writes.refuse(tx, call, refusal)

        await self.writers.submit(call.team, record)


class _BehindCard(Refusal):
    """A query that needs a card, which only the writer can make. A page, which reads many at once, is refused."""


async def answer(reader: Reader, call: Call) -> Reply:
    action, args = admit(reader.caller, call)
    if (
        (agent := reader.caller.agent)
        and agent.abilities
        and not call.cleared
        and own_level(reader.caller, action) != "alone"
    ):
        raise _BehindCard("access.capability", f"{agent.id} must ask before {action.name}.", "Call it by itself.")
    view: View = await action.handler(reader, args)
    call.position = reader.position
    view.position = view.position or reader.position  # a reply about the past has its own
    if reader.has_text:
        view.notice = NOTICE
    return view


def _on_behalf(origin: Origin, operation: Callable[[Tx], object], tx: Tx) -> None:
    tx.origin = origin
    operation(tx)
