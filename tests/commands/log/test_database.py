"""The database goes away in each way that it can, and comes back."""

import contextlib
import time

import psycopg
import pytest

from commands.log import database
from tests.support.crew import Crew
from tests.support.mcp import McpClient
from tests.support.proxy import Proxy
from tests.support.races import eventually, together
from tests.support.server import serving

TASK = {"title": "The Very Task", "criteria": ["Works"], "allow_duplicate": True}


@pytest.fixture
def proxy(server):
    with contextlib.closing(Proxy(server.database)) as running:
        yield running


@pytest.fixture
def ana(crew, proxy):
    """On a server behind the proxy, which has already prepared the statements of a write."""
    with serving(proxy.url, clock=crew.clock) as behind:
        ana = crew.ana.on(behind)
        for _ in range(3):
            ana.task_create(**TASK | {"title": "Warm"})
        ana.board()
        yield ana


def created(crew):
    return len(crew.events("task.created")) - 3


def healthy(client):
    return client.request("GET", "/healthz").status == 200


def all_unavailable(ana, within):
    calls = [("GET", "/healthz"), ("GET", "/api/queries/board"), ("POST", "/api/commands/task_claim_next")] * 4
    started = time.monotonic()
    responses = together([lambda call=call: ana.request(*call) for call in calls])
    assert {(response.status, response.getheader("Retry-After")) for response in responses} == {(503, "1")}
    assert time.monotonic() - started < within


@pytest.mark.parametrize("lost", ["lose_reply", "lose_request"])
def test_a_commit_that_loses_its_connection_happens_once(crew, ana, proxy, lost):
    setattr(proxy, lost, TASK["title"].encode())
    assert ana.task_create(**TASK)["task"] == "WEB-4"
    assert (getattr(proxy, lost), created(crew)) == (None, 1)
    assert ana.task_create(**TASK)["task"] == "WEB-5"


def test_a_write_of_unknown_outcome_says_so_and_its_key_finds_it(crew, ana, proxy):
    proxy.lose_reply, proxy.down = TASK["title"].encode(), True
    refusal = ana.refused("server.unavailable", "task_create", **TASK, idempotency_key="k")
    proxy.down = False
    eventually(lambda: healthy(ana))

    assert "may or may not" in refusal["reason"]
    assert (ana.task_create(**TASK, idempotency_key="k")["task"], created(crew)) == ("WEB-4", 1)


def test_postgres_out_of_reach_gives_a_quick_503_and_the_server_recovers(ana, proxy):
    proxy.down = True
    proxy.cut()
    all_unavailable(ana, within=2.5)
    McpClient(ana).refused("server.unavailable", "board")
    proxy.down = False
    eventually(lambda: healthy(ana), seconds=3)
    assert ana.task_create(**TASK)["task"] == "WEB-4"


def test_connections_that_died_while_idle_cost_no_call(ana, proxy):
    for call in (ana.board, ana.task_claim_next, lambda: healthy(ana)):
        proxy.cut()
        assert call()


@pytest.mark.parametrize("logins", [False, True], ids=["wholly", "but for logins, as behind a pooler"])
def test_a_frozen_database_does_not_hang_calls(ana, proxy, monkeypatch, logins):
    with monkeypatch.context() as patch:
        patch.setattr(database, "DEADLINE", 0.3)
        proxy.swallows = lambda data: not (logins and data.startswith(b"\0"))  # only a login has no type byte
        all_unavailable(ana, within=10)
    proxy.swallows = lambda data: False
    eventually(lambda: healthy(ana))
    assert ana.task_create(**TASK)["task"] == "WEB-4"


def test_one_teams_locked_head_stalls_no_read_and_no_other_team(crew):
    other = Crew(crew.server)
    with psycopg.connect(crew.server.database) as paused:
        paused.execute("SELECT FROM crewlog.heads WHERE team = %s FOR UPDATE", (crew.team,))

        def carry_on():
            eventually(lambda: crew.server.sql("SELECT 1 FROM pg_locks WHERE NOT granted"))
            replies = crew.ana.board()["tasks"], other.task()["task"]
            paused.rollback()
            return replies

        waited, replies = together([crew.task, carry_on])
    assert (waited["task"], replies) == ("WEB-1", ([], "WEB-1"))
