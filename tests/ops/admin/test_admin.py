import psycopg
import pytest

from commands.log.schema import MIGRATIONS
from tests.ops.server.shell import is_stopped, shell
from tests.support.crew import Client


@pytest.fixture
def crewlog():
    with shell() as run:
        yield run


@pytest.fixture
def admin(crewlog, server):
    return lambda *args: crewlog("admin", *args, "--database-url", server.database)


def test_bootstrap_makes_a_new_team_even_when_the_name_is_taken(admin, server):
    runs = [admin("bootstrap", "--team", "Équipe Bleue", "--handle", "Zoe", "--json") for _ in range(2)]
    plain, unique = sorted((run.json for run in runs), key=lambda made: made["team"])
    assert plain["team"] == "equipe-bleue"
    assert unique["team"].startswith("equipe-bleue-")
    for made in (plain, unique):
        assert made.keys() == {"team", "token"}
        me = Client(server, made["token"]).whoami()
        assert (me["team"], me["handle"], me["role"]) == (made["team"], "zoe", "admin")


@pytest.mark.parametrize(
    ("team", "handle", "field"), [("x" * 501, "ana", "team"), ("Acme", "a b", "handle"), ("Acme", "a.agent", "handle")]
)
def test_bootstrap_refuses_what_the_gate_would_before_making_anything(crewlog, tmp_path, team, handle, field):
    said = crewlog("admin", "bootstrap", "--team", team, "--handle", handle, "--data-dir", tmp_path).fails()
    assert f"`{field}`" in said
    assert not list(tmp_path.iterdir())


def test_signin_is_an_event_and_gives_a_working_token(admin, crew, server):
    before = len(crew.events())
    token = admin("signin", "--token", "--team", crew.team).succeeds().out.strip()
    assert Client(server, token).whoami()["handle"] == "ana"
    assert [event["type"] for event in crew.events()[before:]] == ["member.signed_in", "token.created"]


def test_signin_lists_the_choices_and_serves_only_admins(admin, crew):
    crew.person("bea", "admin")
    crew.person("mel")
    crew.ana.team_create(name="Another")
    assert "Give --team with one of: " in admin("signin").fails()
    assert "one of: ana, bea" in admin("signin", "--team", crew.team).fails()
    assert "no such admin" in admin("signin", "--team", crew.team, "--handle", "mel").fails()
    assert admin("signin", "--team", crew.team, "--handle", "BEA", "--json").json["handle"] == "bea"


def test_rebuild_restores_lost_views_under_a_running_server(admin, crew, server):
    crew.submitted()
    board = crew.ana.board()
    for table in ("views.tasks", "views.teams"):
        server.sql(f"DELETE FROM {table} WHERE team = %s", crew.team)
    assert f"from {board['position']} events" in admin("rebuild", "--team", crew.team).succeeds().out
    assert crew.ana.board() == board


def test_only_migrate_sets_up_a_database_that_is_not_crewlogs(crewlog, cluster):
    with psycopg.connect(cluster.url(), autocommit=True) as conn:
        conn.execute("CREATE DATABASE not_yet_migrated")
    where = ("--database-url", cluster.url("not_yet_migrated"))
    assert "no Crewlog data" in crewlog("admin", "signin", *where).fails()
    assert crewlog("admin", "migrate", *where).succeeds().out.splitlines() == [f"Applied {name}" for name in MIGRATIONS]
    assert "up to date" in crewlog("admin", "migrate", *where).succeeds().out
    assert "admin bootstrap" in crewlog("admin", "signin", *where).fails()


@pytest.mark.parametrize("command", ["signin", "rebuild", "migrate"])
def test_only_serve_and_bootstrap_create_a_cluster(crewlog, tmp_path, command):
    assert "no Crewlog data" in crewlog("admin", command, "--data-dir", tmp_path / "typo").fails()
    assert not list(tmp_path.iterdir())


def test_commands_that_arrive_together_share_one_postgres_and_the_last_stops_it(crewlog, tmp_path):
    where = ("--data-dir", tmp_path)
    runs = [crewlog("admin", "bootstrap", "--team", name, "--handle", "ana", "--json", *where) for name in "ab"]
    server = crewlog("serve", "--port", 0, *where).serving()
    assert [server.client(run.json["token"]).whoami()["team"] for run in runs] == ["a", "b"]
    server.terminate()
    assert is_stopped(tmp_path)
    assert {"a", "b"} < set(crewlog("admin", "rebuild", *where).succeeds().out.split())
    assert is_stopped(tmp_path)
