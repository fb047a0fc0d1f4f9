"""A program in a session of its own, which does not outlive its launcher."""

import contextlib
import os
import subprocess
import sys
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

import psutil

from ops.agent.runner.launch import keeper


@contextlib.contextmanager
def child(
    argv: Sequence[str],
    env: Mapping[str, str],
    folder: Path,
    *,
    stdin: Path | None,
    output: int,
    locks: Sequence[int] = (),
) -> Iterator["subprocess.Popen[bytes]"]:
    """Leaving the block ends all that it started. `locks` stay held until then, even if this process is killed."""
    with _keeper(locks) as tell, Path(stdin or os.devnull).open("rb") as given:
        process = subprocess.Popen(
            argv,
            cwd=folder,
            env={**env, "PWD": str(folder)},
            stdin=given,
            stdout=output,
            stderr=output,
            start_new_session=True,
        )
        try:
            os.write(tell, b"%d" % process.pid)
            yield process
        finally:
            keeper.end(process.pid)
            process.wait()


@contextlib.contextmanager
def _keeper(locks: Sequence[int]) -> Iterator[int]:
    with subprocess.Popen(
        # Isolated mode would not find a package that `pip install --user` put in place.
        [sys.executable, "-I", keeper.__file__, str(Path(psutil.__file__).parents[1])],
        env={},
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        pass_fds=locks,
        start_new_session=True,
    ) as process:
        assert process.stdin
        try:
            yield process.stdin.fileno()
        finally:
            process.kill()
