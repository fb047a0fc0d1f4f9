"""A program for the runner to launch, which records what it was given and then behaves as it is told."""

import json
import subprocess
import sys

import psutil

from tests.support import programs
from tests.support.crew import Client, at
from tests.support.races import eventually

_PROGRAM = """#!{python} -I
import json, os, signal, subprocess, sys, time
home, mode = os.path.dirname(__file__), os.environ.get("PROBE", "")
pids = [os.getpid()]
if mode == "stubborn":
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
if mode in ("stay", "stubborn", "litter"):
    pids += [subprocess.Popen(["sleep", "120"], start_new_session=apart).pid for apart in {{False, mode != "litter"}}]
if mode == "stay":
    signal.signal(signal.SIGTERM, lambda *_: sys.exit("asked to stop"))
seen = dict(argv=sys.argv[1:], env=dict(os.environ), stdin=sys.stdin.read(), cwd=os.getcwd(), pids=pids)
print(os.environ, flush=True)
name = f"{{home}}/{{time.time_ns()}}"
with open(name, "w") as file:
    json.dump(seen, file)
os.rename(name, name + ".json")
time.sleep(120 if mode in ("stay", "stubborn") else 0)
sys.exit(3 if mode == "fail" else 0)
"""


class Probe:
    def __init__(self, folder):
        folder.mkdir()
        self.folder = folder
        self.program = self.named("probe")

    def named(self, name):
        path = self.folder / name
        path.write_text(_PROGRAM.format(python=sys.executable))
        path.chmod(0o700)
        return str(path)

    @property
    def launches(self):
        return [json.loads(path.read_text()) for path in sorted(self.folder.glob("*.json"))]

    def launch(self, number=1):
        eventually(lambda: len(self.launches) >= number)
        return self.launches[number - 1]


def alive(launch):
    def running(pid):
        try:
            return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return False

    return [pid for pid in launch["pids"] if running(pid)]


def assign(crew, **args):
    task = crew.task(**args)["task"]
    crew.mia.task_assign(task=task, assignee="bot")
    return task


def claim_as(crew, launch, **args):
    """Claim the run's task with the run's token."""
    run = Client(crew.server, launch["env"]["CREWLOG_TOKEN"])
    return run.task_claim(**at(run.task_get(task=launch["env"]["CREWLOG_TASK"])), **args)


def states(crew):
    return [wake["state"] for wake in reversed(crew.mia.wakes()["wakes"])]


def reach(crew, *wanted):
    eventually(lambda: states(crew) == list(wanted))


def git(folder, *words):
    program = programs.need("git", why="for worktrees")
    argv = [program, "-c", "user.name=T", "-c", "user.email=t@example.com", "-c", "commit.gpgsign=false", *words]
    return subprocess.run(argv, cwd=folder, check=True, capture_output=True, text=True).stdout.strip()
