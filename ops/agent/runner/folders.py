"""Where a task's run works: the runner's folder, or a git worktree for each task."""

import contextlib
import fcntl
import os
import threading
from collections.abc import Iterator
from pathlib import Path

from ops.agent.runner.launch.git import GitError, git, git_path
from ops.client.failure import failure


class Worktrees:
    """They stand beside the repository, where its tools do not search. None is ever deleted."""

    def __init__(self, here: Path) -> None:
        self._making = threading.Lock()  # git's own locks fail rather than wait
        try:
            self._top = git_path(here, "--show-toplevel")
            git(here, "rev-parse", "--verify", "HEAD")
            self.home = self._top.parent / f"{self._top.name}.worktrees"
            self.home.mkdir(exist_ok=True)
        except OSError as error:
            next = "Start the runner in a git repository that has a commit, and whose parent folder is writable."
            raise failure("client.settings", f"--worktrees cannot be used here: {error}.", next) from None

    def open(self, task: str) -> tuple[Path, str]:
        """The task's folder and branch, as the last run left them."""
        folder, branch = self.home / task, f"crewlog/{task}"
        with self._making:
            if not (folder / ".git").is_file():
                self._add(folder, branch)
        return folder, branch

    def _add(self, folder: Path, branch: str) -> None:
        if not folder.exists():
            with contextlib.suppress(GitError):  # git remembers a worktree whose folder was deleted by hand
                git(self._top, "worktree", "remove", str(folder))
        known = git(self._top, "for-each-ref", f"refs/heads/{branch}")
        git(self._top, "worktree", "add", *([str(folder), branch] if known else ["-b", branch, str(folder)]))


@contextlib.contextmanager
def opened(folder: Path) -> Iterator[int]:
    descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY)
    try:
        yield descriptor
    finally:
        os.close(descriptor)


def reserve(descriptor: int) -> bool:
    """Have an opened folder to oneself, among all runners, until it is closed."""
    with contextlib.suppress(BlockingIOError):
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        return True
    return False
