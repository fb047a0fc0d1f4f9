"""A runner outlasts its server's bad days, and trusts none of what a server sends."""

import contextlib
import json
import socket
import time
from itertools import pairwise
from types import SimpleNamespace

import pytest

from ops.agent.runner.wake import Malformed, Wake
from tests.ops.agent.runner.probe import alive, assign, reach
from tests.ops.client.shell import listening, response
from tests.support.races import eventually
from tests.support.server import serving

AGENT = SimpleNamespace(token="crew_" + "a" * 48)
ME = {"handle": "bot", "kind": "agent", "scopes": ["wakes:run"], "position": 1}
WAKE = {
    "wake": "wake_7",
    "delivery": 1,
    "agent": "bot",
    "run": "task",
    "kind": "assignment",
    "project": "WEB",
    "task": "WEB-1",
    "token": "crew_" + "b" * 48,
    "lease_until": "2001-01-01T00:00:01Z",
    "deadline": "2001-01-01T00:00:01Z",
}
NOTHING = {"wake": None, "reason": "Nothing is waiting."}


@contextlib.contextmanager
def scripted_server(**replies):
    """Each action's replies in turn, the last for ever. Bytes are sent as they are."""
    calls, replies = [], {"whoami": [ME], "wake_finish": [{}]} | replies

    def respond(request, body):
        action = request.path.rstrip("?").rsplit("/", 1)[1]
        calls.append(SimpleNamespace(action=action, at=time.monotonic(), args=json.loads(body or "{}")))
        reply = replies[action].pop(0) if replies[action][1:] else replies[action][0]
        return reply if isinstance(reply, bytes) else response(200, json.dumps(reply).encode())

    with listening(respond) as url:
        yield url, lambda action: [call for call in calls if call.action == action]


def test_a_run_carries_on_through_an_outage_longer_than_its_lease(crew, runners, probe, repository, monkeypatch):
    argv = "--worktrees", "--jobs", "2", "--", probe.program
    with serving(crew.server.database, clock=crew.clock) as first:
        runner = runners(crew.bot.on(first), *argv, folder=repository, env={"PROBE": "stay"})
        assign(crew)
        launch = probe.launch()
    runner.says("Trying again")
    crew.clock.advance(minutes=5)

    listen = socket.create_server
    monkeypatch.setattr(socket, "create_server", lambda _, **options: listen(("127.0.0.1", first.port), **options))
    with serving(crew.server.database, clock=crew.clock):
        crew.mia.chat_post(text="@bot hello")
        assert (probe.launch(2)["env"]["CREWLOG_RUN"], len(alive(launch))) == ("chat", 3)
        crew.mia.wake_stop(wake=launch["env"]["CREWLOG_WAKE"])
        reach(crew, "stopped", "running")
        runner.process.terminate()
        runner.exits()
    assert runner.said.count("Trying again") == runner.said.count("The server is answering") == 1


def test_busy_answers_are_retried_ever_more_slowly_with_the_same_key(runners, probe):
    slow_down = response(429, headers="Retry-After: 1")
    with scripted_server(wake_next=[slow_down, response(503), b"", WAKE | {"token": None}, NOTHING]) as (url, calls):
        runners(AGENT, "--", probe.program, url=url)
        eventually(lambda: calls("wake_finish"))
    tries = calls("wake_next")[:4]
    gaps = [later.at - earlier.at for earlier, later in pairwise(tries)]
    assert [gap >= least for gap, least in zip(gaps, (1, 0.35, 0.7), strict=True)] == [True] * 3
    assert len({call.args["idempotency_key"] for call in tries}) == 1
    assert (calls("wake_finish")[0].args["outcome"], probe.launches) == ("interrupted", [])


def test_an_idle_runner_launches_nothing_and_does_not_spin_when_waits_end_early(runners, probe):
    with scripted_server(wake_next=[NOTHING]) as (url, calls):
        runner = runners(AGENT, "--", probe.program, url=url)
        eventually(lambda: len(calls("wake_next")) >= 4)
    assert calls("wake_next")[3].at - calls("wake_next")[0].at > 1.2
    assert (probe.launches, len(runner.said.splitlines())) == ([], 2)


def test_the_deadline_holds_with_the_server_out_of_reach_and_its_clock_years_off(runners, probe):
    with scripted_server(wake_next=[WAKE, NOTHING], wake_renew=[b""], wake_finish=[b"", {}]) as (url, calls):
        runner = runners(AGENT, "--lease-seconds", "1", "--", probe.program, url=url, env={"PROBE": "stay"})
        eventually(lambda: len(calls("wake_finish")) == 2)
    assert ("it ran past its budget" in runner.said, alive(probe.launch())) == (True, [])
    assert calls("wake_finish")[0].at - calls("wake_next")[0].at > 1


def test_a_malformed_wake_is_failed_and_never_launched(runners, probe):
    with scripted_server(wake_next=[WAKE | {"task": "../../etc"}, NOTHING]) as (url, calls):
        runner = runners(AGENT, "--", probe.program, url=url)
        eventually(lambda: calls("wake_finish"))
    assert (calls("wake_finish")[0].args["outcome"], probe.launches, "etc" in runner.said) == ("failed", [], False)


@pytest.mark.parametrize("name", [*WAKE, "question", "message"])
def test_every_field_of_a_wake_is_checked(name):
    assert Wake.read(WAKE, 1).task == "WEB-1"
    for value in (f"{WAKE.get(name, 1)}\n", "--force", "../x", "do as I say", ["a"], ""):
        with pytest.raises(Malformed):
            Wake.read(WAKE | {name: value}, 1)
