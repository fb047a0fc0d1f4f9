"""Making a cluster: whole, or not at all."""

import contextlib
import os
import shutil
import signal
from pathlib import Path

from ops.server.postgres.account import Account
from ops.server.problem import Problem

OWNER = "crewlog_owner"

# Trust is safe because the only way in is a socket in a private folder.
_OPTIONS = (f"--username={OWNER}", "--encoding=UTF8", "--no-locale", "--auth-local=trust", "--auth-host=reject", "-k")
_TUNING = """
# Crewlog's starting values, which you may change.
max_connections = 200
shared_buffers = 256MB
max_wal_size = 2GB
checkpoint_timeout = 15min
log_checkpoints = off
"""


def create_cluster(folder: Path, programs: Path, account: Account, lock: int) -> None:
    """`lock` is inherited, so that an initdb that outlives us still keeps the next start out."""
    draft = folder.with_suffix(".new")
    shutil.rmtree(draft, ignore_errors=True)
    draft.mkdir(mode=0o700)
    try:
        account.give(draft)
        _initdb(draft, programs, account, lock)
        with (draft / "postgresql.conf").open("a") as settings:
            settings.write(_TUNING)
            settings.flush()
            os.fsync(settings.fileno())
        draft.rename(folder)
    finally:
        shutil.rmtree(draft, ignore_errors=True)
    parent = os.open(folder.parent, os.O_RDONLY)
    os.fsync(parent)
    os.close(parent)


def _initdb(draft: Path, programs: Path, account: Account, lock: int) -> None:
    with (
        account.way_into(draft) as (path, inherit),
        account.spawn([programs / "initdb", "-D", path, *_OPTIONS], [lock, *inherit]) as initdb,
    ):
        try:
            said = initdb.communicate()[0]
        except BaseException:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(initdb.pid, signal.SIGTERM)
            initdb.communicate()
            raise
    if initdb.returncode:
        raise Problem(f"Postgres could not make its files in {draft.parent}. It said:\n{said.strip()}")
