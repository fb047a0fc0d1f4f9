"""Asking git."""

import subprocess
from pathlib import Path

from ops.agent.runner.launch.environment import inherited

_SECONDS = 600  # a checkout may fetch large files


class GitError(OSError):
    pass


def git(folder: Path, *words: str) -> str:
    try:
        done = subprocess.run(
            ["git", *words],
            cwd=folder,
            env=inherited(),  # git runs the repository's hooks, which an agent may have written
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            errors="surrogateescape",
            timeout=_SECONDS,
            start_new_session=True,  # Ctrl-C must not leave half a checkout
        )
    except subprocess.TimeoutExpired:
        raise GitError(f"git {words[0]} took over {_SECONDS} s") from None
    if done.returncode:
        raise GitError(f"git {words[0]} said: {' '.join(done.stderr.split())}")
    return done.stdout.removesuffix("\n")


def git_path(folder: Path, option: str) -> Path:
    return (folder / git(folder, "rev-parse", option)).resolve()
