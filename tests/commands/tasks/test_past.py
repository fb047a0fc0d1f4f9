from commands.tasks import past
from projections.tasks import past as view
from tests.support.actions import head
from tests.support.crew import REVISION, at


def history(crew):
    """Yields after each change."""
    ana, bot = crew.ana, crew.bot
    first = crew.submitted()
    yield
    second = crew.task(dependencies=["WEB-1"], priority=0)
    yield
    yield crew.max
    yield ana.task_approve(**at(first), revision=REVISION)
    yield (second := ana.task_assign(**at(second), assignee="bot"))
    claim = bot.task_claim(**at(second))
    held = {**at(claim), "attempt": claim["attempt"]}
    yield bot.task_status(task="WEB-2", attempt=held["attempt"], status="Reading")
    yield ana.comment_create(task="WEB-2", text="Hello")
    for count in range(52):
        held |= at(bot.task_checkpoint(**held, checkpoint=f"At {count}", next_step="Go"))
        if count in (0, 45, 46, 47, 51):
            yield
    yield (blocked := bot.task_state(**held, state="blocked", next_step="Wait"))
    crew.clock.advance(hours=1)
    yield (third := crew.task(dependencies=["WEB-1", "WEB-2"]))
    yield crew.rival.task_claim(**at(blocked))
    yield ana.task_state(**at(third), state="cancelled")
    fourth = crew.submitted()
    yield ana.project_update(project="WEB", review_policy="owner_reviews")
    yield ana.task_request_changes(**at(fourth), note="Again")


def test_any_position_gives_what_the_live_query_gave_then(crew, monkeypatch):
    monkeypatch.setattr(view, "BLOCK", 8)
    boards = [{}, {"claimable": True}, {"claimable": False}, {"holder": "bot"}, {"state": "ready"}, {"limit": 1}]
    seen = []
    for _ in history(crew):
        board = crew.bot.board(limit=1)
        asks = [("board", args) for args in (*boards, {"cursor": board["cursor"]})]
        asks += [("task_get", {"task": card["task"]}) for card in crew.ana.board()["tasks"]]
        seen += [(action, args, crew.bot.call(action, **args)) for action, args in asks]
    assert any(reply.get("stale") for *_, reply in seen)
    for action, args, live in seen:
        assert crew.bot.call(action, **args, as_of=live["position"]) == live, (action, args)


def test_a_time_judges_leases_then_and_access_is_todays(crew):
    crew.claimed()
    position, start = head(crew), crew.clock.now().isoformat()
    crew.clock.advance(hours=1)
    late = crew.vic.task_get(task="WEB-1", as_of=crew.clock.now().isoformat())
    early = crew.vic.task_get(task="WEB-1", as_of=start)
    assert (early["position"], early["stale"], late["stale"]) == (position, False, True)
    crew.person("oli").refused("task.not_found", "task_get", task="WEB-1", as_of=position)
    crew.vic.refused("task.not_found", "task_get", task="WEB-1", as_of=1)
    for bad in (0, 10**30, "yesterday", "0001-01-01", "9999-12-31T23:59:59.999999Z"):
        assert crew.vic.refused("input.invalid", "board", as_of=bad)["field"] == "as_of"


def test_a_filter_that_passes_over_too_many_tasks_is_refused(crew, monkeypatch):
    monkeypatch.setattr(past, "MOST_EXAMINED", 2)
    for _ in range(3):
        crew.task()
    assert (
        crew.ana.refused("input.invalid", "board", as_of=head(crew), claimable=False, limit=1)["field"] == "claimable"
    )
