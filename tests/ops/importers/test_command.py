import csv
import io
import json
from pathlib import Path

import pytest

from commands.log import rebuild
from tests.ops.client.shell import Shell
from tests.samples.history import AWKWARD
from tests.support.actions import head, stored
from tests.support.crew import REVISION, at, passing
from tests.support.races import together

BEADS = str(Path(__file__).with_name("files") / "beads.jsonl")


@pytest.fixture
def shell(crew, tmp_path):
    return Shell(tmp_path, crew.server.url, crew.ana.token)


def bring(shell, content, *options, form="csv", project="WEB"):
    return shell.json("import", "-", "--project", project, "--from", form, *options, stdin=content.encode())


def counts(report):
    return report["created"], report["unchanged"], report["skipped"]


def exported(shell, project="WEB"):
    return [json.loads(line) for line in shell.ok("export", "--project", project).split("\n") if line]


def test_importing_an_old_file_again_reopens_and_changes_nothing(crew, shell):
    argv, before = ("import", BEADS, "--project", "web", "--from", "beads"), head(crew)
    dry = shell.json(*argv, "--dry-run")
    assert head(crew) == before
    assert (shell.json(*argv), counts(dry)) == (dry, (3, 0, 2))
    claim = crew.bot.task_claim(**at(crew.bot.task_get(task="WEB-3")))
    submitted = crew.bot.task_submit(**at(claim), attempt=claim["attempt"], revision=REVISION, evidence=passing(2))
    crew.ana.task_approve(**at(submitted), revision=REVISION)
    crew.ana.task_edit(**at(crew.ana.task_get(task="WEB-1")), title="Paying")
    before = head(crew)

    assert "WEB: 0 created, 3 unchanged, 2 skipped." in shell.on_terminal(*argv)
    assert head(crew) == before


def test_two_imports_at_once_make_each_task_once(crew, shell):
    content = "id,title,blocked by,comment\n" + "".join(f"{n},Task {n},{n - 1 or ''},Hi\n" for n in range(1, 701))

    reports = together([lambda: bring(shell, content)] * 2)

    assert sum(report["created"] for report in reports) == 700
    assert (len(crew.events("task.created")), len(crew.events("comment.created"))) == (700, 700)
    assert [(task["title"], len(task["comments"])) for task in exported(shell)] == [
        (f"Task {n}", 1) for n in range(1, 701)
    ]


def test_an_import_that_stopped_within_a_tasks_comments_is_finished_by_the_next(crew, shell):
    comments = [f"{n}" + "é" * 90_000 for n in range(14)]  # more than two requests hold
    first = {"source": "beads:a", "title": "A", "comments": comments[:1], "comment_count": 14}
    crew.ana.task_import(items=[first])
    doc = {"id": "a", "title": "A", "comments": [*comments, "Said since"]}

    assert counts(bring(shell, json.dumps(doc) + '\n{"title":"B"}', form="beads")) == (1, 1, 0)
    assert [comment["text"] for comment in exported(shell)[0]["comments"]] == comments


def test_another_file_with_the_same_ids_never_passes_as_imported(crew, shell):
    bring(shell, "id,title\n1,Paint\n")
    argv = ("import", "-", "--project", "WEB", "--from", "csv")

    assert "--source NAME" in shell.fails(*argv, stdin=b"id,title\n1,Plumb\n")
    assert counts(bring(shell, "id,title\n1,Plumb\n", "--renamed")) == (0, 1, 0)
    assert counts(bring(shell, "id,title\n1,Plumb\n", "--source", "the annex")) == (1, 0, 0)
    assert counts(bring(shell, "title\nSweep\nSweep\n")) == (2, 0, 0)
    assert counts(bring(shell, "title\nDust\nSweep\n")) == (1, 1, 0)
    for repository in ("one", "two"):
        issue = {"number": 1, "title": "Same", "url": f"https://github.com/acme/{repository}/issues/1"}
        assert counts(bring(shell, json.dumps([issue]), form="github")) == (1, 0, 0)


