"""The one gate. Every call, from every interface, is identified, checked and recorded here."""

import asyncio
import contextlib
import time
import traceback
from collections.abc import AsyncGenerator, AsyncIterator, Awaitable, Callable, Mapping
from functools import partial
from typing import Any, TypeVar

import structlog

from commands import feed, writes
from commands.action import Action
from commands.admission import Call, prepare
from commands.catalog import CATALOG, REACTIONS, WITH_TOKEN, offered_actions
from commands.chores import do_chores
from commands.connectors.tools import USER
from commands.credentials import Credentials, Known
from commands.dispatch import Dispatcher, answer
from commands.keyring import Keyring
from commands.log.batch import Tx
from commands.log.database import Clock, Database, Unavailable
from commands.log.follower import Follower
from commands.log.writer import Writers
from commands.outside.effects import Effects
from commands.outside.network import Network
from commands.outside.vault import Vault
from commands.waits import Gone, patiently
from domain.access import Caller, allows
from domain.events import Via
from domain.refusals import Refusal
from projections.abilities.connectors import Offered, offered
from projections.changes import Notice
from projections.reader import Reader, Reply

T = TypeVar("T")

Ask = Callable[..., Awaitable[Any]]  # a query's name and arguments, to its reply

RATE_LIMIT = 200


