"""A private Postgres under the data folder."""

import contextlib
import os
import shutil
import subprocess
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from psycopg.conninfo import make_conninfo


@dataclass(frozen=True)
class Cluster:
    socket_dir: Path

    def url(self, database: str = "postgres", user: str = "crewlog_owner") -> str:
        return make_conninfo(host=str(self.socket_dir), dbname=database, user=user)


@contextlib.contextmanager
def embedded(data_dir: Path) -> Iterator[Cluster]:
    home = Path(tempfile.mkdtemp(prefix="crewlog-"))
    user = "postgres" if os.geteuid() == 0 else None
    if user:
        shutil.chown(home, user)

    def run(*argv: str) -> None:
        subprocess.run(argv, user=user, cwd=home, check=True, stdout=subprocess.DEVNULL)

    run("initdb", "-D", "data", "-U", "crewlog_owner", "-A", "trust", "-E", "UTF8", "--no-locale", "--no-sync")
    run("pg_ctl", "-D", "data", "-l", "log", "-o", f"-c listen_addresses= -k {home}", "start")
    try:
        yield Cluster(home)
    finally:
        run("pg_ctl", "-D", "data", "-m", "fast", "stop")
        shutil.rmtree(home)
