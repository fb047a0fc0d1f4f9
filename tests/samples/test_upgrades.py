"""This Crewlog reads every log that an earlier one wrote, and refuses what only a later one could."""

import json

import psycopg
import pytest

from commands.catalog import CATALOG
from commands.tokens import mint
from domain.aggregates import TOPICS
from tests.ops.server.shell import shell
from tests.projections.pages import walk
from tests.samples import FOLDER
from tests.support.actions import QUERIES
from tests.support.crew import Client
from tests.support.logs import admin, audit, lines_of, ok
from tests.support.server import empty_database, new_database, serving

SAMPLES = sorted(FOLDER.glob("*.jsonl"))


def load(url, sample):
    [header, *events] = lines_of(sample)
    head = header["head"]
    texts = [
        {**text, "position": event["position"], "body": text["text"]} for event in events for text in event["texts"]
    ]
    with psycopg.connect(url) as conn:
        for table, rows in (("heads", [head]), ("events", events), ("texts", texts)):
            # `data` is a string here, and has to be stored as the JSON that it holds.
            encoded = [
                json.dumps({**row, "team": head["team"], "data": None})[:-1] + f',"data":{row.get("data", 0)}}}'
                for row in rows
            ]
            into = f"crewlog.{table}"
            conn.execute(
                f"INSERT INTO {into} SELECT * FROM json_populate_recordset(NULL::{into}, %s)",
                (f"[{','.join(encoded)}]",),
            )
    return head, events


def test_the_samples_hold_every_type_of_event():
    missing = set(TOPICS) - {line.get("type") for sample in SAMPLES for line in lines_of(sample)}
    assert not missing, (
        f"No sample log holds {', '.join(sorted(missing))}. Run `uv run python -m tests.samples`, and commit the "
        "sample. If no call in tests/support/actions writes the type, first add a @step to tests/samples/history.py."
    )


@pytest.mark.parametrize("sample", SAMPLES, ids=lambda path: path.stem)
def test_a_sample_verifies_restores_rebuilds_and_answers(cluster, tmp_path, sample):
    ok(audit("verify", sample))
    head, events = load(loaded := new_database(cluster), sample)
    where, restored = ("--data-dir", tmp_path, "--database-url"), empty_database(cluster)
    ok(admin("backup", tmp_path / "backup", *where, loaded))
    ok(admin("restore", tmp_path / "backup", *where, restored))
    assert "views match" in ok(admin("verify", *where, restored))

    with serving(restored) as server:
        ana, aud = (
            Client(server, server.wait(server.gate.operate(head["team"], lambda tx, who=who: mint(tx, who, who))).token)
            for who in ("ana", "aud")
        )
        assert [event["hash"] for event in walk(aud, "audit", "events", limit=200)][:-2] == [e["hash"] for e in events]
        created = [event for event in events if event["type"] == "task.created"]
        shelves = [walk(aud, "board", "tasks", limit=200, archived=archived) for archived in (None, "true")]
        assert sum(map(len, shelves)) == len(created)
        for event in created:
            assert aud.task_get(task=event["subject"], as_of=event["position"])["title"]["text"] == "".join(
                t["text"] for t in event["texts"][:1]
            )
        for action in QUERIES:
            args = {"task": created[0]["subject"]} if "task" in CATALOG[action].schema.get("required", ()) else {}
            assert ana.send(action, **args)[0] < 500, action
        ana.task_create(project="WEB", title="After the upgrade", criteria=["Works"])


@pytest.mark.parametrize(
    ("statement", "said"),
    [
        ("INSERT INTO crewlog.migrations (name) VALUES ('9999_later.sql')", "newer Crewlog (9999_later.sql)"),
        (
            """INSERT INTO crewlog.events (team, position, stream, version, type, at, actor, actor_kind, via,
                                           data, hash)
               SELECT team, position + 1, 'x:1', 1, 'task.teleported', at, '', '', '', '{}', '' FROM crewlog.heads""",
            "'task.teleported', which this Crewlog does not know",
        ),
    ],
    ids=["migration", "event"],
)
def test_a_server_refuses_to_start_on_what_a_newer_one_wrote(cluster, tmp_path, statement, said):
    load(url := new_database(cluster), SAMPLES[0])
    with psycopg.connect(url) as conn:
        conn.execute(statement)
    with shell() as crewlog:
        assert said in crewlog("serve", "--port", 0, "--database-url", url, "--data-dir", tmp_path).fails()
