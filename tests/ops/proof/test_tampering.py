"""Whatever the database's superuser does to a log, both verifiers name where."""

import re
from datetime import UTC

import msgspec
import pytest
from msgspec import Raw

from commands.log.records import EventRow, chain
from domain.text import Text, digest
from ops.admin import verify, views
from ops.client.proof import chain as verifier
from ops.client.proof import export
from tests.support.actions import head, stored
from tests.support.logs import admin, audit, exported, fails, ok, saved_head, unguarded

HERE = "WHERE team = %(team)s AND position = %(at)s"
TAMPERING = {
    "data": (f"UPDATE crewlog.events SET data = replace(data::text, 'ity\":2', 'ity\":0')::json {HERE}", "edited"),
    "actor": (f"UPDATE crewlog.events SET actor = 'mia' {HERE}", "edited"),
    "time": (f"UPDATE crewlog.events SET at = at - interval '1 microsecond' {HERE}", "edited"),
    "null": (f"UPDATE crewlog.events SET on_behalf_of = '' {HERE}", "edited"),
    "hash": (f"UPDATE crewlog.events SET hash = repeat('a', 64) {HERE}", "edited"),
    "deletion": (f"DELETE FROM crewlog.events {HERE}", "deleted"),
    "reordering": (
        f"""UPDATE crewlog.events SET position = -1 {HERE};
            UPDATE crewlog.events SET position = %(at)s WHERE team = %(team)s AND position = %(at)s + 1;
            UPDATE crewlog.events SET position = %(at)s + 1 WHERE team = %(team)s AND position = -1""",
        "moved",
    ),
    "changed text": (f"UPDATE crewlog.texts SET body = 'Other' {HERE} AND index = 1", "Text 1 .* changed"),
    "text moved into its salt": (
        f"UPDATE crewlog.texts SET salt = salt || left(body, 2), body = substr(body, 3) {HERE}",
        "changed",
    ),
    "missing text": (f"DELETE FROM crewlog.texts {HERE} AND index = 1", "no later event redacts it"),
    "added text": ("INSERT INTO crewlog.texts VALUES (%(team)s, %(at)s, 7, repeat('a', 32), 'More')", "added"),
}


@pytest.fixture(autouse=True)
def small_chunks(monkeypatch):
    monkeypatch.setattr(verify, "_CHUNK", 7)
    monkeypatch.setattr(verify, "_CHUNK_BYTES", 20)


@pytest.fixture
def at(crew):
    """The position of a task's creation, with events on both sides."""
    assert crew.aud
    crew.submitted()
    return crew.events("task.created")[0]["position"]


def tamper(crew, statements, at=None):
    with unguarded(crew.server.database) as conn:
        for statement in statements.split(";"):
            conn.execute(statement, {"team": crew.team, "at": at})


def rechain(crew):
    """Make every hash and the head row agree with the events as they now are."""
    with unguarded(crew.server.database) as conn:
        previous, columns = "0" * 64, ", ".join(EventRow.__struct_fields__[:-2])
        select = f"SELECT {columns}, data::text FROM crewlog.events WHERE team = %s ORDER BY position"
        for *fields, data in conn.execute(select, (crew.team,)).fetchall():
            row = EventRow(*fields, Raw(data))
            row.at = row.at.astimezone(UTC)
            previous = chain(previous, crew.team, row)
            values = {"team": crew.team, "at": row.position, "hash": previous, "time": row.at}
            conn.execute(f"UPDATE crewlog.events SET hash = %(hash)s {HERE}", values)
        conn.execute(
            "UPDATE crewlog.heads SET position = %(at)s, hash = %(hash)s, at = %(time)s WHERE team = %(team)s", values
        )


def live(crew, *options):
    return admin("verify", "--database-url", crew.server.database, "--team", crew.team, *options)


def both(crew, folder, *options):
    path = exported(crew, folder / f"{len(list(folder.iterdir()))}.jsonl")
    return audit("verify", path, *options), live(crew, "--log-only", *options)


@pytest.mark.parametrize("kind", TAMPERING)
def test_tampering_is_named_at_its_position(crew, at, tmp_path, kind):
    statements, cause = TAMPERING[kind]
    tamper(crew, statements, at)
    for result in both(crew, tmp_path):
        assert re.search(f"First bad position: {at}[.] .*{cause}", fails(result))


def test_a_missing_text_is_named_before_a_later_edit(crew, at, tmp_path):
    tamper(crew, TAMPERING["missing text"][0], at)
    tamper(crew, TAMPERING["actor"][0], at + 1)
    for result in both(crew, tmp_path):
        assert f"First bad position: {at}." in fails(result)


def test_a_cut_tail_is_caught_by_a_saved_head(crew, at, tmp_path):
    kept = saved_head(crew, tmp_path / "head.json")
    for table in ("events", "texts"):
        tamper(crew, f"DELETE FROM crewlog.{table} WHERE team = %(team)s AND position > %(at)s", at)
    for result in both(crew, tmp_path):
        assert f"First bad position: {at + 1}." in fails(result)
    rechain(crew)
    assert all(map(ok, both(crew, tmp_path)))
    for result in both(crew, tmp_path, "--head", kept):
        assert re.search(f"First bad position: {at + 1}[.] .* cut short", fails(result))


