import json
import random
from datetime import date
from pathlib import Path

import pytest

from ops.client.failure import Failure
from ops.importers import formats, plan, report
from ops.importers.order import Edge, in_order
from ops.importers.records import Reading

FILES = Path(__file__).with_name("files")
SHEET = (FILES / "csv.csv").read_text()


@pytest.fixture
def planned(tmp_path):
    """The tasks by title, and the report, of a first import."""

    def run(content, form="csv", encoding="utf-8", **reading):
        (path := tmp_path / "file").write_bytes(content if isinstance(content, bytes) else content.encode())
        form, backlog = formats.read(str(path), form, encoding, Reading(**reading))
        made = plan.plan(backlog, f"{form}:", lambda sources: {}, renamed=False)
        return {task.title: task for task in made.tasks}, report.report("WEB", made, {t.source for t in made.tasks})

    return run


def sample(form):
    return next(FILES.glob(f"{form}.*")).read_text()


def refused(planned, *args, **options):
    with pytest.raises(Failure) as caught:
        planned(*args, **options)
    return f"{caught.value.body['reason']} {caught.value.body['next']}"


@pytest.mark.parametrize("form", ["beads", "github", "linear", "jira", "taskmaster", "csv"])
def test_every_format_keeps_states_parents_and_blocking_edges(planned, form):
    tasks, _ = planned(sample(form), form)
    epic, cards, provider = tasks["Checkout"], tasks["Take cards"], tasks["Pick a provider"]

    assert (cards.state, provider.state, epic.priority) == ("ready", "done", 2 if form == "github" else 0)
    assert (cards.parent, cards.blocked_by) == (epic.source, [provider.source])
    assert list(tasks).index("Take cards") > max(map(list(tasks).index, ("Checkout", "Pick a provider")))
    assert form in ("beads", "csv") or tasks["Take cheques"].state == "cancelled"
    assert form in ("github", "taskmaster") or epic.due == date(2027, 3, 4)


def test_repeated_headers_lose_nothing(planned):
    tasks, _ = planned(sample("jira"), "jira")
    assert tasks["Checkout"].labels == ["shop", "web"]
    assert tasks["Take cards"].comments == [
        "5b10a wrote on 01/May/26 9:00 AM:\n\nSoon; very",
        "5b10b wrote on 02/May/26 9:00 AM:\n\nGood",
    ]


def test_every_row_and_edge_left_out_has_a_reason(planned):
    tasks, result = planned(sample("beads") + '{"id":"sh-1","title":"Twin"}\n{"id":7}\n[]\n3', "beads")
    assert tasks["Take cards"].criteria == ["A card is charged", "A refusal is shown"]
    assert (result["created"], result["skipped"]) == (3, 5)
    assert [(each["where"], each["what"], each["reason"][:18]) for each in result["left_out"]] == [
        ("line 3", "related sh-1", "Crewlog has only b"),
        ("line 3", "blocked by sh-9", "It is not in the f"),
        ("line 5", "row", "It was deleted."),
        ("line 6", "row", "It is a 'memory', "),
        ("line 7", "row", "Its id is also tha"),
        ("line 8", "row", "It has no title."),
        ("line 10", "row", "It is not a JSON o"),
    ]


def test_an_edge_to_cancelled_work_is_left_out_and_a_guard_apostrophe_goes(planned):
    tasks, result = planned(sample("linear"), "linear")
    assert [(each["what"], each["reason"]) for each in result["left_out"]] == [("blocked by SH-4", "It is cancelled.")]
    assert tasks["Take cards"].description == "- Visa first, café later"


SAVED = {
    "bom and crlf": "\ufeff" + SHEET.replace("\n", "\r\n"),
    "semicolons": SHEET.replace(",", ";").replace("; ", ", "),
    "tabs": SHEET.replace(",", "\t").replace("\t ", ", "),
    "header case": SHEET.replace("id,title", " ID , TITLE").replace("blocked by", "Blocked_By"),
    "title and blank rows": "Tasks, spring\nName\n\n" + SHEET.replace("\n3,", "\n,,,\n\n3,"),
    "short rows": SHEET.replace("2,,,,\n", "2\n"),
    "day first": SHEET.replace("2027-03-04", "04/03/2027").replace("2027-03-25", "25/03/2027"),
    "month first": SHEET.replace("2027-03-04", "3/4/27").replace("2027-03-25", "3/25/27"),
    "words and serials": SHEET.replace("2027-03-04", "4 March 2027").replace("2027-03-25", "46471"),
    "exponents and wide letters": SHEET.replace(",1,3\n", ",1.00E+00,３\n").replace("done", "ｄｏｎｅ"),
    "decimals": SHEET.replace(",1,3\n", ",1.0,3.0\n"),
}


