import gzip
import shutil

import psycopg
import pytest

from commands.keyring import Keyring
from commands.log import schema
from ops.admin import archive, backups, keeping
from tests.ops.server.shell import shell
from tests.samples.history import busy_crew
from tests.support.actions import QUERIES, head, prepared
from tests.support.crew import Crew
from tests.support.logs import admin, fails, ok, unguarded
from tests.support.outside import KEY
from tests.support.server import empty_database, new_database, serving


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("source")


@pytest.fixture(scope="module")
def source(cluster, folder):
    with serving(new_database(cluster), keyring=Keyring(folder / "crewlog.key")) as running:
        running.crew = Crew(running)
        running.crew.submitted()
        running.crew.ana.audit_head()  # which makes the key
        yield running


@pytest.fixture(scope="module")
def back_up(source, folder):
    return lambda path, *more: admin("backup", path, "--database-url", source.database, "--data-dir", folder, *more)


@pytest.fixture(scope="module")
def saved(back_up, folder):
    assert "The key is not in it" in ok(back_up(folder / "backup"))
    return folder / "backup"


@pytest.fixture
def target(cluster):
    return empty_database(cluster)


@pytest.fixture
def restore(target, folder):
    return lambda path, *more: admin("restore", path, "--database-url", target, "--data-dir", folder, *more)


def sql(url, statement):
    with psycopg.connect(url) as conn:
        cursor = conn.execute(statement)
        return cursor.fetchall() if cursor.description else None


def is_untouched(url):
    return not sql(url, "SELECT 1 FROM pg_namespace WHERE nspname IN ('crewlog', 'views')")


def edited(saved, path, old, new):
    whole = gzip.decompress(saved.read_bytes())
    assert old in whole
    path.write_bytes(gzip.compress(whole.replace(old, new, 1)))
    return path


def test_a_restored_server_gives_identical_replies_to_every_query(
    source, back_up, restore, target, tmp_path, monkeypatch
):
    async def unseen():
        await source.gate._credentials.save_seen()
        monkeypatch.setattr(type(source.gate._credentials), "used", lambda *_: None)  # so that last use stands still

    crew = busy_crew(source)
    calls = {action: prepared(crew, action) for action in QUERIES}
    first = crew.ana.task_create(
        **(keyed := {"project": "WEB", "title": "Once", "criteria": ["A"], "idempotency_key": "k"})
    )
    source.wait(unseen())
    monkeypatch.setattr(archive, "_FRAME", 1000)
    ok(back_up(tmp_path / "backup"))

    assert f"Restored {crew.team}: {head(crew)} events." in ok(restore(tmp_path / "backup"))

    assert "views match" in ok(admin("verify", "--database-url", target))
    with serving(target, clock=source.clock, keyring=Keyring(source.gate.keyring.file)) as restored:
        now = source.clock.now()
        monkeypatch.setattr(source.clock, "now", lambda: now)
        for action, (me, args) in calls.items():
            assert me.on(restored).call(action, **args) == me.call(action, **args), action
        assert crew.ana.on(restored).task_create(**keyed) == first
        assert crew.ana.on(restored).task_create(project="WEB", title="New", criteria=["A"])["version"] == 1


def test_a_backup_is_of_one_moment_while_writes_go_on(source, back_up, restore, tmp_path, monkeypatch):
    def rows_after_a_write(conn, table, rows=backups._rows):
        source.crew.task()
        return rows(conn, table)

    before = head(source.crew)
    monkeypatch.setattr(backups, "_rows", rows_after_a_write)
    ok(back_up(tmp_path / "backup"))
    assert f"Restored {source.crew.team}: {before} events." in ok(restore(tmp_path / "backup"))


def test_data_moves_to_an_embedded_database_with_its_key(source, back_up, tmp_path):
    assert "It holds the server's key" in ok(back_up(path := tmp_path / "backup", "--with-key"))
    expected, where = source.crew.ana.audit_head(), ("--data-dir", tmp_path / "data")
    with shell() as crewlog:
        assert "key is now at" in crewlog("admin", "restore", path, *where).succeeds().out
        server = crewlog("serve", "--port", 0, *where).serving()
        assert server.client(source.crew.ana.token).audit_head() == expected
        assert "never overwrites" in crewlog("admin", "restore", path, *where).fails()
        crewlog("admin", "backup", tmp_path / "again", *where).succeeds()
    assert {file.stat().st_mode & 0o077 for file in (path, tmp_path / "data/crewlog.key")} == {0}


def test_the_key_is_neither_included_nor_lost_in_silence(source, saved, back_up, restore, target, tmp_path):
    assert source.gate.keyring.reveal().encode() not in gzip.decompress(saved.read_bytes())
    elsewhere = ("--key-file", tmp_path / "key")
    assert "does not exist" in fails(restore(saved, *elsewhere))
    assert "There is no key" in fails(back_up(tmp_path / "keyed", "--with-key", *elsewhere))
    other = Keyring(tmp_path / "key").reveal()
    ok(back_up(tmp_path / "keyed", "--with-key"))
    for path in (saved, tmp_path / "keyed"):
        assert "holds another" in fails(restore(path, *elsewhere))
    assert is_untouched(target)
    said = ok(restore(tmp_path / "keyed", *elsewhere, "--new-key"))
    assert "entered again" in said
    assert f"Serve it with --key-file {tmp_path / 'key'}" in said
    assert Keyring(tmp_path / "key").reveal() == other


