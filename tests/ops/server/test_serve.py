import json
import os
import pty
import re
import shlex
import socket
from pathlib import Path

import psutil
import psycopg
import pytest

from ops.server.postgres import Cluster
from tests.ops.server.shell import TOKEN, gone, is_stopped, postgres_of, shell, until
from tests.support.server import new_database

PRIVATE = "my-private-words"


@pytest.fixture(scope="module")
def first(tmp_path_factory):
    """A first run, in an awkward place and a hostile environment."""
    parent = tmp_path_factory.mktemp("first")
    folder = parent / "Données de l'équipe, été ".ljust(200, "x")
    env = {"LANG": "xx_YY.nonsense", "LC_ALL": "xx_YY", "TMPDIR": parent, "PGPORT": 1, "PGSERVICE": "absent"}
    env |= {"PGDATA": parent, "PGOPTIONS": "-c synchronous_commit=off -c nonsense=1", "PGCLIENTENCODING": "LATIN1"}
    with shell() as crewlog:
        run = crewlog("serve", "--port", 0, "--data-dir", folder, env=env).serving()
        run.folder = folder
        yield run
        run.terminate()
        assert is_stopped(folder)


def sql(run, statement, user="crewlog_owner"):
    with psycopg.connect(Cluster(run.folder).url("crewlog", user)) as conn:
        return conn.execute(statement).fetchall()


def test_first_run_exports_only_an_agents_token(first):
    token, link = TOKEN.findall(first.out)
    first.client(link).refused("token.unknown", "whoami")
    assert first.client().browser_signin(secret=link)["secret"]
    assert [line.strip() for line in first.out.splitlines() if "export" in line] == [f"export CREWLOG_TOKEN={token}"]
    assert f"http://127.0.0.1:{first.port}/mcp" in first.out
    me = first.client().whoami()
    assert (me["kind"], me["handle"], me["projects"]) == ("agent", "worker", ["MAIN"])
    assert first.client().task_create(title="Café ☕", criteria=["Works"])["task"].startswith("MAIN-")


def test_first_run_is_one_commit_that_leaves_no_unseen_token(first):
    rows = sql(first, "SELECT type, xmin::text FROM crewlog.events WHERE token_id IS NULL")
    setup = [type for type, commit in rows if commit == rows[0][1]]
    assert {"team.created", "member.added", "project.created", "agent.created"} < set(setup)
    assert setup.count("token.created") == 2  # the link, and the agent's


def test_the_signin_hint_works_as_printed(first, crewlog):
    [hint] = [line for line in first.out.splitlines() if "admin signin" in line]
    address, _, code = crewlog(*shlex.split(hint)[1:]).succeeds().out.strip().partition("/signin?code=")
    token = crewlog(*shlex.split(hint)[1:], "--token").succeeds().out.strip()
    assert address == f"http://127.0.0.1:{first.port}"
    assert first.client().browser_signin(secret=code)["secret"]
    assert first.client(token).whoami()["role"] == "admin"


def test_postgres_is_private_durable_and_utf8(first):
    wanted = {"listen_addresses": "", "fsync": "on", "synchronous_commit": "on", "server_encoding": "UTF8"}
    assert wanted.items() <= dict(sql(first, "SELECT name, setting FROM pg_settings")).items()
    for folder in (first.folder, first.folder.parent, Cluster(first.folder).socket_dir):
        assert folder.stat().st_mode & 0o777 == 0o700
    assert postgres_of(first.folder).uids().effective != 0


def test_the_server_connects_with_a_login_that_cannot_change_the_log(first):
    logins = sql(first, "SELECT usename FROM pg_stat_activity WHERE datname = 'crewlog' AND pid <> pg_backend_pid()")
    assert ("crewlog_server",) in logins
    for statement in ("DROP TABLE crewlog.events CASCADE", "SET ROLE crewlog_owner", "DELETE FROM crewlog.texts"):
        with pytest.raises(psycopg.errors.InsufficientPrivilege):
            sql(first, statement, "crewlog_server")


def test_no_log_holds_a_token_or_a_users_text(first):
    agent = first.client()
    agent.task_create(title=PRIVATE, criteria=[PRIVATE])
    agent.refused("input.secret", "task_create", title=agent.token, criteria=[PRIVATE])
    agent.request("GET", f"/{PRIVATE}?token={agent.token}")
    headers = {"Content-Type": "application/json", "Accept": "application/json, text/event-stream"}
    for version in ("2025-11-25", "2026-07-28"):
        for message in (
            {"id": 1, "method": "tools/call", "params": {"name": [PRIVATE], "arguments": agent.token}},
            {"id": 1, "method": PRIVATE},
            {"method": "notifications/cancelled", "params": {"requestId": [PRIVATE]}},
            {"id": [PRIVATE]},
        ):
            body = json.dumps({"jsonrpc": "2.0", **message})
            agent.request("POST", "/mcp", body, {**headers, "MCP-Protocol-Version": version})
    for header in ("Host", "Origin", "Content-Type"):
        agent.request("POST", "/mcp", "{}", {**headers, header: PRIVATE})
    with socket.create_connection(("127.0.0.1", first.port)) as raw:
        raw.sendall(f"{PRIVATE} {agent.token}\r\n\r\n".encode())
        raw.recv(1)
    with pytest.raises(psycopg.DataError):
        sql(first, f"SELECT '{PRIVATE}'::integer")

    logs = first.err + (first.folder / "postgres.log").read_text()
    assert PRIVATE not in logs
    assert not TOKEN.search(logs)
    lines = [json.loads(line) for line in first.err.splitlines() if not line.startswith("Downloading")]
    assert "task_create" in [line.get("action") for line in lines]
    assert "Invalid HTTP request received." in [line.get("message") for line in lines]


