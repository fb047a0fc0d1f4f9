"""Several server processes on one listening socket."""

import os
import signal
import socket
import subprocess
import sys
import threading
import time
from collections.abc import Mapping

import structlog

from ops.server.signals import on_stop

log = structlog.get_logger()

LISTENER_OPTION = "--inherited-listener"
_WATCH_EVERY = 0.2
_PATIENCE = 30
_RESPAWN_EVERY = 5  # a worker that cannot start, as with the database down, would otherwise take a whole core


def run_workers(count: int, listener: socket.socket, settings: Mapping[str, str]) -> None:
    """Keep `count` workers up until asked to stop. `settings` go by environment, where `ps` shows no password."""
    stopping: list[bool] = []
    on_stop(lambda: stopping.append(True))
    workers = [_spawn(listener, settings) for _ in range(count)]
    not_before = [0.0] * count
    try:
        while not stopping:
            for place, worker in enumerate(workers):
                if worker.poll() is not None and time.monotonic() >= not_before[place]:
                    not_before[place] = time.monotonic() + _RESPAWN_EVERY
                    log.error("worker.stopped", pid=worker.pid, status=worker.returncode)
                    worker.communicate()
                    workers[place] = _spawn(listener, settings)
            time.sleep(_WATCH_EVERY)
    finally:
        listener.close()
        _stop(workers)


def _spawn(listener: socket.socket, settings: Mapping[str, str]) -> "subprocess.Popen[bytes]":
    # -P keeps the working folder off the import path, and the launcher puts PYTHONPATH last.
    argv = [sys.executable, "-P", "-m", "crewlog_launcher", "serve", LISTENER_OPTION, str(listener.fileno())]
    return subprocess.Popen(
        argv,
        env={**os.environ, **settings},
        stdin=subprocess.PIPE,
        pass_fds=[listener.fileno()],
        start_new_session=True,
    )


def _stop(workers: "list[subprocess.Popen[bytes]]") -> None:
    for worker in workers:
        worker.terminate()
    for worker in workers:
        try:
            worker.communicate(timeout=_PATIENCE)
        except subprocess.TimeoutExpired:
            worker.kill()
            worker.wait()


def stop_with_parent() -> None:
    """A worker's stdin closes when its parent dies, even by kill -9. Staying would keep the port taken."""

    def watch() -> None:
        os.read(0, 1)
        os.kill(os.getpid(), signal.SIGTERM)

    threading.Thread(target=watch, daemon=True).start()
