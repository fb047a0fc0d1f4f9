"""The log alone is enough: views and aggregates made from it again are the live ones."""

import pytest

from commands.log import rebuild, store, writer
from ops.admin.auditors import grant
from projections.views import SNAPSHOT_EVERY
from tests.support.actions import COMMANDS, QUERIES, head, perform, prepared, stored
from tests.support.crew import REVISION, Crew, at
from tests.support.server import serving


def checkpoint(client, held):
    return held | at(client.task_checkpoint(**held, checkpoint=f"At {held['version']}", next_step="Go on"))


def long_stream(crew):
    held = crew.claimed()
    for _ in range(SNAPSHOT_EVERY + 3):
        held = checkpoint(crew.bot, held)
    return held


@pytest.fixture(scope="module")
def busy(server):
    """A team that has run every command, with dependencies and a stream longer than a snapshot."""
    crew = Crew(server)
    for action in COMMANDS:
        perform(crew, action)
    first, open_ = crew.submitted(), crew.task()
    for dependencies in ([first], [first, open_]):
        crew.task(dependencies=[task["task"] for task in dependencies])
    crew.ana.task_state(**at(crew.task(dependencies=[open_["task"]])), state="cancelled")
    crew.held = long_stream(crew)
    server.wait(server.gate.operate(crew.team, lambda tx: grant(tx, "grafana", "nobody", rotate=False)))
    crew.ana.task_approve(**at(first), revision=REVISION)
    return crew


@pytest.mark.parametrize(("cache", "chunk"), [(10_000, 2000), (1, 1), (2, 7)])
def test_rebuilt_views_equal_live_views(busy, monkeypatch, cache, chunk):
    async def run():
        async with await busy.server.gate.db.connect() as conn:
            return await rebuild.rebuild(conn, busy.team)

    monkeypatch.setattr(store, "CACHED_AGGREGATES", cache)
    monkeypatch.setattr(rebuild, "_CHUNK", chunk)
    live = stored(busy, "views")
    busy.server.sql("UPDATE views.tasks SET priority = 9 WHERE team = %s", busy.team)
    busy.server.sql("UPDATE views.snapshots SET doc = '{}' WHERE team = %s", busy.team)

    assert busy.server.wait(run()) == head(busy)

    assert all(live.values()), "every view needs a row for this to mean anything"
    assert stored(busy, "views") == live


@pytest.mark.parametrize("cache", [10_000, 1])
def test_a_cold_server_gives_the_same_answers(busy, monkeypatch, cache):
    monkeypatch.setattr(store, "CACHED_AGGREGATES", cache)
    with serving(busy.server.database, clock=busy.clock) as cold:
        for action in set(QUERIES) - {"agents", "tokens"}:  # which show last use
            me, args = prepared(busy, action)
            assert me.on(cold).call(action, **args) == me.call(action, **args)
        refusal = busy.rival.refused("task.claimed", "task_claim", **at(busy.held))
        assert busy.rival.on(cold).send("task_claim", **at(busy.held)) == (409, refusal)
        busy.held = checkpoint(busy.bot, checkpoint(busy.bot.on(cold), busy.held))


def test_a_server_that_is_far_behind_starts_afresh(crew, other_server, monkeypatch):
    monkeypatch.setattr(writer, "_LONGEST_CATCH_UP", 1)
    held = checkpoint(crew.bot.on(other_server), crew.claimed())
    held = checkpoint(crew.bot, checkpoint(crew.bot, held))
    assert checkpoint(crew.bot.on(other_server), held)["version"] == 6
