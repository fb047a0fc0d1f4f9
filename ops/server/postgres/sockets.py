"""The private folder that holds a cluster's socket. A link in the data folder says where it is."""

import secrets
import shutil
from pathlib import Path

from ops.server.postgres.account import Account

# Not the data folder or TMPDIR: a socket's path holds about 100 bytes, and Postgres's user must reach it.
_PARENT = Path("/tmp")
PREFIX = "crewlog-pg-"


class SocketDir:
    def __init__(self, data_dir: Path) -> None:
        self._link = data_dir / "socket"

    @property
    def path(self) -> Path:
        return _PARENT / self._link.readlink().name

    def choose(self) -> None:
        self._link.symlink_to(_PARENT / f"{self._prefix()}{secrets.token_hex(8)}")

    def make(self, account: Account) -> None:
        """Empty, because Postgres would trust a dead server's lock file there."""
        self._remove()
        self.path.mkdir(mode=0o700)  # fails, as it must, if someone else has taken the name
        account.give(self.path)

    def forget(self) -> None:
        if self._link.is_symlink():
            self._remove()
            self._link.unlink()

    def is_ours(self) -> bool:
        """A copy of a data folder has the link of the original, which may be running."""
        return self.path.name.startswith(self._prefix())

    def _remove(self) -> None:
        if self.is_ours():
            shutil.rmtree(self.path, ignore_errors=True)

    def _prefix(self) -> str:
        folder = self._link.parent.stat()
        return f"{PREFIX}{folder.st_dev:x}-{folder.st_ino:x}-"