def test_a_second_serve_on_the_folder_says_so_and_harms_nothing(first, crewlog):
    for port in (0, first.port):
        assert "already running" in crewlog("serve", "--port", port, "--data-dir", first.folder).fails()
    assert first.health() == 200


def test_a_busy_port_is_reported_before_anything_is_made(first, crewlog, tmp_path):
    assert "is in use" in crewlog("serve", "--port", first.port, "--data-dir", tmp_path / "new").fails()
    assert not (tmp_path / "new").exists()


def test_a_serve_restarts_its_postgres(first):
    postgres = postgres_of(first.folder)
    postgres.kill()
    until(lambda: "postgres.restarted" in first.err)
    until(lambda: first.health() == 200)
    assert postgres_of(first.folder) != postgres
    first.client().task_create(title="After the crash", criteria=["Works"])


def test_ctrl_c_stops_both_and_the_next_serve_keeps_the_data_and_shows_no_secret(serve, tmp_path):
    env = {"HOME": tmp_path, "XDG_DATA_HOME": None, "XDG_CACHE_HOME": Path.home() / ".cache", "LANG": None}
    run = serve(env=env)
    [folder] = [found.parent for found in tmp_path.rglob("postgres.log")]
    assert "--data-dir" not in run.out
    task, postgres = run.client().task_create(title="Kept", criteria=["Works"])["task"], postgres_of(folder)
    run.ctrl_c()
    assert gone(postgres)
    assert is_stopped(folder)
    # The server had left first. A backend that was still starting learns so only when it says goodbye.
    log = (folder / "postgres.log").read_text()
    ended = re.findall(r"\[(\d+)\] FATAL: +terminating connection", log)
    assert set(ended) <= set(re.findall(r"\[(\d+)\] LOG: +could not send data to client", log))

    again = serve(env=env)
    assert not TOKEN.search(again.out)
    assert again.client(run.client().token).task_get(task=task)["title"]["text"] == "Kept"


def test_workers_find_our_code_are_replaced_and_stop_with_the_server(crewlog, tmp_path):
    for name in ("api", "ops", "commands", "domain"):
        (tmp_path / f"{name}.py").write_text("raise SystemExit('the wrong module')")
    env = {"PYTHONPATH": tmp_path, "CREWLOG_WORKERS": 2, "CREWLOG_PORT": 0, "CREWLOG_DATA_DIR": "data"}
    run = crewlog("serve", "--public-url", "https://Crew.example/", "--rate-limit", 1, env=env, cwd=tmp_path).serving()
    assert "https://crew.example/mcp" in run.out

    def workers():
        return [child for child in psutil.Process(run.process.pid).children() if "serve" in child.cmdline()]

    assert 429 in [run.client().send("whoami")[0] for _ in range(20)]
    before = workers()
    assert len(before) == 2
    for worker in before:
        worker.kill()
    until(lambda: run.err.count("worker.stopped") == 2)
    assert run.health() == 200
    after = workers()
    run.ctrl_c()
    assert all(map(gone, after))
    assert is_stopped(tmp_path / "data")


def test_workers_do_not_outlive_a_killed_server(serve, cluster):
    run = serve("--workers", 2, "--database-url", new_database(cluster))
    workers = psutil.Process(run.process.pid).children()
    assert len(workers) == 2
    run.kill()
    until(lambda: all(map(gone, workers)))


def test_the_log_is_readable_on_a_terminal(serve, cluster):
    screen, terminal = pty.openpty()
    run = serve("--database-url", new_database(cluster), stderr=terminal)
    run.client("wrong").refused("token.unknown", "whoami")
    shown = os.read(screen, 4096).decode()
    run.terminate()
    os.close(screen)
    os.close(terminal)
    assert "token.unknown" in shown
    assert "{" not in shown


@pytest.mark.parametrize(
    ("option", "value"),
    [
        ("--public-url", "crew.example"),
        ("--host", ""),
        ("--workers", 0),
        ("--data-dir", ""),
        ("--data-dir", "~no-such-user"),
        ("--key-file", "~no-such-user/key"),
    ],
)
def test_a_bad_option_is_named(crewlog, tmp_path, option, value):
    assert option in crewlog("serve", "--port", 0, "--data-dir", tmp_path, option, value, cwd=tmp_path).fails()
    assert not list(tmp_path.iterdir())
