"""What the database itself guarantees about the log."""

from functools import partial
from hashlib import sha256

import psycopg
import pytest

from commands.log.schema import RUNTIME_ROLE
from tests.support.actions import COMMANDS, perform
from tests.support.races import together

CHANGES = [
    "UPDATE crewlog.events SET actor = 'x'",
    "DELETE FROM crewlog.events",
    "TRUNCATE crewlog.events",
    "UPDATE crewlog.audited SET actor = 'x'",
    "DELETE FROM audit.events",
    "INSERT INTO crewlog.events SELECT * FROM crewlog.events ON CONFLICT (team, position) DO UPDATE SET actor = 'x'",
]
# Every field as Postgres prints it, so that nothing of Crewlog's is trusted.
HASHED = """SELECT hash, team, position::text, stream, version::text, type,
                   to_char(at AT TIME ZONE 'UTC', 'YYYY-MM-DD"T"HH24:MI:SS.US"+00:00"'),
                   actor, actor_kind, token_id, on_behalf_of, via, project, subject, data::text
            FROM crewlog.events e WHERE team = %s ORDER BY e.position"""


@pytest.mark.parametrize("replication", ["origin", "replica"])
@pytest.mark.parametrize("role", [RUNTIME_ROLE, "NONE"], ids=["runtime", "owner"])
def test_nobody_can_change_the_log(crew, role, replication):
    before = crew.events()
    for change in CHANGES:
        with pytest.raises(psycopg.errors.InsufficientPrivilege):
            crew.server.sql(f"SET session_replication_role = {replication}; SET ROLE {role}; {change}")
    assert crew.events() == before


@pytest.mark.parametrize(
    "statement",
    [
        "ALTER TABLE crewlog.events DISABLE TRIGGER append_only",
        "DROP TABLE crewlog.events CASCADE",
        "DROP FUNCTION crewlog.refuse_change CASCADE",
        "UPDATE crewlog.texts SET body = ''",
    ],
)
def test_the_servers_own_connections_do_not_own_the_log(server, statement):
    async def run():
        async with server.gate.db.writing() as conn, conn.transaction(force_rollback=True):
            await conn.execute(statement)

    with pytest.raises(psycopg.errors.InsufficientPrivilege):
        server.wait(run())


def test_positions_are_gapless_and_the_chain_follows_from_the_stored_bytes(crew, other_server):
    for action in COMMANDS:
        perform(crew, action)
    clients = [client.on(server) for client in (crew.ana, crew.vic) for server in (crew.server, other_server)] * 6
    task = {"project": "WEB", "title": "é😀", "criteria": ["C"], "allow_duplicate": True}
    together([partial(client.send, "task_create", **task) for client in clients])

    rows, previous = crew.server.sql(HASHED, crew.team), "0" * 64
    for stored, *fields in rows:
        previous = sha256("\n".join([previous, *(field or "" for field in fields)]).encode()).hexdigest()
        assert stored == previous
    assert [int(row[2]) for row in rows] == list(range(1, len(rows) + 1))
    assert [row[6] for row in rows] == sorted(row[6] for row in rows)
    assert crew.server.sql("SELECT position, hash FROM crewlog.heads WHERE team = %s", crew.team) == [
        (len(rows), previous)
    ]


def test_time_never_goes_backwards_within_a_team(crew):
    crew.task()
    crew.clock.advance(hours=-1)
    try:
        crew.task()
    finally:
        crew.clock.advance(hours=1)
    first, second = crew.events("task.created")
    assert first["at"] == second["at"]


def test_erasing_text_takes_its_words_and_salt_and_leaves_the_log_whole(crew):
    task = crew.task(title="A pasted secret")["task"]
    log, title = crew.events(), crew.events("task.created")[0]["data"]["title"]

    [(salt, body)] = crew.server.sql(
        "DELETE FROM crewlog.texts WHERE (team, position, index) = (%s, %s, %s) RETURNING salt, body",
        *(crew.team, title["position"], title["index"]),
    )

    assert sha256((salt + body).encode()).hexdigest() == title["digest"]
    assert crew.events() == log
    assert salt not in str(log)
    packet = crew.ana.task_get(task=task)
    assert (packet["title"]["erased"], packet["criteria"][0]["text"]) == (True, "Works")
    assert "pasted" not in str([packet, crew.ana.board(), crew.ana.audit()])
