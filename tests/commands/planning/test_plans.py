import json

import pytest

from domain.planning.paths import overlapping
from tests.model.batches import assert_views_equal_a_rebuild, in_one_batch
from tests.support.actions import stored
from tests.support.crew import at
from tests.support.mcp import McpClient


def test_a_holder_plans_and_ticks_without_moving_the_version(crew):
    held, bot = crew.claimed(), McpClient(crew.bot)
    items = [{"id": "code", "text": "Code"}, {"text": "Ship"}, {"id": "Test", "text": "Test", "parent": "code"}]
    bot.task_plan(**held, plan="# Steps", checklist=items)
    reply = bot.task_plan(**held, tick=["test"], plan="", checklist=[])

    packet = crew.vic.task_get(task="WEB-1")
    assert at(reply) == at(packet) == at(held)
    assert packet["plan"]["text"] == "# Steps"
    assert [(item["id"], item["done"]) for item in packet["checklist"]] == [
        ("code", False),
        ("test", True),
        ("2", False),
    ]
    assert crew.vic.board()["tasks"][0]["checklist_progress"] == {"done": 1, "total": 3}
    circle = [{"text": "A", "parent": "2"}, {"text": "B", "parent": "1"}]
    for bad in ({}, {"tick": ["nope"]}, {"checklist": circle}, {"checklist": [items[0]] * 2}):
        crew.bot.refused("input.invalid", "task_plan", **held, **bad)
    bot.task_plan(**held, clear=["plan", "checklist"])
    assert [crew.vic.task_get(task="WEB-1")[name] for name in ("plan", "checklist")] == [None, []]


def test_a_packet_stays_small_with_a_long_plan_and_a_big_tree(crew):
    held, long = crew.claimed(), "word " * 95
    crew.bot.task_plan(**held, plan=long * 200, checklist=[{"text": long, "done": n < 80} for n in range(100)])
    for parent in ("WEB-1", "WEB-2"):
        child = {"criteria": ["Works"], "parent": parent}
        in_one_batch(crew, *((crew.ana, "task_create", {"title": f"{long}{n}", **child}) for n in range(30)))

    for packet in (crew.bot.task_get(task="WEB-1"), crew.bot.task_claim(**at(held), takeover=True)):
        assert len(json.dumps(packet, separators=(",", ":"))) < 10_000
        assert packet["subtask_progress"] == {"done": 0, "total": 30}
        assert (packet["checklist"][0]["id"], packet["subtasks"][0]["task"]) == ("81", "WEB-2")
    full = crew.bot.task_get(task="WEB-1", full=True)
    assert (len(full["checklist"]), len(full["subtasks"]), full["subtasks"][1]["parent"]) == (100, 60, "WEB-2")
    past = crew.bot.task_get(task="WEB-1", as_of=full["position"])
    assert past["subtasks"] == crew.bot.task_get(task="WEB-1")["subtasks"]


def test_the_roadmap_and_board_follow_labels_and_milestones(crew):
    names = ["Good  First Issue", "type: bug", "缺陷/界面 🐛"]
    crew.bot.refused("label.not_found", "task_create", title="A", criteria=["B"], labels=names)
    crew.ana.refused("input.invalid", "label_save", name="two\nlines")
    for name in names:
        crew.mia.label_save(name=name)
    crew.mia.milestone_save(name="Later", due="2999-01-01")
    crew.mia.milestone_save(name="v1", due="2020-01-01")
    crew.task(labels=names, milestone="V1")
    crew.ana.task_state(**at(crew.task(milestone="v1")), state="cancelled")
    crew.ana.task_edit(**at(crew.task(milestone="v1", labels=["type: bug"])), milestone="later", priority=0)

    def found(**filters):
        return [card["task"] for card in crew.vic.board(**filters)["tasks"]]

    milestones = [(each["name"], each["total"], each["overdue"]) for each in crew.vic.roadmap()["milestones"]]
    assert milestones == [("v1", 1, True), ("later", 1, False)]
    assert (found(label="Type: Bug"), found(milestone="v1")) == (["WEB-3", "WEB-1"], ["WEB-1", "WEB-2"])
    assert found(label="type: bug", milestone="v1") == ["WEB-1"]
    board = crew.vic.board()
    crew.mia.label_remove(name="type: bug")
    assert found(label="type: bug") == []
    claim = crew.bot.task_claim(task="WEB-1", version=1)
    assert claim["labels"] == crew.vic.task_get(task="WEB-1")["labels"] == ["good first issue", "缺陷/界面 🐛"]
    assert crew.vic.board(as_of=board["position"]) == board
    assert_views_equal_a_rebuild(crew)


