"""The `crewlog` command as a real subprocess, in a folder of its own."""

import contextlib
import http.server
import json
import os
import pty
import subprocess
import sys
import termios
import threading
from pathlib import Path

import click

CREWLOG = str(Path(sys.executable).with_name("crewlog"))


class Shell:
    def __init__(self, home, url=None, token=None, folder="work"):
        self.home, self.folder = home, home / folder
        self.folder.mkdir(parents=True, exist_ok=True)
        self.env = {"PATH": os.environ["PATH"], "HOME": str(home), "LANG": "C.UTF-8", "TERM": "xterm"}
        self.env |= {name: value for name, value in {"CREWLOG_URL": url, "CREWLOG_TOKEN": token}.items() if value}

    def start(self, *argv, env=None, **options):
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        return subprocess.Popen([CREWLOG, *argv], cwd=self.folder, env=self.env | (env or {}), **pipes | options)

    def run(self, *argv, stdin=b"", env=None):
        process = self.start(*argv, env=env)
        out, err = process.communicate(stdin, timeout=120)
        assert b"Traceback" not in err, err.decode()
        return subprocess.CompletedProcess(argv, process.returncode, out.decode(), err.decode())

    def ok(self, *argv, **options):
        done = self.run(*argv, **options)
        assert done.returncode == 0, done.stderr or done.stdout
        return done.stdout

    def json(self, *argv, **options):
        return json.loads(self.ok(*argv, "--json", **options))

    def fails(self, *argv, **options):
        """What it said on stderr."""
        done = self.run(*argv, **options)
        assert (done.returncode != 0, done.stdout) == (True, "")
        return done.stderr

    def on_terminal(self, *argv, columns=80):
        """What it printed, less its colours."""
        ours, theirs = pty.openpty()
        termios.tcsetwinsize(theirs, (24, columns))
        with (
            self.start(*argv, stdin=theirs, stdout=theirs, stderr=theirs) as process,
            os.fdopen(ours, "rb", 0) as screen,
        ):
            os.close(theirs)
            printed = b""
            with contextlib.suppress(OSError):  # how Linux reports the end
                while chunk := screen.read(65536):
                    printed += chunk
        assert process.returncode == 0, printed
        return click.unstyle(printed.decode()).replace("\r\n", "\n")

    def configure(self, content):
        (self.folder / ".crewlog").mkdir(exist_ok=True)
        (self.folder / ".crewlog/config.toml").write_bytes(content)


@contextlib.contextmanager
def listening(respond):
    """The address of a loopback server that is not Crewlog. `respond(request, body)` returns raw bytes to send."""

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            self.wfile.write(respond(self, self.rfile.read(int(self.headers.get("Content-Length", 0)))))

        do_POST = do_GET

    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


def response(status, body=b"{}", headers="Content-Type: application/json"):
    return f"HTTP/1.1 {status} X\r\n{headers}\r\nContent-Length: {len(body)}\r\n\r\n".encode() + body
