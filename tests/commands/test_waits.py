"""Calls that wait, and everything that ends one."""

import http.client
import json
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.mcp import NEW, OLD, envelope
from tests.support.races import eventually
from tests.support.server import serving


@pytest.fixture
def pool():
    with ThreadPoolExecutor(60) as threads:
        yield threads


def waiters(server, crew):
    async def count():
        tail = server.gate.follower._tails.get(crew.team)
        return tail.watchers if tail else 0

    return server.wait(count())


def waiting(pool, crew, client, action, **args):
    before = waiters(client.server, crew)
    future = pool.submit(client.send, action, wait_seconds=30, **args)
    eventually(lambda: waiters(client.server, crew) > before)
    return future


def test_a_wait_is_woken_from_another_server(crew, other_server, pool):
    question = crew.ace.ask_human(task=crew.claimed(crew.ace)["task"], question="Which?")["question"]
    far = crew.ace.on(other_server)
    answer, wake = waiting(pool, crew, far, "wait_for_answer", question=question), waiting(pool, crew, far, "wake_next")

    crew.ana.question_answer(question=question, answer="Blue")

    reply = answer.result(10)[1]
    assert (reply["pending"], reply["answer"]["text"], reply["author"], bool(reply["at"])) == (
        False,
        "Blue",
        "ana",
        True,
    )
    assert wake.result(10)[1]["kind"] == "answer"


def test_a_wait_ends_when_its_time_is_up(crew):
    question = crew.ace.ask_human(task=crew.task()["task"], question="Which?")["question"]
    assert crew.ace.wait_for_answer(question=question, wait_seconds=1)["pending"]
    crew.ace.refused("input.invalid", "wait_for_answer", question=question, wait_seconds=51)


def test_a_waiting_runner_gets_a_wake_whose_lease_runs_out(crew):
    crew.ana.chat_post(text=f"@{crew.ace.handle}")
    crew.ace.wake_next(lease_seconds=1)
    assert crew.ace.wake_next(wait_seconds=20)["delivery"] == 2


def test_revoking_a_token_ends_its_wait(crew, other_server, pool):
    wait = waiting(pool, crew, crew.ace.on(other_server), "wake_next")
    crew.ana.token_revoke(token_id=crew.ana.tokens(handle="ace")["tokens"][0]["token_id"])
    assert wait.result(10)[1]["rule"] == "token.revoked"


def test_shutting_down_ends_a_wait(crew, pool):
    with serving(crew.server.database, clock=crew.clock) as server:
        wait = waiting(pool, crew, crew.ace.on(server), "wake_next")
    status, reply = wait.result(10)
    assert (status, reply["wake"]) == (200, None)


@pytest.mark.parametrize("via", ["rest", OLD, NEW])
def test_a_client_that_hangs_up_is_not_handed_a_wake(crew, via):
    path, body, headers = "/api/commands/wake_next", json.dumps({"wait_seconds": 30}), {}
    if via != "rest":
        path, (body, headers) = (
            "/mcp",
            envelope("tools/call", {"name": "wake_next", "arguments": json.loads(body)}, via),
        )
    conn = http.client.HTTPConnection("127.0.0.1", crew.server.port)
    conn.request("POST", path, body, headers | {"Authorization": f"Bearer {crew.ace.token}"})
    eventually(lambda: waiters(crew.server, crew))

    conn.close()
    eventually(lambda: not waiters(crew.server, crew), 5)
    crew.ana.chat_post(text="@ace")

    assert crew.ace.wake_next()["delivery"] == 1


def test_waiting_holds_no_database_connection(crew, pool):
    question = crew.ace.ask_human(task=crew.task()["task"], question="Which?")["question"]
    waits = [pool.submit(crew.ace.wait_for_answer, question=question, wait_seconds=30) for _ in range(60)]
    eventually(lambda: waiters(crew.server, crew) == 60)

    busy = """SELECT count(*) FROM pg_stat_activity WHERE datname = current_database()
              AND backend_type = 'client backend' AND state <> 'idle' AND pid <> pg_backend_pid()"""
    eventually(lambda: crew.server.sql(busy) == [(0,)], 5)
    assert crew.ana.board()["tasks"], "there are more waiters than connections"
    crew.ana.question_answer(question=question, answer="Blue")
    assert {wait.result(10)["author"] for wait in waits} == {"ana"}