@pytest.mark.parametrize(
    ("one", "other", "meet"),
    [
        ("src/api", "./src/api/app.py", True),
        ("src/api/", "src/apis", False),
        ("src\\api", "src/*/app.py", True),
        ("src/*.py", "src/app.ts", False),
        ("src/test_*", "src/*.py", True),
        ("src/*.py", "src/*.md", False),
        ("**/*.py", "docs/a/b.md", False),
        ("**/*.py", "src/a/b.py", True),
        ("src/**/*.py", "src/api", True),
        ("src/**", "docs", False),
        ("a?c.py", "abc.py", True),
        (".", "src", True),
    ],
)
def test_paths_meet_by_prefix_or_glob(one, other, meet):
    assert bool(overlapping([one], [other])) == bool(overlapping([other], [one])) == meet


def test_overlap_is_told_only_of_live_claims_in_the_project(crew):
    crew.ana.project_create(key="API", name="Api")
    crew.ana.task_claim(**at(crew.task(project="API")), paths=["src"])
    crew.bot.whoami(), crew.rival.whoami()
    first, second = in_one_batch(
        crew,
        (crew.bot, "task_claim", {**at(crew.task()), "paths": ["src/billing", "docs"]}),
        (crew.bot, "task_claim", {**at(crew.task()), "paths": ["src/**"]}),
    )
    warning = [{"task": "WEB-1", "holder": "bot", "paths": ["src/billing"]}]
    assert (first["overlaps"], second["overlaps"]) == ([], warning)

    crew.clock.advance(minutes=20)
    save = {**at(second), "attempt": second["attempt"], "checkpoint": "A", "next_step": "B", "paths": ["src/billing/a"]}
    assert [crew.bot.task_checkpoint(**save, idempotency_key="k")["overlaps"] for _ in range(2)] == [warning] * 2
    holding = {table for table, rows in stored(crew, "crewlog", "views").items() if "src/billing" in str(rows)}
    assert holding == {"crewlog.texts"}
    crew.clock.advance(minutes=20)
    assert [each["task"] for each in crew.rival.task_claim(**at(crew.task()), paths=["."])["overlaps"]] == ["WEB-2"]


def test_allow_saves_a_checkpoint_and_its_card_names_overlaps_without_their_paths(crew):
    crew.rival.task_claim(**at(crew.task()), paths=["src/theirs.py"])
    held = crew.claimed()
    crew.set(crew.bot, {"crewlog:task_checkpoint": "ask"})
    card = crew.bot.task_checkpoint(**held, checkpoint="Half", next_step="Rest", paths=["src"])

    shown = str(crew.mia.approval_allow(approval=card["approval"]))

    assert crew.mia.task_get(task=held["task"])["checkpoint"]["text"] == "Half"
    assert ("rival" in shown, "theirs.py" in shown) == (True, False)


def test_a_person_makes_a_label_by_using_it(crew):
    task = crew.task(title="First", labels=["Bug", "bug"])
    crew.mia.task_edit(task=task["task"], version=task["version"], title="Second", labels=["bug", "ui"])

    packet = crew.bot.task_get(task=task["task"])
    assert (packet["labels"], packet["title"]["text"]) == (["bug", "ui"], "Second")
    assert len(crew.events("label.saved")) == 2
