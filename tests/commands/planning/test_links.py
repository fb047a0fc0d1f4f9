from functools import partial
from graphlib import CycleError, TopologicalSorter
from random import Random

import pytest

from commands.log.facts import Facts
from projections.planning.rows import ABOVE, OPEN_SUBTASKS
from tests.model.batches import assert_views_equal_a_rebuild, in_one_batch
from tests.support.crew import REVISION, at, passing
from tests.support.races import together


@pytest.fixture
def trips(monkeypatch):
    """The lookups of each round trip that a writer makes."""
    made, load = [], Facts.load

    async def counted(self, conn, team, position, needs):
        made.append({lookup for lookup, _ in needs})
        await load(self, conn, team, position, needs)

    monkeypatch.setattr(Facts, "load", counted)
    return made


def opposite_edits(crew):
    one, other = crew.task(), crew.task()
    return [{**at(a), "dependencies": [b["task"]]} for a, b in ((one, other), (other, one))]


def rules(replies):
    return sorted(reply.get("rule", "") for reply in replies)


def test_of_two_opposite_edges_one_is_refused(crew, other_server):
    edits = [(crew.ana, "task_edit", args) for args in opposite_edits(crew)]
    assert rules(in_one_batch(crew, *edits)) == ["", "task.cycle"]

    clients = (crew.ana, crew.ana.on(other_server))
    calls = [partial(me.send, "task_edit", **args) for me, args in zip(clients, opposite_edits(crew), strict=True)]
    assert rules(body for _, body in together(calls)) == ["", "task.cycle"]


def test_a_subtask_cannot_wait_for_what_waits_for_it(crew):
    top = crew.task()
    child, after = crew.task(parent="WEB-1"), crew.task(dependencies=["WEB-1"])
    crew.ana.refused("task.cycle", "task_create", title="A", criteria=["B"], parent="WEB-2", dependencies=["WEB-3"])
    refusal = crew.ana.refused("task.cycle", "task_edit", **at(child), dependencies=["WEB-3"])
    assert "WEB-2 → WEB-3 → WEB-1 → WEB-2" in refusal["reason"]
    crew.ana.refused("task.cycle", "task_edit", **at(top), parent="WEB-2")
    crew.ana.refused("task.cycle", "task_edit", **at(after), dependencies=["WEB-3"])
    crew.ana.task_edit(**at(top), dependencies=["WEB-2"])


def test_a_cycle_round_a_deep_chain_takes_one_lookup(crew, trips):
    first, depth = crew.task(), 5000
    # Only the views are read, so the middle of the chain needs no events.
    crew.server.sql(
        """INSERT INTO views.waits SELECT %s, 'WEB-' || n + 1, 'WEB-' || CASE n WHEN 10 THEN 1 ELSE n END
           FROM generate_series(10, %s) n UNION ALL SELECT %s, 'WEB-2', 'WEB-' || %s + 1""",
        *(crew.team, depth) * 2,
    )
    refusal = crew.ana.refused("task.cycle", "task_edit", **at(first), dependencies=[crew.task()["task"]])
    assert sum(ABOVE in trip for trip in trips) == 1
    assert len(refusal["reason"]) < 200


def has_cycle(packets):
    graph = {key: set(packet["dependencies"]) for key, packet in packets.items()}
    for key, packet in packets.items():
        if packet["parent"]:
            graph[packet["parent"]].add(key)
    try:
        TopologicalSorter({key: graph[key] for key in graph if packets[key]["state"] == "ready"}).prepare()
    except CycleError:
        return True
    return False


def test_random_edits_in_batches_leave_no_cycle_and_true_views(crew):
    luck, keys, seen = Random(7), [crew.task()["task"] for _ in range(8)], set()
    for _ in range(15):
        packets = {key: crew.ana.task_get(task=key) for key in keys}
        assert not has_cycle(packets)
        cards = {card["task"]: card for card in crew.ana.board(state="ready")["tasks"]}
        for key, card in cards.items():
            assert (card["waiting_on"], card["claimable"]) == (
                sorted(packets[key]["dependencies"]),
                not card["waiting_on"],
            )
            assert card.get("subtask_progress", {"total": 0})["total"] == sum(
                packets[k]["parent"] == key for k in cards
            )
        calls = []
        for key in luck.sample(keys, 5):
            changes = [{"dependencies": luck.sample(keys, 2)}, {"parent": luck.choice(keys)}]
            change = luck.choice([*changes, *changes, {"clear": ["dependencies", "parent"]}])
            calls.append((crew.ana, "task_edit", at(packets[key]) | change))
        if luck.random() < 0.4:
            calls.append((crew.ana, "task_state", at(packets[luck.choice(keys)]) | {"state": "cancelled"}))
        seen |= set(rules(in_one_batch(crew, *calls)))
    assert {"", "task.cycle"} <= seen
    assert_views_equal_a_rebuild(crew)


def approval(crew, task):
    return crew.ana, "task_approve", {**at(task), "revision": REVISION}


def test_a_parent_closes_only_after_its_subtasks_even_within_a_batch(crew):
    parent = crew.submitted()
    create = crew.ana, "task_create", {"title": "Late", "criteria": ["Works"], "parent": "WEB-1"}
    child, refusal = in_one_batch(crew, create, approval(crew, parent))
    assert (refusal["rule"], refusal["subtasks"]) == ("task.subtasks", ["WEB-2"])
    crew.bot.refused("task.subtasks", "task_state", **parent, state="cancelled")

    claim = crew.bot.task_claim(**at(child))
    child = crew.bot.task_submit(**at(claim), attempt=claim["attempt"], revision=REVISION, evidence=passing())
    assert rules(in_one_batch(crew, approval(crew, child), approval(crew, parent))) == ["", ""]
    assert crew.ana.task_get(task="WEB-1")["subtask_progress"] == {"done": 1, "total": 1}
    crew.ana.refused("task.closed", "task_create", **create[2])
    assert_views_equal_a_rebuild(crew)


def test_a_task_without_links_asks_nothing_about_them(crew, trips):
    crew.ana.task_approve(**approval(crew, crew.submitted())[2])
    assert trips
    assert not set().union(*trips) & {ABOVE, OPEN_SUBTASKS}
