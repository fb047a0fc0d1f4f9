import codecs
import csv
import gzip
import json
import re
import subprocess
import sys
from pathlib import Path

import pytest

from commands.keyring import Keyring
from ops.client.proof import export
from projections import proof
from tests.ops.client.shell import Shell
from tests.projections.pages import walk
from tests.samples.history import AWKWARD
from tests.support.actions import head
from tests.support.crew import Crew
from tests.support.logs import audit, exported, fails, lines_of, ok, saved_head
from tests.support.server import serving

DOC = (Path(__file__).parents[3] / "docs/proof.md").read_text(encoding="utf-8")


@pytest.fixture(scope="module")
def team(server):
    crew = Crew(server)
    crew.submitted(title="=SUM(A1)", description=AWKWARD, criteria=["x" * 40_000])
    crew.ana.chat_post(project="WEB", to=crew.mia.handle, text="Between us")
    return crew


@pytest.fixture(scope="module")
def log(team, tmp_path_factory):
    return exported(team, tmp_path_factory.mktemp("export") / "log.jsonl")


def test_the_commands_work_from_a_shell_and_verify_loads_no_server_package(team, tmp_path):
    shell = Shell(tmp_path, team.server.url, team.aud.token)
    (shell.folder / "head.json").write_text(shell.ok("audit", "head"))
    shell.ok("audit", "export", "--output", "log.jsonl")
    assert (shell.folder / "log.jsonl").stat().st_mode & 0o077 == 0

    done = Shell(tmp_path).run("audit", "verify", "log.jsonl", "--head", "head.json", env={"PYTHONVERBOSE": "1"})

    assert f"is whole: {head(team)} events" in done.stdout
    loaded = set(re.findall(r"^import '([\w.]+)'", done.stderr, re.M))
    assert "ops.client.proof.chain" in loaded
    assert not loaded & {"commands", "domain", "projections", "psycopg", "ops.server", "ops.admin"}


def test_the_verifier_in_the_doc_accepts_an_export_and_no_edited_one(log, tmp_path):
    [program] = re.findall("```python\n(.*?)```", DOC, re.S)

    def run(content):
        (tmp_path / "log").write_bytes(content)
        return subprocess.run([sys.executable, "-I", "-c", program, tmp_path / "log"], capture_output=True).returncode

    whole = log.read_bytes()
    assert run(whole) == 0
    for edited in (whole.replace(b'"bot"', b'"mia"'), whole.replace(b"=SUM", b"=MAX"), whole[: whole.rindex(b"\n{")]):
        assert run(edited) == 1


def test_the_worked_example_in_the_doc_is_an_export_and_its_commands_give_its_hashes(tmp_path):
    [example] = re.findall("```jsonl\n(.*?)```", DOC, re.S)
    (path := tmp_path / "log").write_text(example)
    ok(audit("verify", path))
    [commands] = re.findall("```sh\n(printf.*?)```", DOC, re.S)
    printed = subprocess.run(["sh", "-c", commands.replace("sha256sum", "openssl sha256 -r")], capture_output=True)
    [_, event] = lines_of(path)
    assert re.findall("[0-9a-f]{64}", printed.stdout.decode()) == [
        json.loads(event["data"])["name"]["digest"],
        event["hash"],
    ]


def test_private_text_is_withheld_with_its_salt(team, log):
    [(salt,)] = team.server.sql("SELECT salt FROM crewlog.texts WHERE team = %s AND body = 'Between us'", team.team)
    for secret in (salt, "Between us"):
        assert secret not in log.read_text(encoding="utf-8")
        assert secret not in str(team.aud.audit_log(limit=200))
    ok(audit("verify", log))


@pytest.mark.parametrize(
    "resave",
    [
        lambda whole: whole.replace(b"\n", b"\r\n"),
        lambda whole: codecs.BOM_UTF8 + whole,
        lambda whole: whole + b"\r\n\n",
        lambda whole: whole.rstrip(),
        lambda whole: b"\n".join(json.dumps(json.loads(line), sort_keys=True).encode() for line in whole.splitlines()),
    ],
)
def test_an_export_as_people_pass_it_on_verifies_the_same(log, tmp_path, resave):
    (path := tmp_path / "log").write_bytes(resave(log.read_bytes()))
    assert ok(audit("verify", path)) == ok(audit("verify", log))


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda whole: b"", "is empty"),
        (lambda whole: whole[:40], "cut short"),
        (lambda whole: whole[:-30], "cut short"),
        (lambda whole: whole[: whole.rindex(b"\n{")], "cut short"),
        (lambda whole: whole + whole.splitlines()[-1], "added"),
        (lambda whole: whole.decode().encode("utf-16"), "UTF-16"),
        (lambda whole: whole.decode().encode("cp1252", "replace"), "not UTF-8"),
        (gzip.compress, "compressed"),
        (lambda whole: b'{"id": 1}\n', "not a Crewlog export"),
        (lambda whole: whole.replace(b'"via"', b'"approved":true,"via"'), "position: 1. Line 2 .* not an event"),
        (lambda whole: whole.replace(b'"position":', b'"position":1', 1), "signature"),
    ],
)
def test_a_spoilt_or_foreign_file_gets_its_cause(log, tmp_path, spoil, cause):
    (path := tmp_path / "log").write_bytes(spoil(log.read_bytes()))
    assert re.search(cause, fails(audit("verify", path)))


