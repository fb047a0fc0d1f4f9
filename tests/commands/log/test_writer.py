"""One serial history, however many calls and processes meet."""

import json
import socket
from collections import Counter
from functools import partial

import psutil
import pytest

from domain.tasks.events import TaskTransferred
from domain.tasks.state import Task
from tests.support.crew import REVISION, Client, at
from tests.support.mcp import NEW, OLD, envelope
from tests.support.process import server_processes
from tests.support.races import at_once, eventually, rule_of, together


@pytest.fixture(scope="module")
def processes(server):
    with server_processes(server.database, 2) as running:
        yield running


def call(client, action, **args):
    return client.server.gate.call(action, args, client.token, "rest")


def create_tasks(crew, count):
    at_once(crew.server, [call(crew.ana, "task_create", title=f"T{n}", criteria=["C"]) for n in range(count)])


@pytest.mark.parametrize("tokens", [50, 1])
def test_fifty_claimers_on_two_processes_have_one_winner(crew, processes, tokens):
    agents = [crew.agent(f"a{n}", crew.ana) for n in range(tokens)]
    claimers = [agents[n % tokens].on(processes[n % 2]) for n in range(50)]
    for _ in range(3):
        task = at(crew.task())
        replies = together([partial(claimer.send, "task_claim", **task) for claimer in claimers])
        assert Counter(reply.get("rule") for _, reply in replies) == {None: 1, "task.claimed": 49}
    assert len(crew.events("task.claimed")) == 3


def test_claim_next_on_two_processes_gives_each_task_once_and_none_only_at_the_end(crew, processes):
    create_tasks(crew, 150)
    claimers = [crew.bot.on(processes[n % 2]) for n in range(50)]

    def claim(claimer, times):
        return [claimer.task_claim_next()["task"] for _ in range(times)]

    claims = together([partial(claim, claimer, 3) for claimer in claimers])

    assert Counter(task for tasks in claims for task in tasks) == {f"WEB-{n + 1}": 1 for n in range(150)}
    assert [claim(claimer, 1) for claimer in claimers[:2]] == [[None], [None]]


def test_one_batch_of_claims_can_outnumber_the_views_candidates(crew):
    create_tasks(crew, 200)
    crew.bot.whoami()
    claims = at_once(crew.server, [call(crew.bot, "task_claim_next") for _ in range(205)])
    assert Counter(claim.task for claim in claims) == {None: 5} | {f"WEB-{n + 1}": 1 for n in range(200)}


def test_claim_next_sees_work_that_its_own_batch_has_freed(crew):
    first = crew.submitted()
    second = crew.task(dependencies=[first["task"]])
    approve = call(crew.ana, "task_approve", **at(first), revision=REVISION)
    _, claim = at_once(crew.server, [approve, call(crew.bot, "task_claim_next")])
    assert claim.task == second["task"]


@pytest.mark.parametrize("where", ["deciding", "committing"])
def test_a_crashing_command_leaves_its_neighbours_untouched(crew, where):
    task = at(crew.task())

    def crash(tx):
        tx.text("\0")  # which Postgres refuses
        tx.emit(tx.known(Task, task["task"]), TaskTransferred("ana"), "WEB")
        if where == "deciding":
            raise ZeroDivisionError

    before, crashed, after = at_once(
        crew.server,
        [
            call(crew.ana, "task_create", title="Before", criteria=["C"]),
            crew.server.gate.operate(crew.team, crash),
            call(crew.ana, "task_claim", **task),
        ],
    )

    assert isinstance(crashed, Exception)
    assert (before.task, after.version, crew.events("task.transferred")) == ("WEB-2", 2, [])


def test_a_fault_of_ours_is_a_refusal_that_writes_and_remembers_nothing(crew, monkeypatch):
    args = {"title": "T", "criteria": ["C"], "idempotency_key": "k"}
    for broken in ("commands.tasks.create.Moved", "commands.admission.sha256"):  # after the write, and before
        with monkeypatch.context() as patch:
            patch.setattr(broken, None)
            crew.ana.refused("server.error", "task_create", **args)
    assert crew.ana.task_create(**args)["task"] == "WEB-1"


def test_many_readers_and_refusals_do_not_deadlock_the_pools(crew):
    crew.task()
    crew.vic.whoami()
    kinds = [(crew.ana, "board"), (crew.vic, "audit"), (crew.vic, "task_claim_next")]
    kinds.append((Client(crew.server, "crew_" + "0" * 48), "board"))
    outcomes = at_once(crew.server, [call(client, action) for client, action in kinds * 100])
    assert [rule_of(outcome) for outcome in outcomes] == [None, "access.role", "access.role", "token.unknown"] * 100
    assert len(crew.events("call.refused")) == 200


def test_descriptors_stay_flat_when_clients_drop(crew, processes):
    process, ana = psutil.Process(processes[0].pid), crew.ana.on(processes[0])
    requests = [("/api/commands/task_claim_next", "{}", {})]
    requests += [("/mcp", *envelope("tools/call", {"name": "board"}, protocol)) for protocol in (OLD, NEW)]
    ana.board()
    before = process.num_fds()

    for path, body, headers in requests * 40:
        headers = {**headers, "Host": "localhost", "Authorization": f"Bearer {ana.token}", "Content-Length": len(body)}
        lines = "".join(f"{name}: {value}\r\n" for name, value in headers.items())
        for sent in (body, body[:-1]):
            with socket.create_connection(("127.0.0.1", processes[0].port)) as link:
                link.sendall(f"POST {path} HTTP/1.1\r\n{lines}\r\n{sent}".encode())

    assert json.loads(ana.request("GET", "/healthz").body) == {"status": "ok"}
    assert ana.board()["tasks"] == []
    eventually(lambda: process.num_fds() <= before + 10)  # the two pools may each grow from one connection to six
