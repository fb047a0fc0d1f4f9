"""A server in a process of its own, which shares nothing with the test but the database."""

import contextlib
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

from tests.support.server import serving


@contextlib.contextmanager
def server_processes(database, count, *reachable):
    """`reachable` is the `host:port` of each of this test's mock services that they may call."""
    argv, root = [sys.executable, "-m", "tests.support.process", database, *reachable], Path(__file__).parents[2]
    with contextlib.ExitStack() as stack:  # leaving it closes their input, which is what stops them
        children = [
            stack.enter_context(subprocess.Popen(argv, cwd=root, stdin=subprocess.PIPE, stdout=subprocess.PIPE))
            for _ in range(count)
        ]
        yield [SimpleNamespace(pid=child.pid, port=int(child.stdout.readline())) for child in children]


if __name__ == "__main__":
    pipe, sys.stdout = sys.stdout, sys.stderr  # its log must not fill the pipe
    with serving(sys.argv[1]) as server:
        server.gate.effects.network.allowed.update(sys.argv[2:])
        print(server.port, file=pipe, flush=True)
        sys.stdin.read()
