"""What long jobs share: a progress bar, and a file that appears only once it is whole."""

import contextlib
import errno
import os
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import IO

from ops.client.failure import failure

Progress = Callable[[int, int], None]  # how much is done, and of how much

_BETWEEN_CALLS = 1 / 150  # under the default rate limit, which would put a refusal in the log


@contextlib.contextmanager
def paced() -> Iterator[None]:
    due = time.monotonic() + _BETWEEN_CALLS
    yield
    time.sleep(max(0, due - time.monotonic()))


@contextlib.contextmanager
def progress(title: str) -> Iterator[Progress]:
    if not sys.stderr.isatty():
        yield lambda done, total: None
        return
    from rich.console import Console
    from rich.progress import Progress

    with Progress(console=Console(stderr=True), transient=True) as bars:
        bar = bars.add_task(title, total=None)
        yield lambda done, total: bars.update(bar, completed=done, total=total)


@contextlib.contextmanager
def using(path: object) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise failure("client.input", f"Cannot use {path}: {error.strerror}.", "Check the path.") from None


@contextlib.contextmanager
def new_file(path: Path) -> Iterator[IO[bytes]]:
    """For its owner only. It replaces nothing, since an earlier copy of a log may be the only honest one."""
    _require_free(path)
    try:
        handle, draft = tempfile.mkstemp(dir=path.parent, prefix=".crewlog-", suffix=".partial")
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from None
    try:
        with os.fdopen(handle, "wb") as file:
            yield file
            file.flush()
            os.fsync(handle)
        _require_free(path)
        Path(draft).rename(path)
    except OSError as error:
        raise OSError(error.errno, error.strerror, error.filename or str(path)) from None
    finally:
        Path(draft).unlink(missing_ok=True)


def _require_free(path: Path) -> None:
    if os.path.lexists(path):
        raise FileExistsError(errno.EEXIST, "it exists already, and is never overwritten", str(path))
