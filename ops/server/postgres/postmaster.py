"""Starting and stopping one cluster's Postgres.

Each of its processes inherits a lock on `postgres.lock`. That, and not the pid file, says whether any is alive.
"""

import contextlib
import os
import signal
import subprocess
import time
from pathlib import Path

import psutil

from ops.server.locks import POLL, Busy, is_held, locked, open_private
from ops.server.postgres.account import Account
from ops.server.postgres.initdb import create_cluster
from ops.server.postgres.programs import find_programs
from ops.server.postgres.sockets import PREFIX, SocketDir
from ops.server.problem import Problem

PORT = 5432  # only part of the socket's name, unless an SQL port takes its place
LOOPBACK = "127.0.0.1"
# Crewlog's own logins have no password, so only auditors' get in over TCP.
_WHO_MAY_CONNECT = f"local all all trust\nhost crewlog all {LOOPBACK}/32 scram-sha-256\n"
_PATIENCE = 60
_LONGEST_LOG = 10_000_000
# On the command line, where no settings file overrides them.
_FIXED = {
    "listen_addresses": "",
    "port": PORT,
    "fsync": "on",
    "synchronous_commit": "on",
    "full_page_writes": "on",
    # An ERROR's message, detail, statement and parameters can each quote a user's text. LOG ranks above it.
    "log_min_messages": "log",
    "log_error_verbosity": "terse",
    "log_min_error_statement": "panic",
    "log_parameter_max_length": 0,
    "log_parameter_max_length_on_error": 0,
}


class Postmaster:
    def __init__(self, data_dir: Path, sql_port: int | None = None) -> None:
        self.sql_port = sql_port
        self.folder = data_dir / "postgres"
        self.account = Account.for_cluster(self.folder)
        self.sockets = SocketDir(data_dir)
        self._pid_file = self.folder / "postmaster.pid"
        self._lock = data_dir / "postgres.lock"
        self._log = data_dir / "postgres.log"
        self._child: subprocess.Popen[str] | None = None

    def is_alive(self) -> bool:
        return is_held(self._lock)

    def is_ready(self) -> bool:
        return self.is_alive() and self._pid_lines()[7:] == ["ready"] and self.process() is not None

    def port(self) -> int:
        """Of the running Postgres, whichever command started it."""
        return int(next(iter(self._pid_lines()[3:]), self.sql_port or PORT))

    def listens(self) -> bool:
        return self._pid_lines()[5:6] == [LOOPBACK]

    def programs(self) -> Path:
        return find_programs(self.account, self._major())

    def process(self) -> psutil.Process | None:
        """The pid may have passed to some other program since the file was written."""
        with contextlib.suppress(IndexError, ValueError, psutil.Error, OSError):
            process = psutil.Process(int(self._pid_lines()[0]))
            if process.name() in ("postgres", "postmaster") and process.status() != psutil.STATUS_ZOMBIE:
                return process if self._works_here(process) else None
        return None

    def start(self) -> None:
        """Make the cluster if there is none, and return once it takes connections."""
        programs = self.programs()
        try:
            with locked(self._lock, patience=_PATIENCE) as lock:
                if not self.folder.exists():
                    create_cluster(self.folder, programs, self.account, lock)
                self._clear_pid_file()
                self.sockets.make(self.account)
                self._run(programs, lock)
        except Busy:
            raise Problem(f"An earlier Postgres is still using {self.folder}. Stop it, then try again.") from None

    def stop(self) -> None:
        for how in (signal.SIGINT, signal.SIGQUIT):  # Postgres's fast shutdown, then its immediate one
            if self._child and self._child.poll() is None:
                self._child.send_signal(how)
            elif self.is_alive() and (process := self.process()):
                with contextlib.suppress(psutil.NoSuchProcess):
                    process.send_signal(how)
            with contextlib.suppress(Busy), locked(self._lock, shared=True, patience=_PATIENCE / 2):
                if self._child:
                    self._child.wait()
                return

    def _works_here(self, process: psutil.Process) -> bool:
        try:
            return self.folder.samefile(process.cwd())
        except psutil.AccessDenied:  # as even root is, in a container
            return self.sockets.is_ours() and str(self.sockets.path) in process.cmdline()

    def _pid_lines(self) -> list[str]:
        try:
            return [line.strip() for line in self._pid_file.read_text(errors="replace").splitlines()]
        except FileNotFoundError:
            return []

    def _major(self) -> int | None:
        if not self.folder.exists():
            return None
        try:
            return int((self.folder / "PG_VERSION").read_text())
        except (FileNotFoundError, ValueError):
            raise Problem(
                f"{self.folder} is not a Postgres cluster: it has no valid PG_VERSION. "
                "Restore it from a backup, or choose another --data-dir."
            ) from None

    def _clear_pid_file(self) -> None:
        """Postgres would take whatever now has its old pid for a running server."""
        if process := self.process():
            raise Problem(f"A Postgres that Crewlog did not start (pid {process.pid}) uses {self.folder}. Stop it.")
        # One in a container cannot be seen from here, and a second server would corrupt its files.
        started_with = self.folder / "postmaster.opts"
        if self._pid_file.exists() and started_with.exists() and PREFIX.encode() not in started_with.read_bytes():
            raise Problem(
                f"A Postgres that Crewlog did not start may be using {self.folder}. Choose another --data-dir, "
                f"or stop it. If it is gone, delete {self._pid_file}."
            )
        self._pid_file.unlink(missing_ok=True)

    def _listening(self, path: str) -> dict[str, object]:
        if self.sql_port is None:
            return {}
        rules = self.folder / "sql_port_hba.conf"
        rules.unlink(missing_ok=True)
        with rules.open("x") as file:  # never through a link, as root
            file.write(_WHO_MAY_CONNECT)
        self.account.give(rules)
        return {"listen_addresses": LOOPBACK, "port": self.sql_port, "hba_file": f"{path}/{rules.name}"}

    def _run(self, programs: Path, lock: int) -> None:
        if self._log.exists() and self._log.stat().st_size > _LONGEST_LOG:
            self._log.replace(self._log.with_suffix(".log.old"))
        with (
            os.fdopen(open_private(self._log, os.O_RDWR | os.O_APPEND), "rb") as log,
            self.account.way_into(self.folder) as (path, inherit),
        ):
            before = log.seek(0, os.SEEK_END)
            settings = [f"--{name}={value}" for name, value in (_FIXED | self._listening(path)).items()]
            argv = [str(programs / "postgres"), "-D", path, "-k", str(self.sockets.path), *settings]
            self._child = self.account.spawn(argv, [lock, *inherit], log.fileno())
            while self._pid_lines()[7:] != ["ready"]:  # no deadline: recovery takes as long as it takes
                if self._child.poll() is not None:
                    log.seek(before)
                    said = log.read().decode(errors="replace").replace(f"{path}/", f"{self.folder}/").strip()
                    raise Problem(f"Postgres could not start in {self.folder}. It said:\n{said}")
                time.sleep(POLL)