def test_a_later_file_may_build_on_an_earlier_one(crew, shell):
    bring(shell, "id,title,status\n1,Open,\n2,Finished,done\n3,Epic,\n")
    assert bring(shell, 'id,title,parent,blocked by\n4,Later,3,"1,2"\n')["left_out"] == []

    later = crew.ana.task_get(task="WEB-4")
    assert (later["dependencies"], later["waiting_on"]) == (["WEB-1", "WEB-2"], ["WEB-1"])


@pytest.mark.parametrize("form", ["jsonl", "csv"])
def test_an_export_reads_back_whole_and_changes_nothing_in_its_own_project(crew, shell, form):
    crew.ana.label_save(name="web")
    crew.ana.milestone_save(name="v1")
    epic = crew.task(title="=SUM(A1)", description=AWKWARD + "x" * 40_000, criteria=["'one\n- two", " 3"], priority=0)
    part = crew.task(parent=epic["task"], labels=["web"], milestone="v1", due="2027-03-04")
    crew.ana.task_edit(**at(epic), dependencies=[part["task"]])
    crew.mia.comment_create(task=part["task"], text="Mine")
    bring(shell, "id,title,status,parent,blocked by,comment\na b,Old,done,,c,Then\nc,Older,done,a b,,\n")
    crew.ana.project_create(key="APP", name="App")
    shell.ok("export", "--project", "WEB", "--output", f"tasks.{form}")
    before = head(crew)

    assert counts(shell.json("import", f"tasks.{form}", "--project", "WEB")) == (0, 4, 0)
    assert head(crew) == before
    report = shell.json("import", f"tasks.{form}", "--project", "APP", "--from", "csv")

    assert (counts(report), report["left_out"], report["notes"]) == ((4, 0, 0), [], [])
    was, now = exported(shell), json.loads(json.dumps(exported(shell, "APP")).replace("APP-", "WEB-"))
    [said] = was[1]["comments"]
    was[1]["comments"] = [{"text": f"mia wrote on {said['at']}:\n\nMine"}]
    assert now == was
    assert crew.ana.task_get(task="APP-1")["waiting_on"] == ["APP-2"]
    if form == "csv":
        _, *rows = csv.reader(io.StringIO((shell.folder / "tasks.csv").read_text("utf-8-sig")))
        assert all(cell in ("", "0", "2") or (cell[0] == "'" and len(cell) < 17_000) for row in rows for cell in row)

    async def again():
        async with await crew.server.gate.db.connect() as conn:
            await rebuild.rebuild(conn, crew.team)

    live = stored(crew, "views")
    crew.server.wait(again())
    assert stored(crew, "views") == live


def test_only_a_maintainer_imports_even_as_a_dry_run(crew, tmp_path):
    shell = Shell(tmp_path, crew.server.url, crew.mia.token)
    assert "access.role" in shell.fails("import", BEADS, "--project", "WEB", "--from", "beads", "--dry-run")
    assert "access.project" in shell.fails("export", "--project", "NOPE", "--format", "csv")


@pytest.mark.parametrize("criteria", ["", "Works\n" * 101], ids=["none", "too many"])
def test_text_that_stands_for_criteria_is_guarded_as_they_are(crew, shell, criteria):
    bring(shell, f'title,description,criteria\nPay,By card and by cheque,"{criteria}"\n')
    claim = crew.bot.task_claim_next()
    held = {**at(claim), "attempt": claim["attempt"]}
    held |= at(crew.bot.task_edit(**held, priority=1))
    held |= at(crew.bot.task_submit(**held, revision=REVISION, evidence=passing()))

    for change in ({"title": "Do nothing"}, {"description": "By card"}, {"clear": ["description"]}):
        crew.bot.refused("access.role", "task_edit", **held, **change)
    crew.ana.task_edit(**at(held), description="By card, cheque and cash")
    edited = crew.ana.task_get(task="WEB-1")
    assert (edited["state"], edited["evidence"]) == ("active", [])

    held |= at(crew.ana.task_edit(**at(edited), criteria=["A card is charged"]))
    crew.bot.task_edit(**held, title="Pay by card")


def test_a_whole_number_may_have_an_exponent(shell):
    report = bring(shell, "title,priority\nA,0E+00\nB,1.00E+00\n", "--dry-run")
    assert ([task["priority"] for task in report["tasks"]], report["notes"]) == ([0, 1], [])
