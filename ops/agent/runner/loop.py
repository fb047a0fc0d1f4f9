"""The wake loop: take a wake when there is room, run it, and tell the server how it ended."""

import contextlib
import queue
import signal
import threading
import time
from collections.abc import Callable

from ops.agent.runner.launch.keeper import GRACE_SECONDS
from ops.agent.runner.line import WAIT_SECONDS, HungUp, Line, Trouble, pauses
from ops.agent.runner.logs import say
from ops.agent.runner.run import Ending, Run, Setup, told_to_stop
from ops.agent.runner.wake import Malformed, Wake, delivery_of
from ops.client.connection import Connection, Passing
from ops.client.failure import Failure, failure
from ops.client.manifest import Json

_PARTING_SECONDS = GRACE_SECONDS + 5  # to end the runs and say so; after that, their leases run out
_LEAVING = Ending("interrupted", "the runner is stopping")
_IDLE = "Nothing is waiting."


class Runner:
    def __init__(self, connection: Connection, setup: Setup, jobs: int) -> None:
        self._connection, self._setup, self._trouble = connection, setup, Trouble()
        self._room = threading.Semaphore(jobs)
        self._intake = Line(connection, self._trouble, self._keep_ours)
        self._exit: queue.SimpleQueue[Exception | None] = queue.SimpleQueue()  # safe in a signal handler
        self._lock = threading.Lock()
        self._leaving = False
        self._runs: dict[Run, Json] = {}  # with each one's delivery, until the server knows that it is over
        self._threads: list[threading.Thread] = []

    def serve(self) -> None:
        """Until a signal, or a failure that waiting cannot cure, which is raised."""
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            if number != signal.SIGHUP or signal.getsignal(number) != signal.SIG_IGN:  # as under nohup
                signal.signal(number, lambda *_: self._exit.put(None))
        self._spawn(self._take_wakes)
        error = self._exit.get()
        self._leave()
        if error:
            raise error

    def _leave(self) -> None:
        self._intake.hang_up()  # first, or it would be handed the wakes that are about to be given back
        with self._lock:
            self._leaving = True
            for run in self._runs:
                run.end(_LEAVING)
        self._room.release()
        until = time.monotonic() + _PARTING_SECONDS
        while (alive := [each for each in self._threads if each.is_alive()]) and time.monotonic() < until:
            alive[0].join(until - time.monotonic())
        say("Stopped. A wake that could not be given back comes again when its lease ends." if alive else "Stopped.")

    def _line(self) -> Line:
        return Line(self._connection, self._trouble)

    def _spawn(self, work: Callable[[], None]) -> None:
        def guarded() -> None:
            try:
                work()
            except HungUp:
                pass
            except Exception as error:
                self._exit.put(error)

        thread = threading.Thread(target=guarded, daemon=True)
        with self._lock:
            thread.start()
            self._threads = [*(each for each in self._threads if each.is_alive()), thread]

    def _take_wakes(self) -> None:
        me = _runnable(self._intake.call("whoami", fatal=("client.not_crewlog",)))
        say(f"{me} is waiting for wakes from {self._setup.url}")
        while self._room.acquire():
            self._start(self._next_wake())

    def _next_wake(self) -> Json:
        said, backoff = _IDLE, pauses()
        while True:
            self._await_program()
            asked = time.monotonic()
            reply = self._intake.call_unpaused(
                "wake_next", wait_seconds=WAIT_SECONDS, lease_seconds=self._setup.lease_seconds
            )
            if reply.get("wake"):
                return reply
            if (reason := str(reply.get("reason"))) not in (said, _IDLE):
                say(reason)
            said = reason
            if time.monotonic() - asked > WAIT_SECONDS / 2:
                backoff = pauses()
            else:  # a server that is shutting down answers without waiting
                self._intake.rest(next(backoff))

    def _keep_ours(self) -> None:
        """After an outage longer than a lease, asking for a wake would take over this runner's own healthy run."""
        with self._lock:
            deliveries = list(self._runs.values())
        for delivery in deliveries:
            with contextlib.suppress(Failure):  # a refusal is for that run's own renewals to act on
                self._intake.once("wake_renew", delivery)

    def _await_program(self) -> None:
        """Wakes are better left waiting than failed one after another."""
        for tries, pause in enumerate(pauses()):
            try:
                self._setup.program.path()
                return
            except FileNotFoundError as missing:
                if not tries:
                    say(f"{missing}. No wake is taken until it is back.")
            self._intake.rest(pause)

    def _start(self, reply: Json) -> None:
        delivery = delivery_of(reply)
        if reply.get("token") is None:
            return self._decline(delivery, Ending("interrupted", "its token was lost on the way"))
        try:
            run = Run(Wake.read(reply, self._setup.lease_seconds), self._setup)
        except Malformed as field:
            return self._decline(delivery, Ending("failed", f"the server sent a malformed `{field}`"))
        with self._lock:
            self._runs[run] = delivery
            if self._leaving:
                run.end(_LEAVING)
        return self._spawn(lambda: self._see_through(run, delivery))

    def _decline(self, delivery: Json, ending: Ending) -> None:
        say(f"A wake was not run: {ending.why}")
        self._finish(delivery, ending)
        self._intake.rest(1)
        self._room.release()

    def _see_through(self, run: Run, delivery: Json) -> None:
        renewals = self._line()
        threading.Thread(target=run.renew, args=(renewals, delivery), daemon=True).start()
        ending = run.perform()
        renewals.hang_up()
        if ending.outcome == "failed":
            ending = self._excuse(delivery) or ending
        say(f"{run.name} {ending.outcome or 'stopped'} after {run.elapsed:.0f} s{ending.why and ': '}{ending.why}")
        self._finish(delivery, ending)
        with self._lock:
            del self._runs[run]
        self._room.release()
        self._setup.logs.prune()

    def _excuse(self, delivery: Json) -> Ending | None:
        """A program may fail on being signalled with the runner, or on losing its token, before the runner hears."""
        if self._leaving:
            return _LEAVING
        with contextlib.suppress(Failure, Passing):
            return told_to_stop(self._line().once("wake_renew", delivery))
        return None

    def _finish(self, delivery: Json, ending: Ending) -> None:
        try:
            if ending.outcome:
                self._line().call_unpaused("wake_finish", **delivery, outcome=ending.outcome)
        except Failure as refused:
            if not refused.rule.startswith("wake."):  # it is over already, or out of this token's reach
                raise


def _runnable(identity: Json) -> str:
    handle = str(identity.get("handle"))
    next = "Export an agent's own token as CREWLOG_TOKEN: `crewlog token create --agent HANDLE --projects '*'`."
    if identity.get("kind") != "agent":
        reason = f"CREWLOG_TOKEN belongs to {handle}, a person. Only agents are woken, and no run may act as a person."
        raise failure("client.settings", reason, next)
    if "wakes:run" not in identity.get("scopes", ()):
        reason = f"This token of {handle}'s lacks wakes:run, which must be its scope and the agent's capability."
        raise failure("client.settings", reason, next)
    return handle
