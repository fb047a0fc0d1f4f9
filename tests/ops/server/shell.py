"""The `crewlog` command as real processes, started as an operator would."""

import contextlib
import json
import os
import re
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import psutil

from tests.support.crew import Client

CREWLOG = [str(Path(sys.executable).with_name("crewlog"))]
TOKEN = re.compile(r"crew_[0-9a-f]{48}")


def until(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (outcome := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.01)
    return outcome


def gone(process):
    with contextlib.suppress(psutil.NoSuchProcess):
        return not process.is_running() or process.status() == psutil.STATUS_ZOMBIE
    return True


def postgres_of(data_dir):
    return psutil.Process(int((data_dir / "postgres/postmaster.pid").read_text().split()[0]))


def is_stopped(data_dir):
    return not (data_dir / "postgres/postmaster.pid").exists() and not (data_dir / "socket").is_symlink()


class Run:
    def __init__(self, *args, env=None, program=CREWLOG, **options):
        ours = {k: v for k, v in os.environ.items() if not k.startswith("CREWLOG_") or "POSTGRES" in k}
        self.files = [tempfile.TemporaryFile(mode="a+b") for _ in range(2)]  # noqa: SIM115 - closed by `close`
        self.process = subprocess.Popen(
            [*program, *map(str, args)],
            env={name: str(value) for name, value in (ours | (env or {})).items() if value is not None},
            **{"stdout": self.files[0], "stderr": self.files[1], "start_new_session": True, **options},
        )

    out = property(lambda self: os.pread(self.files[0].fileno(), 1 << 24, 0).decode())
    err = property(lambda self: os.pread(self.files[1].fileno(), 1 << 24, 0).decode())
    json = property(lambda self: json.loads(self.succeeds().out))
    port = property(lambda self: int(re.search(r"http://127.0.0.1:(\d+)", self.out)[1]))

    def succeeds(self):
        assert self.process.wait(120) == 0, self.err
        assert "Traceback" not in self.err
        return self

    def fails(self):
        """What it said."""
        assert self.process.wait(120) in (1, 2), self.err
        assert "Traceback" not in self.err
        assert self.out == ""
        return self.err

    def serving(self):
        until(lambda: "admin signin" in self.out or self.process.poll() is not None, 300)
        assert self.process.poll() is None, self.err
        assert self.health() == 200
        return self

    def health(self):
        return Client(self, None).request("GET", "/healthz").status

    def client(self, token=None):
        return Client(self, token or TOKEN.search(self.out)[0])

    def ctrl_c(self):
        os.killpg(self.process.pid, signal.SIGINT)  # a terminal signals the whole group
        return self.succeeds()

    def terminate(self):
        self.process.terminate()
        return self.succeeds()

    def kill(self):
        self.process.kill()
        self.process.wait()

    def close(self):
        self.process.terminate()
        self.process.wait(120)
        for file in self.files:
            file.close()


@contextlib.contextmanager
def shell():
    """Gives a function that starts `crewlog`. Whatever is still running at the end is stopped."""
    with contextlib.ExitStack() as stack:
        yield lambda *args, **options: stack.enter_context(contextlib.closing(Run(*args, **options)))
