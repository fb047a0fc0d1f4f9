"""What long jobs share: a progress bar, and a file that appears only once it is whole."""

import contextlib
import errno
import os
import sys
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import IO

Progress = Callable[[int, int], None]  # how much is done, and of how much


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
