"""Who Postgres runs as. It refuses to be root."""

import contextlib
import os
import pwd
import subprocess
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from ops.server.problem import Problem

_UNPRIVILEGED = ("crewlog", "postgres", "nobody")
# Nothing of the caller's locale, PG* variables or secrets.
_ENVIRONMENT = {"LC_ALL": "C", "TZ": "UTC", "PATH": os.defpath}
_PASSED_ON = ("LD_LIBRARY_PATH", "LD_PRELOAD", "NSS_WRAPPER_PASSWD", "NSS_WRAPPER_GROUP")


@dataclass(frozen=True)
class Account:
    """With no ids, the current user."""

    uid: int | None = None
    gid: int | None = None

    @classmethod
    def for_cluster(cls, folder: Path) -> Self:
        if os.geteuid() != 0:
            return cls()
        if folder.exists() and (found := folder.stat()).st_uid != 0:
            return cls(found.st_uid, found.st_gid)
        for name in _UNPRIVILEGED:
            with contextlib.suppress(KeyError):
                user = pwd.getpwnam(name)
                return cls(user.pw_uid, user.pw_gid)
        raise Problem("Postgres cannot run as root, and there is no other user. Add one: useradd --system crewlog")

    def give(self, path: Path) -> None:
        if self.uid is not None and self.gid is not None:
            os.chown(path, self.uid, self.gid, follow_symlinks=False)

    @contextlib.contextmanager
    def way_into(self, folder: Path) -> Iterator[tuple[str, list[int]]]:
        """A path to `folder` for this account, and the descriptors that a child must inherit to use it.

        Its parents may be closed to the account, as /root is, and are not ours to open up.
        """
        if self.uid is None or not Path("/proc/self/fd").is_dir():
            yield str(folder), []
            return
        descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY)
        try:
            yield f"/proc/self/fd/{descriptor}", [descriptor]
        finally:
            os.close(descriptor)

    def spawn(
        self, argv: Sequence[str | Path], inherit: Sequence[int] = (), output: int = subprocess.PIPE
    ) -> "subprocess.Popen[str]":
        return subprocess.Popen(
            argv,
            user=self.uid,
            group=self.gid,
            extra_groups=None if self.uid is None else [],
            cwd="/",
            env=_ENVIRONMENT | {name: os.environ[name] for name in _PASSED_ON if name in os.environ},
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=subprocess.STDOUT,
            errors="replace",
            pass_fds=inherit,
            start_new_session=True,  # a terminal's Ctrl-C must reach the server alone, which stops Postgres last
        )
