"""The real `crewlog runner` in a process of its own. Import the `runners` fixture where it is needed:

runner = runners(crew.bot, "--", *scripted("ask_then_submit"))
crew.mia.task_assign(task=task, assignee="bot")
runner.says("done after")
"""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.races import eventually

CREWLOG = str(Path(sys.executable).with_name("crewlog"))


def scripted(script, *arguments):
    # -P, or tests/support/mcp.py would be taken for the SDK.
    return [sys.executable, "-P", str(Path(__file__).with_name("scripted_agent.py")), script, *arguments]


class Runner:
    def __init__(self, home, folder, url, token, argv, env):
        self.home, self.folder = home, folder
        self.output = home / "said"
        usual = {"PATH": os.environ["PATH"], "HOME": str(home), "XDG_STATE_HOME": str(home / "state")}
        with self.output.open("wb") as output:
            self.process = subprocess.Popen(
                [CREWLOG, "runner", *argv],
                cwd=folder,
                env=usual | {"CREWLOG_URL": url, "CREWLOG_TOKEN": token} | env,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
            )

    @property
    def said(self):
        return self.output.read_text()

    @property
    def logs(self):
        return sorted(self.home.glob("state/crewlog/runs/*/output.log"), key=lambda path: path.stat().st_mtime_ns)

    def says(self, words, times=1):
        try:
            eventually(lambda: self.said.count(words) >= times, 40)
        except AssertionError:
            pytest.fail("\n".join([f"It never said {words!r}:", self.said, *map(Path.read_text, self.logs)]))

    def exits(self):
        return self.process.wait(30)


@pytest.fixture
def runners(tmp_path):
    """`runners(agent, *argv)` starts one with that client's server and token, and waits until it is ready."""
    started = []

    def start(agent, *argv, env=None, folder=None, url=None, ready=True):
        home = tmp_path / f"home{len(started)}"
        (home / "work").mkdir(parents=True, exist_ok=True)
        url = url or f"http://127.0.0.1:{agent.server.port}"
        started.append(Runner(home, folder or home / "work", url, agent.token, argv, env or {}))
        if ready:
            started[-1].says("is waiting for wakes")
        return started[-1]

    yield start
    for runner in started:
        runner.process.terminate()
    for runner in started:
        runner.exits()
        assert "Traceback" not in runner.said, runner.said