def test_a_rewritten_chain_is_caught_between_two_saved_heads(crew, tmp_path):
    earlier, first = saved_head(crew, tmp_path / "earlier.json"), head(crew) + 1
    crew.submitted()
    later = saved_head(crew, tmp_path / "later.json")
    assert all(map(ok, both(crew, tmp_path, "--head", earlier, "--head", later)))
    tamper(crew, TAMPERING["actor"][0], first)
    rechain(crew)
    for result in both(crew, tmp_path, "--head", earlier, "--head", later):
        assert f"rewritten somewhere from position {first} to {head(crew)}" in fails(result)


def redact(crew, at):
    tamper(
        crew,
        f"""DELETE FROM crewlog.texts {HERE};
            INSERT INTO crewlog.events (team, position, stream, version, type, at, actor, actor_kind, via, data, hash)
            SELECT team, position + 1, 'redaction:1', 1, 'text.redacted', at, 'ana', 'person', 'rest',
                   json_build_object('position', %(at)s), '' FROM crewlog.heads WHERE team = %(team)s""",
        at,
    )
    rechain(crew)


def test_an_export_starts_again_if_a_text_is_redacted_meanwhile(crew, at, tmp_path, monkeypatch):
    def perform(action, args, perform=export.perform):
        if action["name"] == "audit_log" and not crew.events("text.redacted"):
            redact(crew, at)
        return perform(action, args)

    monkeypatch.setattr(export, "perform", perform)
    assert f"is whole: {head(crew) + 1} events" in ok(audit("verify", exported(crew, tmp_path / "log")))


def test_only_a_redaction_of_that_position_excuses_a_missing_text(crew, at, tmp_path):
    last = head(crew)
    redact(crew, at)
    assert all(map(ok, both(crew, tmp_path)))
    tamper(crew, f"DELETE FROM crewlog.texts {HERE}", last)
    for result in both(crew, tmp_path):
        assert f"First bad position: {last}." in fails(result)


def test_a_text_that_is_put_back_after_its_redaction_is_caught(crew, at, tmp_path):
    with unguarded(crew.server.database) as conn:
        kept = conn.execute(f"SELECT * FROM crewlog.texts {HERE}", {"team": crew.team, "at": at}).fetchone()
    redaction = crew.ana.text_redact(position=at, reason="A secret")["position"]
    assert all(map(ok, both(crew, tmp_path)))
    with unguarded(crew.server.database) as conn:
        conn.execute("INSERT INTO crewlog.texts VALUES (%s, %s, %s, %s, %s)", kept)
    for result in both(crew, tmp_path):
        assert re.search(f"First bad position: {at}[.] Event {redaction} .* put back", fails(result))


def test_a_private_text_may_be_missing_but_not_changed(crew):
    said = crew.ana.chat_post(project="WEB", to=crew.mia.handle, text="Between us")["message"]
    tamper(crew, f"UPDATE crewlog.texts SET body = 'Other' {HERE}", said)
    assert f"First bad position: {said}." in fails(live(crew))
    tamper(crew, f"DELETE FROM crewlog.texts {HERE}", said)
    ok(live(crew))


@pytest.mark.parametrize(
    "statement",
    [
        "UPDATE crewlog.heads SET hash = repeat('a', 64)",
        "UPDATE crewlog.heads SET position = position - 1",
        "UPDATE crewlog.heads SET at = at + interval '1 day'",
        "DELETE FROM crewlog.heads",
    ],
)
def test_the_head_row_must_match_the_log(crew, statement):
    tamper(crew, statement + " WHERE team = %(team)s")
    assert "head row" in fails(live(crew))


def test_a_text_with_no_event_is_caught(crew):
    tamper(crew, TAMPERING["added text"][0], 9000)
    assert "First bad position: 9000." in fails(live(crew))


@pytest.mark.parametrize(
    ("statement", "named"),
    [
        ("UPDATE views.people SET role = 'admin' WHERE handle = 'mia' AND team = %(team)s", "views.people .*'.* mia'"),
        ("DELETE FROM views.tasks WHERE team = %(team)s", "views.tasks .*WEB-1"),
        ("INSERT INTO views.roles VALUES (%(team)s, 'WEB', 'eve', 'maintainer')", "views.roles .*WEB eve"),
    ],
)
def test_a_view_that_differs_from_the_log_is_named_and_left_as_it_is(crew, at, statement, named):
    assert "views match" in ok(live(crew))
    tamper(crew, statement)
    before = stored(crew, "views")
    assert re.search(named, fails(live(crew)))
    assert stored(crew, "views") == before


def test_writes_go_on_while_the_views_are_checked(crew, at, monkeypatch):
    async def replay_then_write(*args, replay=views.replay):
        await replay(*args)
        crew.submitted()

    monkeypatch.setattr(views, "replay", replay_then_write)
    before = head(crew)
    assert f"{before} events. Its views match it." in ok(live(crew))
    assert head(crew) > before


@pytest.mark.parametrize("private", [False, True])
def test_a_text_from_an_outside_service_is_found_by_the_verifier(private):
    pointer = Text(1, 0, digest("a" * 32, "Words"), private, source="github")
    data = msgspec.json.encode({"result": pointer}).decode()
    assert verifier._pointers(data) == [("1", "0", pointer.digest, ',"private":true' * private)]
