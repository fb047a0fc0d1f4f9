import os
import signal
from types import SimpleNamespace
from urllib.parse import urlsplit

import psutil
import pytest

from tests.ops.client.shell import Shell
from tests.support.crew import Client


@pytest.fixture
def shell(tmp_path):
    """The user's own home, so that a Postgres that was downloaded once is found again."""
    shell = Shell(tmp_path)
    shell.env = {**os.environ, "TMPDIR": str(shell.folder)}
    return shell


def test_the_demo_tells_its_story_and_leaves_nothing(shell):
    done = shell.run("demo")

    assert (done.returncode, list(shell.folder.iterdir())) == (0, [])
    for shown in ("refused, attempt.superseded", "refused, access.person_only", "1 ready, 1 done", "task.approved"):
        assert shown in done.stdout
    assert "mason for ana via mcp" in done.stdout
    assert "crew_" not in done.stdout


def test_ctrl_c_stops_the_demos_postgres_and_deletes_its_data(shell):
    demo = shell.start("demo", start_new_session=True)
    next(line for line in demo.stdout if b"an agent on MCP" in line)
    [pid_file] = shell.folder.rglob("postmaster.pid")
    postgres = psutil.Process(int(pid_file.read_text().split()[0]))

    os.killpg(demo.pid, signal.SIGINT)  # as a terminal does
    _, said = demo.communicate(timeout=60)

    assert (demo.returncode, b"Traceback" in said, list(shell.folder.iterdir())) == (130, False, [])
    assert not postgres.is_running() or postgres.status() == psutil.STATUS_ZOMBIE


def test_serve_leaves_a_populated_board_running(shell):
    demo = shell.start("demo", "--serve", start_new_session=True)
    try:
        link = urlsplit(next(line for line in demo.stdout if b"/signin?code=" in line).decode().strip())
        visitor = Client(SimpleNamespace(port=link.port), None)
        session = visitor.browser_signin(secret=link.query.removeprefix("code="))["secret"]
        inbox = visitor.request("GET", "/", headers={"Cookie": f"crewlog_session={session}"})
    finally:
        os.killpg(demo.pid, signal.SIGINT)
        demo.communicate(timeout=60)

    assert (inbox.status, b"Pay with a saved card" in inbox.body) == (200, True)
    assert (demo.returncode, list(shell.folder.iterdir())) == (0, [])
