"""One run: launch the program for a wake, keep the wake alive, and stop the program when it must end."""

import contextlib
import queue
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from ops.agent.runner.folders import Worktrees, opened, reserve
from ops.agent.runner.launch.child import child
from ops.agent.runner.launch.presets import Job, Program
from ops.agent.runner.line import WAIT_SECONDS, HungUp, Line
from ops.agent.runner.logs import Logs, append, recording, say
from ops.agent.runner.prompts import prompt
from ops.agent.runner.wake import Wake
from ops.client.failure import Failure
from ops.client.manifest import Json

# The server's deadline must pass first, or it would record a run over its budget as merely stopped.
_DEADLINE_MARGIN = 0.5


@dataclass(frozen=True)
class Setup:
    """What all of a runner's runs share."""

    program: Program
    url: str
    environment: dict[str, str]
    here: Path
    worktrees: Worktrees | None
    logs: Logs
    lease_seconds: int


class Ending(NamedTuple):
    outcome: str | None  # for wake_finish; None if the wake is no longer this run's to finish
    why: str


_STOPS = {
    "stopped": Ending("stopped", "a person stopped it"),
    "budget": Ending("stopped", "it ran past its budget"),
    "cancelled": Ending("stopped", "its task was cancelled"),
    "taken_over": Ending("stopped", "its task was taken over"),
    "superseded": Ending(None, "its wake is over, or went to another run"),
}


def told_to_stop(renewal: Json) -> Ending | None:
    stop = renewal.get("stop")
    return _STOPS.get(str(stop), Ending("stopped", "the server said so")) if stop else None


class Run:
    def __init__(self, wake: Wake, setup: Setup) -> None:
        self._wake, self._setup = wake, setup
        self._endings: queue.SimpleQueue[Ending] = queue.SimpleQueue()
        self._began = time.monotonic(), time.time()
        self.name = " ".join(filter(None, (wake.ids["wake"], wake.task)))

    @property
    def elapsed(self) -> float:
        """The monotonic clock stands still while a laptop sleeps, and the other may be set back."""
        return max(time.monotonic() - self._began[0], time.time() - self._began[1])

    def end(self, ending: Ending) -> None:
        """From any thread. The first reason wins."""
        self._endings.put(ending)

    def renew(self, line: Line, delivery: Json) -> None:
        """Until the line is hung up. Each call waits, so that a stop is heard at once."""
        try:
            while not (stop := told_to_stop(line.call("wake_renew", **delivery, wait_seconds=WAIT_SECONDS))):
                line.rest(0.25)  # a server that is shutting down answers without waiting
            self.end(stop)
        except Failure as refused:
            self.end(Ending("interrupted", refused.body["reason"].rstrip(".")))
        except HungUp:
            pass

    def perform(self) -> Ending:
        """Returns once none of its processes is left."""
        try:
            with contextlib.ExitStack() as stack:
                return self._perform(stack)
        except OSError as error:
            return Ending("failed", f"it could not start: {error}")

    def _perform(self, stack: contextlib.ExitStack) -> Ending:
        wake, setup = self._wake, self._setup
        folder, branch = setup.worktrees.open(wake.task) if wake.task and setup.worktrees else (setup.here, None)
        locks = [stack.enter_context(opened(folder))] if wake.task else []
        if locks and not reserve(locks[0]):
            say(f"{self.name} is waiting for another run to leave {folder}")
            if ending := self._wait(0.1, until=lambda: reserve(locks[0])):
                return ending
        if ending := self._wait(0, until=lambda: True):
            return ending
        private = stack.enter_context(setup.logs.folder(wake.ids["wake"]))
        job = Job(prompt(wake, branch), private / "prompt.txt", folder, setup.url + "/mcp", edits=bool(wake.task))
        self._launch(stack, job, private / "output.log", locks)
        ending = self._wait(1, until=lambda: False)
        assert ending
        return ending

    def _launch(self, stack: contextlib.ExitStack, job: Job, log: Path, locks: list[int]) -> None:
        wake, setup = self._wake, self._setup
        append(job.prompt_file, job.prompt.encode())
        command = setup.program.invocation(job)
        ours = {"CREWLOG_URL": setup.url, "CREWLOG_TOKEN": wake.token, "CREWLOG_PROMPT_FILE": str(job.prompt_file)}
        env = setup.environment | command.variables | wake.variables | ours
        output = stack.enter_context(recording(log))
        process = stack.enter_context(
            child(command.words, env, job.folder, stdin=command.stdin, output=output, locks=locks)
        )
        threading.Thread(target=lambda: self.end(_exited(process.wait())), daemon=True).start()
        say(f"{self.name} started for {wake.ids['kind'].replace('_', ' ')}; output in {log}")

    def _wait(self, tick: float, until: Callable[[], bool]) -> Ending | None:
        """The reason to end, unless `until` comes first. The deadline holds with no word from the server."""
        while (left := self._wake.seconds + _DEADLINE_MARGIN - self.elapsed) > 0:
            with contextlib.suppress(queue.Empty):
                return self._endings.get(timeout=min(tick, left))
            if until():
                return None
        return _STOPS["budget"]


def _exited(status: int) -> Ending:
    if status == 0:
        return Ending("done", "")
    return Ending("failed", f"exit status {status}" if status > 0 else f"killed by signal {-status}")
