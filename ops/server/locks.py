"""File locks. The kernel drops one when its last holder dies, so none is ever stale."""

import contextlib
import fcntl
import math
import os
import time
from collections.abc import Iterator
from pathlib import Path

POLL = 0.02


class Busy(Exception):
    pass


@contextlib.contextmanager
def locked(path: Path, *, shared: bool = False, patience: float = math.inf) -> Iterator[int]:
    """Gives the descriptor. A child that inherits it keeps the lock after this block ends."""
    descriptor = open_private(path, os.O_RDWR)
    try:
        deadline = time.monotonic() + patience
        while not take(descriptor, shared=shared):
            if time.monotonic() >= deadline:
                raise Busy(path)
            time.sleep(POLL)
        yield descriptor
    finally:
        os.close(descriptor)


def take(descriptor: int, *, shared: bool = False) -> bool:
    try:
        fcntl.flock(descriptor, (fcntl.LOCK_SH if shared else fcntl.LOCK_EX) | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


def release(descriptor: int) -> None:
    fcntl.flock(descriptor, fcntl.LOCK_UN)


def is_held(path: Path) -> bool:
    """Whether someone holds it exclusively."""
    if not path.exists():
        return False
    with contextlib.suppress(Busy), locked(path, shared=True, patience=0):
        return False
    return True


def open_private(path: Path, flags: int) -> int:
    """A file that root makes in a user's folder is that user's, so that one `sudo` does not lock them out."""
    try:
        descriptor = os.open(path, flags | os.O_CREAT | os.O_EXCL, 0o600)
    except FileExistsError:
        return os.open(path, flags | os.O_NOFOLLOW)
    if os.geteuid() == 0:
        os.fchown(descriptor, path.parent.stat().st_uid, -1)
    return descriptor
