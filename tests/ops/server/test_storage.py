import socket
import time
import uuid
from urllib.parse import quote

import psycopg
import pytest

from ops.server.postgres import embedded
from tests.ops.server.shell import TOKEN, until

PASSWORD = "hunter2"


@pytest.fixture(scope="module")
def hosted(tmp_path_factory):
    """Someone else's Postgres, which asks its tenants for passwords."""
    folder = tmp_path_factory.mktemp("hosted")
    with embedded(folder) as cluster:
        (folder / "postgres/pg_hba.conf").write_text("local all crewlog_owner trust\nlocal all all scram-sha-256\n")
        as_superuser(cluster, "SELECT pg_reload_conf()")
        yield cluster


def as_superuser(cluster, *statements):
    with psycopg.connect(cluster.url(), autocommit=True) as conn:
        for statement in statements:
            conn.execute(statement)


def tenant(cluster, privileges=""):
    name = "t" + uuid.uuid4().hex
    login = f"CREATE ROLE {name} LOGIN PASSWORD '{PASSWORD}' {privileges}"
    as_superuser(cluster, login, f"CREATE DATABASE {name} OWNER {name}")
    return name, f"postgresql://{name}:{PASSWORD}@{quote(str(cluster.socket_dir), safe='')}/{name}"


def grant_runtime(cluster, name):
    role = "DO $$ BEGIN CREATE ROLE crewlog_runtime; EXCEPTION WHEN duplicate_object THEN END $$"
    as_superuser(cluster, role, f"GRANT crewlog_runtime TO {name}")


def bootstrap(crewlog, url):
    return crewlog("admin", "bootstrap", "--team", "Acme", "--handle", "ana", "--json", "--database-url", url)


def test_an_owner_with_createrole_gets_a_migrated_database_and_no_team(crewlog, serve, hosted, tmp_path):
    _, url = tenant(hosted, "CREATEROLE")
    run = serve(env={"CREWLOG_DATABASE_URL": url, "CREWLOG_DATA_DIR": tmp_path / "unused"})
    assert "admin bootstrap" in run.out
    assert not TOKEN.search(run.out)
    assert run.client(bootstrap(crewlog, url).json["token"]).whoami()["handle"] == "ana"
    assert PASSWORD not in run.terminate().out + run.err
    assert not (tmp_path / "unused").exists()


def test_an_owner_without_createrole_is_told_what_to_ask_for_and_that_is_enough(crewlog, hosted):
    name, url = tenant(hosted)
    said = crewlog("serve", "--port", 0, "--database-url", url).fails()
    assert f"GRANT crewlog_runtime TO {name}" in said
    assert PASSWORD not in said
    grant_runtime(hosted, name)
    assert bootstrap(crewlog, url).json["team"] == "acme"


def test_a_wrong_password_is_reported_and_not_shown(crewlog, hosted):
    said = crewlog("serve", "--port", 0, "--database-url", tenant(hosted)[1].replace(PASSWORD, "hunter3")).fails()
    assert "password authentication failed" in said
    assert "hunter" not in said


@pytest.mark.parametrize(
    ("url", "cause"),
    [
        ("postgresql://ana:hunter2@{address}/db", "Cannot use the database"),
        ("postgres:/ana:hunter2@{address}/db", "malformed"),
        ("postgresql://ana:x@hunter2@{address}/db", "malformed"),
        ("postgresql://localhost:hunter2/x@{address}/db", "malformed"),
        ("postgresql://ana:hunter2%@{address}/db", "malformed"),
    ],
)
def test_an_unusable_url_gets_one_message_without_its_password(crewlog, url, cause):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        url = url.format(address=f"127.0.0.1:{closed.getsockname()[1]}")
        said = crewlog("admin", "migrate", "--database-url", url).fails()
    assert cause in said
    assert PASSWORD not in said


def test_while_postgres_is_down_calls_get_a_quick_503_and_then_the_server_recovers(crewlog, serve, hosted):
    name, url = tenant(hosted)
    grant_runtime(hosted, name)
    token = bootstrap(crewlog, url).json["token"]
    run = serve("--database-url", url)
    ana = run.client(token)
    ana.project_create(key="WEB", name="Website")
    hosted.postmaster.stop()
    try:
        started = time.monotonic()
        ana.refused("server.unavailable", "project_create", key="APP", name="App")
        ana.refused("server.unavailable", "whoami")
        assert run.health() == 503
        assert time.monotonic() - started < 2.5
    finally:
        hosted.revive()
    until(lambda: run.health() == 200)
    ana.project_create(key="APP", name="App")
    assert ana.whoami()["projects"] == ["APP", "WEB"]
    assert PASSWORD not in run.terminate().err
