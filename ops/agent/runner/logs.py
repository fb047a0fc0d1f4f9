"""What the runner says, and a private folder for each run's prompt and output."""

import contextlib
import os
import re
import shutil
import tempfile
import threading
import time
from collections.abc import Iterator
from pathlib import Path

import click
from platformdirs import user_state_path

from ops.agent.runner.folders import opened, reserve
from ops.agent.runner.launch.environment import TOKEN
from ops.client.show.values import cell

KEPT_RUNS = 100
LARGEST_LOG = 5_000_000  # bytes; one earlier part is kept beside it

_TOKEN = re.compile(TOKEN.pattern.encode())
_TOKEN_BEGUN = re.compile(rb"c(r(e(w(_[0-9a-f]{0,47})?)?)?)?\Z")


def say(line: str) -> None:
    with contextlib.suppress(OSError):  # a closed terminal must not keep a run from being finished
        click.echo(f"{time.strftime('%b %d %H:%M:%S')} {TOKEN.sub('[token]', cell(line))}")


class Logs:
    def __init__(self) -> None:
        self.home = user_state_path("crewlog") / "runs"
        self.home.mkdir(0o700, parents=True, exist_ok=True)

    @contextlib.contextmanager
    def folder(self, name: str) -> Iterator[Path]:
        self.home.mkdir(0o700, parents=True, exist_ok=True)  # someone may have tidied it away
        path = Path(tempfile.mkdtemp(prefix=f"{time.strftime('%Y%m%dT%H%M%S', time.gmtime())}-{name}-", dir=self.home))
        with opened(path) as descriptor:
            reserve(descriptor)
            yield path

    def prune(self) -> None:
        """Delete the oldest, but none that a run of any runner is still writing."""
        for path in sorted(self.home.glob("*-wake_*"))[:-KEPT_RUNS]:
            with contextlib.suppress(OSError), opened(path) as descriptor:
                if reserve(descriptor):
                    shutil.rmtree(path)


def append(path: Path, data: bytes) -> None:
    with os.fdopen(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_APPEND, 0o600), "wb") as file:
        file.write(data)


@contextlib.contextmanager
def recording(path: Path) -> Iterator[int]:
    """A descriptor for a child's output. It passes through here because a child may print its token."""
    append(path, b"")
    ours, theirs = os.pipe()
    copier = threading.Thread(target=_copy, args=(ours, path), daemon=True)
    copier.start()
    try:
        yield theirs
    finally:
        os.close(theirs)
        copier.join(2)  # a daemon that escaped the run may hold the pipe for ever


def _copy(source: int, path: Path) -> None:
    held = b""
    with os.fdopen(source, "rb", 0) as pipe:
        while chunk := pipe.read(65536):
            data = _TOKEN.sub(b"[token]", held + chunk)
            begun = _TOKEN_BEGUN.search(data)
            held = begun[0] if begun else b""
            _write(path, data.removesuffix(held))
    _write(path, held)


def _write(path: Path, data: bytes) -> None:
    with contextlib.suppress(OSError):  # on a full disk, lose the output rather than stall the run
        if path.exists() and path.stat().st_size + len(data) > LARGEST_LOG:
            path.replace(path.with_suffix(".1.log"))
        append(path, data)
