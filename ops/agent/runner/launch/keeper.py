"""Ending all of a child's processes. Run as a script, it does so when the child's launcher dies.

The script is started in isolated mode, so this file imports nothing of Crewlog's.
"""

import contextlib
import os
import signal
import sys
import time
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from psutil import Process

GRACE_SECONDS = 5


def end(leader: int) -> None:
    """SIGTERM to a session and its descendants, then SIGKILL to whatever outlasts the grace."""
    found: set[Process] = set()
    for number in (signal.SIGTERM, signal.SIGKILL):
        told: set[int] = set()
        until = time.monotonic() + GRACE_SECONDS
        while (groups := _groups(leader, found)) and time.monotonic() < until:
            for group in groups - told:
                with contextlib.suppress(OSError):
                    os.killpg(group, number)
            told |= groups
            time.sleep(0.05)


def _groups(leader: int, found: "set[Process]") -> set[int]:
    """Clients give their shells sessions of their own, so descendants count, and are remembered once orphaned."""
    import psutil  # late: nearly every keeper is dismissed before it needs this

    for pid in psutil.pids():
        with contextlib.suppress(OSError, psutil.Error):
            if pid and os.getsid(pid) == leader and (process := psutil.Process(pid)) not in found:
                found |= {process, *process.children(recursive=True)}
    groups = set()
    for process in found:
        with contextlib.suppress(OSError, psutil.Error):
            if process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
                groups.add(os.getpgid(process.pid))
    return groups


if __name__ == "__main__":
    # The pipe closes when the launcher dies, however it dies.
    if said := sys.stdin.read():
        sys.path.append(sys.argv[1])  # where psutil is
        end(int(said))