def test_a_spoilt_or_foreign_backup_gets_its_cause_and_restores_nothing(saved, restore, target, tmp_path):
    whole, path = saved.read_bytes(), tmp_path / "spoilt"
    for content, cause in [
        (b"", "not a Crewlog backup"),
        (b'{"crewlog_export":1}\n', "not a Crewlog backup"),
        (gzip.compress(b"-- PostgreSQL database dump\n"), "not a Crewlog backup"),
        (whole[:30], "cut short"),
        (whole[: len(whole) * 2 // 3], "cut short"),
        (whole[:-1], "cut short"),
        (whole[:-8] + b"\0\0\0\0" + whole[-4:], "damaged"),
    ]:
        path.write_bytes(content)
        assert cause in fails(restore(path))
    assert "newer Crewlog" in fails(restore(edited(saved, path, b'"0001_log.sql"', b'"0001_log.sql","9999_later.sql"')))
    assert "newer Crewlog" in fails(restore(edited(saved, path, b'backup":1', b'backup":2')))
    assert "First bad position: 1." in fails(restore(edited(saved, path, b"\tAcme\n", b"\tEvil\n")))
    assert is_untouched(target)


def test_a_failure_while_rebuilding_restores_nothing(saved, restore, target, monkeypatch):
    def then_interrupted(conn, make_views=backups.make_views):
        make_views(conn)
        raise KeyboardInterrupt

    monkeypatch.setattr(keeping.backups, "make_views", then_interrupted)
    fails(restore(saved))
    assert is_untouched(target)


def test_a_damaged_log_is_still_saved_and_is_restored_only_on_request(saved, restore, target, cluster, tmp_path):
    ok(restore(saved))
    with unguarded(target) as conn:
        conn.execute("DELETE FROM crewlog.texts WHERE position = 1")
    where = ("--data-dir", tmp_path, "--database-url")
    assert "does not verify" in fails(admin("backup", tmp_path / "damaged", *where, target))
    again = ("restore", tmp_path / "damaged", *where, empty_database(cluster))
    assert "--despite-damage" in fails(admin(*again))
    assert "First bad position: 1." in ok(admin(*again, "--despite-damage"))


def test_any_table_is_backed_up_and_an_older_backup_is_migrated(saved, restore, target, cluster, tmp_path, monkeypatch):
    def release(name, statements):
        (files / "migrations" / name).write_text(statements)
        known = [*schema.MIGRATIONS, name]
        for module in (schema, backups, keeping):
            monkeypatch.setattr(module, "MIGRATIONS", known)

    monkeypatch.setattr(schema, "_FILES", files := shutil.copytree(str(schema._FILES), tmp_path / "log"))
    release(
        "9001_files.sql",
        "CREATE TABLE crewlog.blobs (id serial, body bytea, size int GENERATED ALWAYS AS (length(body)) STORED)",
    )
    ok(restore(saved))
    sql(target, r"INSERT INTO crewlog.blobs (body) VALUES ('\x000aff')")
    release("9002_rename.sql", "ALTER TABLE crewlog.blobs RENAME body TO content")
    where, newer = ("--data-dir", tmp_path, "--database-url"), empty_database(cluster)
    ok(admin("backup", tmp_path / "older", *where, target))

    assert "new database" in fails(admin("restore", tmp_path / "older", *where, new_database(cluster)))
    ok(admin("restore", tmp_path / "older", *where, newer))

    sql(newer, "INSERT INTO crewlog.blobs (content) VALUES ('')")
    assert sql(newer, "SELECT id, content, size FROM crewlog.blobs ORDER BY id") == [(1, b"\0\n\xff", 3), (2, b"", 0)]


def test_a_login_that_only_owns_its_database_can_restore_verify_and_back_up(saved, cluster, folder, tmp_path):
    with psycopg.connect(cluster.url(), autocommit=True) as conn:
        conn.execute(f"CREATE ROLE restorer LOGIN IN ROLE {schema.RUNTIME_ROLE}")
        conn.execute("CREATE DATABASE restored OWNER restorer")
        conn.execute("ALTER DATABASE restored SET TimeZone = 'Asia/Kolkata'")
    where = ("--data-dir", folder, "--database-url", cluster.url("restored", "restorer"))
    ok(admin("restore", saved, *where))
    assert "views match" in ok(admin("verify", *where))
    ok(admin("backup", tmp_path / "again", *where))


def test_a_backup_holds_outside_text_that_verifies_and_keys_only_sealed(source, back_up, tmp_path):
    crew = Crew(source)
    crew.vendor.add(crew.ana, "linear", idempotency_key="k")
    crew.envoy.outside_lookup(item="ENG-1")
    ok(back_up(tmp_path / "backup"))
    whole = gzip.decompress((tmp_path / "backup").read_bytes())
    assert (b"Login fails" in whole, KEY.encode() in whole) == (True, False)