def test_csv_keeps_text_as_text_and_is_not_taken_for_proof(team, tmp_path):
    path = exported(team, tmp_path / "log.csv")
    with path.open(encoding="utf-8-sig", newline="") as file:
        rows = list(csv.DictReader(file))
    assert {int(row["position"]) for row in rows} == set(range(1, head(team) + 1))
    assert all(cell.isdigit() or cell[:1] in "'" for row in rows for cell in row.values())
    assert max(len(cell) for row in rows for cell in row.values()) < 32_767
    created = [row["text"][1:] for row in rows if row["type"] == "'task.created"]
    assert "".join(created) == "=SUM(A1)" + "x" * 40_000 + AWKWARD
    assert "is CSV" in fails(audit("verify", path))


@pytest.fixture
def rekeyed(server):
    with serving(server.database, clock=server.clock, keyring=Keyring()) as running:
        yield running


def test_a_saved_head_pins_the_key_and_the_team(team, log, crew, rekeyed, tmp_path):
    kept = saved_head(team, tmp_path / "head.json")
    elsewhere = team.aud.on(rekeyed)
    key = elsewhere.audit_head()["public_key"]  # another one
    ok(audit("export", "--output", path := tmp_path / "log", by=elsewhere))
    assert "not the key that you pinned" in fails(audit("verify", path, "--head", kept))
    assert "not the key that you pinned" in fails(audit("verify", log, "--key", key))
    ok(audit("verify", path, "--head", kept, "--key", key))
    assert "same team" in fails(audit("verify", log, "--head", saved_head(crew, tmp_path / "other.json")))
    assert "not a signed head" in fails(audit("verify", log, "--head", log))


def test_an_export_is_as_of_one_head_while_writes_go_on(crew, tmp_path, monkeypatch):
    def perform(action, args, perform=export.perform):
        if action["name"] == "audit_log":
            crew.task()
        return perform(action, args)

    assert crew.aud
    before = head(crew)
    monkeypatch.setattr(export, "PAGE", 3)
    monkeypatch.setattr(export, "perform", perform)
    assert f"is whole: {before} events" in ok(audit("verify", exported(crew, tmp_path / "log")))
    assert head(crew) > before


def test_a_failed_export_leaves_no_file_and_none_is_overwritten(team, tmp_path):
    assert "Only an auditor" in fails(audit("export", "--output", tmp_path / "log", by=team.ana))
    assert not list(tmp_path.iterdir())
    (path := tmp_path / "log").write_text("Earlier")
    assert "exists already" in fails(audit("export", "--output", path, by=team.aud))
    assert path.read_text() == "Earlier"
    assert "No such file" in fails(audit("export", "--output", tmp_path / "no/log", by=team.aud))


def test_an_export_keeps_within_the_rate_limit(crew, tmp_path, monkeypatch):
    monkeypatch.setattr(export, "PAGE", 1)
    with serving(crew.server.database, clock=crew.clock, rate_limit=200) as limited:
        for _ in range(300):
            crew.task()
        ok(audit("export", "--output", tmp_path / "log", by=crew.ana.on(limited)))
    assert crew.events("call.refused") == []


def test_raw_pages_are_bounded_in_bytes(crew, monkeypatch):
    for _ in range(4):
        crew.task(description="x" * 3000)
    everything = list(range(1, head(crew) + 1))
    assert [event["position"] for event in walk(crew.ana, "audit_log", "events")] == everything
    monkeypatch.setattr(proof, "LARGEST_PAGE", 4000)
    assert len(crew.ana.audit_log(limit=200)["events"]) == len(everything) - 2
    assert [event["position"] for event in walk(crew.ana, "audit_log", "events", limit=200)] == everything