@pytest.mark.parametrize("how", SAVED)
def test_a_file_as_people_save_it_reads_like_a_clean_one(planned, how):
    assert SAVED[how] != SHEET
    assert planned(SAVED[how])[1] == planned(SHEET)[1]


@pytest.mark.parametrize("number", ['"10,001"', "10.001", "10 001", "1.0001E+04", "10001.0"])
def test_a_number_that_a_spreadsheet_respelled_still_names_its_issue(planned, number):
    tasks, result = planned(sample("jira").replace(",,,10001,", f",,,{number},") + "Total,,,\n", "jira")
    assert (tasks["Take cards"].parent, result["created"], result["skipped"]) == ("jira:SH-1", 4, 1)


def test_an_id_saved_with_a_point_is_the_same_id(planned):
    clean = sample("taskmaster")
    assert planned(clean.replace('"id": 1,', '"id": 1.0,'), "taskmaster")[1] == planned(clean, "taskmaster")[1]


def test_an_ambiguous_date_stops_with_its_line_and_the_option(planned):
    content = "title,due\nA,2027-01-02\nB,03/04/2027\n"
    message = refused(planned, content)
    assert all(part in message for part in ("line 3", "03/04/2027", "--date-order"))
    assert [task.due for task in planned(content, day_first=True)[0].values()] == [date(2027, 1, 2), date(2027, 4, 3)]
    assert "line 3 its month" in refused(planned, "title,due\nA,13/04/2027\nB,04/13/2027\n")


@pytest.mark.parametrize(
    ("content", "form", "cause"),
    [
        ("title\ncafé".encode("cp1252"), "csv", "--encoding"),
        ("title\nA".encode("utf-16-le"), "csv", "--encoding"),
        ('title\n"A\nB\n', "csv", "line 2"),
        ("a,b\n1,2", "csv", "no header"),
        ('{"title":"A"}\n{"title":', "beads", "line 2"),
        ("[" * 100_000, "github", "not valid JSON"),
        (" \n", "github", "is empty"),
        ("[]", "taskmaster", "no list"),
        ('{"title":"A"}', "crewlog", "--from"),
    ],
    ids=range(9),
)
def test_a_file_that_cannot_be_read_is_refused_with_the_cause(planned, content, form, cause):
    assert cause in refused(planned, content, form)


def test_another_encoding_can_be_named(planned):
    assert planned(SHEET.encode("utf-16"), encoding="utf-16")[1] == planned(SHEET)[1]


def test_what_does_not_fit_is_kept_as_text_and_noted(planned):
    token = "crew_" + "ab" * 24
    doc = {"title": "t" * 600, "description": f"a\0{token}" + "d" * 150_000, "status": "odd", "priority": 9}
    doc |= {"labels": ["a,b"], "due_at": "March", "acceptance_criteria": "\n".join(map(str, range(101)))}
    tasks, result = planned(json.dumps(doc), "beads")
    [task] = tasks.values()
    whole = "".join([task.description, *task.comments])

    assert all(part in whole for part in ("t" * 600, "d" * 150_000, "odd", "a,b", "March", "- 100"))
    assert (token in whole, "\0" in whole, len(task.title), len(result["notes"])) == (False, False, 500, 9)


def test_cycles_are_cut_at_a_dependency_and_an_epic_may_wait_on_its_subtask(planned):
    rows = "1,A,,2\n2,B,,1\n3,Epic,,4\n4,Part,3,\n5,Top,,\n6,Under,5,5\n7,Self,7,\n"
    tasks, result = planned("id,title,parent,blocked by\n" + rows)
    assert [(each["id"], each["what"]) for each in result["left_out"]] == [
        ("2", "blocked by 1"),
        ("6", "blocked by 5"),
        ("7", "parent 7"),
    ]
    assert (tasks["Part"].blocks, tasks["Under"].parent) == (["csv:3"], "csv:5")


def test_any_graph_is_ordered_by_the_edges_that_remain():
    rng = random.Random(1)
    for _ in range(300):
        edges = {a: [Edge(a, b, rng.random() < 0.4) for b in rng.sample("abcdefg", 2)] for a in "abcdefg"}
        order, cut = in_order(edges)
        kept = [edge for each in edges.values() for edge in each if edge not in cut]
        assert sorted(order) == list(edges)
        assert all(order.index(edge.end) < order.index(edge.start) for edge in kept)