class Gate:
    def __init__(
        self,
        url: str,
        rate_limit: int = RATE_LIMIT,
        clock: Clock | None = None,
        keyring: Keyring | None = None,
        network: Network | None = None,
        public_url: str = "",
    ) -> None:
        self.keyring = keyring or Keyring()
        self.db = Database(url, clock)
        self.writers = Writers(self.db, REACTIONS)
        self.vault = Vault(self.keyring)
        self.effects = Effects(self.writers, network or Network(), public_url)
        self.follower = Follower(self.db)
        self.writers.on_commit.append(self.follower.hint)
        self._credentials = Credentials(self.db, rate_limit)
        seen = self._credentials.just_seen
        self._calls = Dispatcher(self.db, self.writers, self.effects, self.keyring, self.vault, seen)
        self._log = structlog.get_logger().bind()

    @contextlib.asynccontextmanager
    async def running(self) -> AsyncIterator["Gate"]:
        await self.db.open()
        chores = asyncio.create_task(do_chores(self.db, self.writers, self._credentials))
        try:
            yield self
        finally:
            chores.cancel()
            self.end_waits()
            await self.effects.close()
            await self.writers.drain()
            with contextlib.suppress(Unavailable):
                await self._credentials.save_seen()
            await self.db.close()

    def end_waits(self) -> None:
        self.follower.stop()

    async def healthy(self) -> bool:
        return await self.db.writable()

    async def call(
        self,
        name: str,
        raw: Any,
        secret: str | None,
        via: Via,
        kind: str | None = None,
        key: str | None = None,
        gone: Gone | None = None,
    ) -> Reply:
        """Run an action.

        `raw` is its arguments, JSON bytes of them, or a refusal that the interface met in reading them. `kind`
        is what the route expects the action to be, and `key` an idempotency key that came beside the arguments.
        """
        started, call, rule = time.perf_counter(), Call(via), None
        try:
            prepare(call, WITH_TOKEN if via == "mcp" else CATALOG, name, raw, kind, key)
            if call.action and call.action.outside:
                call.fingerprint = call.fingerprint and self.vault.blind(call.fingerprint)
                return await self.effects.shielded(self._as(call, secret, self._calls.run))
            if call.action and call.action.credential:
                secret = _credential(call, call.action.credential)
            if call.action and call.action.wait:
                return await self._as(
                    call, secret, partial(patiently, self._calls.run, self.follower, self.db.clock, gone)
                )
            return await self._as(call, secret, self._calls.run)
        except Refusal as refusal:
            rule = refusal.rule
            raise
        except Exception as error:
            rule = "server.error"
            raise fault(error) from error
        finally:
            self._log.info(
                "call",
                action=call.action and call.action.name,
                via=via,
                team=call.team,
                token_id=call.token_id,
                rule=rule,
                ms=round((time.perf_counter() - started) * 1000, 2),
            )

    async def recognise(self, secret: str | None) -> Known:
        """Turn a stranger away before parsing their request. It does not say that the token is still live."""
        try:
            return await self._credentials.find(secret)
        except Refusal as refusal:
            self._log.info("call", rule=refusal.rule)
            raise

    async def caller(self, secret: str | None, via: Via) -> Caller:
        async def who(reader: Reader) -> Caller:
            return reader.caller

        return await self._look(Call(via), secret, who)

    async def tools(self, secret: str | None) -> tuple[Caller, list[Action], list[Offered]]:
        """A caller over MCP, with the actions and the tools of other servers that it is offered."""

        async def listing(reader: Reader) -> tuple[Caller, list[Action], list[Offered]]:
            others = await offered(reader) if allows(reader.caller, USER) else []
            return reader.caller, await offered_actions(reader), others

        return await self._look(Call("mcp"), secret, listing)

    async def browse(self, secret: str | None, via: Via, work: Callable[[Ask, Caller], Awaitable[T]]) -> T:
        """Let `work` run several queries on one snapshot, as a page does. Each is checked as if it came alone."""
        call = Call(via)

        async def with_reader(reader: Reader) -> T:
            async def ask(name: str, /, **args: Any) -> Any:
                call.fault, call.args, reader.has_text = None, None, False
                prepare(call, CATALOG, name, args, "query", None)
                return await answer(reader, call)

            return await work(ask, reader.caller)

        return await self._look(call, secret, with_reader)

    async def rehearse(
        self, secret: str | None, via: Via, commands: Mapping[str, tuple[str, dict[str, Any]]]
    ) -> dict[str, Refusal | None]:
        """What each command, given as its name and arguments, would be told now. Nothing is written."""

        async def rehearse(whole: Call) -> dict[str, Refusal | None]:
            calls = {label: Call(via, whole.team, whole.token_id) for label in commands}
            for label, (name, args) in commands.items():
                prepare(calls[label], CATALOG, name, args, "command", None)

            def each(tx: Tx) -> dict[str, Refusal | None]:
                tx.vault = self.vault
                return {label: writes.rehearse(tx, call) for label, call in calls.items()}

            return await self.writers.submit(whole.team, each)

        return await self._as(Call(via), secret, rehearse)

    def changes(self, secret: str | None, via: Via, after: int | None) -> AsyncGenerator[list[Notice], None]:
        """The change feed. It ends with a refusal as soon as the caller's token does."""

        def identify() -> Awaitable[feed.Listener]:
            return self._look(Call(via), secret, lambda reader: feed.listener(reader, after))

        return feed.changes(self.follower, self.db.clock, identify, after)

    async def _look(self, call: Call, secret: str | None, work: Callable[[Reader], Awaitable[T]]) -> T:
        return await self._as(call, secret, lambda call: self._calls.read(call, work))

    async def operate(self, team: str, decide: Callable[[Tx], T]) -> T:
        """Write as the operator, who has no token because they can reach the database."""
        return await self.writers.submit(team, decide)

    async def _as(self, call: Call, secret: str | None, work: Callable[[Call], Awaitable[T]]) -> T:
        """Do `work` for whoever holds the secret, within their rate limit."""
        try:
            known = await self._credentials.find(secret)
            call.team, call.token_id, call.acts_as = known.team, known.token_id, known.acts_as
            if not self._credentials.within_rate(known):
                await self._hold_back(call, known)
            done = await work(call)
        except Refusal as refusal:
            if call.token_id and refusal.status != 401:
                self._credentials.used(known)
            raise
        except Exception as error:
            raise fault(error) from error
        self._credentials.used(known)
        return done

    async def _hold_back(self, call: Call, known: Known) -> None:
        refusal = Refusal(
            "rate.limited",
            f"This token is over its limit of {self._credentials.rate_limit} calls a second.",
            "Wait a second, then repeat the call.",
            retry_after=1,
        )
        if self._credentials.flood_is_news(known):
            await self._calls.record(call, refusal)
        raise refusal


def fault(error: Exception) -> Refusal:
    # The message could quote a caller's text, so only the kind and the place are logged.
    where = "".join(traceback.format_tb(error.__traceback__))
    structlog.get_logger().error("call.failed", error=type(error).__name__, traceback=where)
    return Refusal("server.error", "Crewlog met a fault of its own.", "Tell its operator.")


def _credential(call: Call, argument: str) -> str:
    if call.fault:
        raise call.fault
    secret: str = getattr(call.args, argument)
    return secret
