import re
import socket
from pathlib import Path

import psycopg
import pytest

from commands.log.schema import RUNTIME_ROLE
from tests.ops.server.shell import shell
from tests.support.crew import REVISION, Crew, at

DOC = Path(__file__).parents[3] / "docs/auditors.md"
VIEWS = "SELECT viewname FROM pg_views WHERE schemaname = 'audit'"


@pytest.fixture(scope="module")
def crewlog():
    with shell() as run:
        yield run


def auditor(crewlog, crew, *args):
    return crewlog("admin", "auditor", *args, "--team", crew.team, "--json", "--database-url", crew.server.database)


@pytest.fixture(scope="module")
def audited(crewlog, server):
    crew = Crew(server)
    Crew(server).submitted()
    crew.ana.project_update(project="WEB", review_policy="owner_reviews")
    crew.ana.task_approve(**at(crew.submitted(crew.agent("own", crew.ana))), revision=REVISION)
    crew.held = crew.claimed()
    crew.rival.refused("task.claimed", "task_claim", **at(crew.held))
    crew.ana.chat_post(to="mia", text="Between us")
    crew.ana.task_import(items=[{"source": "jira:A-1", "title": "Old", "state": "done"}])
    crew.ana.text_redact(position=1, reason="A client's name")
    login = auditor(crewlog, crew).json["login"]
    with psycopg.connect(server.database, user=login, autocommit=True) as crew.conn:
        yield crew


def test_the_ten_queries_in_the_doc_each_find_something(audited):
    queries = re.search(r"```sql\n(.*?);\n```", DOC.read_text(), re.S)[1].split(";")
    found = [audited.conn.execute(query).fetchall() for query in queries]
    assert [bool(rows) for rows in found] == [True] * 10
    assert found[1] == [(1, "own", "ana", "approved")]
    assert found[7] == [(1, "ana", "A client's name")]


def test_every_view_shows_one_team_and_nothing_private_or_of_use_to_act(audited):
    hidden = ["Between us", audited.held["attempt"], *(e["data"]["hash"] for e in audited.events("token.created"))]
    for (view,) in audited.conn.execute(VIEWS).fetchall():
        rows = audited.conn.execute(f"TABLE audit.{view}").fetchall()
        assert {row[0] for row in rows} == {audited.team}, view
        assert not [secret for secret in hidden if secret in str(rows)]


def test_every_view_is_a_barrier_with_its_columns_described(server):
    assert not server.sql(
        """SELECT relname, attname FROM pg_class c JOIN pg_attribute ON attrelid = c.oid
           WHERE relnamespace = 'audit'::regnamespace
             AND (col_description(c.oid, attnum) IS NULL OR reloptions IS DISTINCT FROM '{security_barrier=true}')"""
    )


def test_the_login_has_no_privilege_but_to_read_the_views(audited):
    audited.conn.execute("SET default_transaction_read_only = off")
    for statement in (
        "TABLE crewlog.texts",
        "TABLE views.tokens",
        "DELETE FROM audit.flow",
        "SET ROLE crewlog_runtime",
    ):
        with pytest.raises(psycopg.errors.InsufficientPrivilege):
            audited.conn.execute(statement)


def test_on_the_embedded_database_it_needs_its_password_until_rotated_or_revoked(crewlog, tmp_path):
    def connect(made, **other):
        given = {"user": made["login"], "password": made["password"], **other}
        return psycopg.connect(host=made["host"], port=made["port"], dbname=made["database"], autocommit=True, **given)

    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    where = ("--data-dir", tmp_path)
    crewlog("serve", "--port", 0, "--sql-port", port, *where).serving()
    first = crewlog("admin", "auditor", "--json", *where).json
    for other in ({"password": "wrong"}, {"user": "crewlog_owner"}):
        with pytest.raises(psycopg.OperationalError, match="password authentication failed"):
            connect(first, **other)
    with connect(first) as old:
        assert old.execute("TABLE teams").rowcount == 1
        second = crewlog("admin", "auditor", "--rotate", "--json", *where).json
        with pytest.raises(psycopg.Error):
            old.execute("TABLE audit.teams")
    connect(second).close()
    crewlog("admin", "auditor", "--revoke", *where).succeeds()
    with pytest.raises(psycopg.OperationalError):
        connect(second)
    query = "SELECT type, current_setting('transaction_read_only') FROM access_changes WHERE subject = 'auditor'"
    told = crewlog("admin", "sql", *where, "-Atc", query + " ORDER BY position").succeeds().out
    assert told.split() == ["auditor.granted|on", "auditor.granted|on", "auditor.revoked|on"]


def test_an_owner_who_is_no_superuser_needs_createrole(crewlog, cluster, server):
    server.sql(f"CREATE ROLE hosted LOGIN IN ROLE {RUNTIME_ROLE}")
    server.sql("CREATE DATABASE hosted OWNER hosted")
    where = ("--database-url", cluster.url("hosted", "hosted"))
    crewlog("admin", "bootstrap", "--team", "Acme", "--handle", "ana", *where).succeeds()
    assert "CREATEROLE" in crewlog("admin", "auditor", *where).fails()
    server.sql("ALTER ROLE hosted CREATEROLE")
    login = crewlog("admin", "auditor", "--json", *where).json["login"]
    with psycopg.connect(cluster.url("hosted", login)) as conn:
        assert conn.execute("SELECT body FROM texts").fetchall() == [("Acme",)]
    crewlog("admin", "auditor", "--revoke", *where).succeeds()
    assert not server.sql("SELECT FROM pg_roles WHERE rolname = %s", login)
