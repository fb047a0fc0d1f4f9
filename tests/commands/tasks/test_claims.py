import json

from tests.support.crew import REVISION, at, passing
from tests.support.mcp import McpClient

NOTES = {"checkpoint": "Half done", "next_step": "Finish"}


def test_claim_next_takes_the_most_urgent_then_the_oldest_and_then_says_what_is_left(crew):
    for priority in (3, 1, 2, 1):
        crew.task(priority=priority)
    crew.task(priority=0, dependencies=["WEB-1"])
    assert [crew.bot.task_claim_next()["task"] for _ in range(4)] == ["WEB-2", "WEB-4", "WEB-3", "WEB-1"]
    crew.clock.advance(minutes=30)
    nothing = crew.rival.task_claim_next()
    assert (nothing["task"], nothing["waiting"]) == (None, ["WEB-5"])
    assert nothing["stale"] == ["WEB-2", "WEB-4", "WEB-3", "WEB-1"]


def test_finding_nothing_is_not_replayed_after_two_minutes(crew):
    nothing = crew.bot.task_claim_next(idempotency_key="next")
    crew.task()
    assert crew.bot.task_claim_next(idempotency_key="next") == nothing
    crew.clock.advance(minutes=2)
    crew.bot.refused("idempotency.mismatch", "task_claim_next", idempotency_key="next")


def test_after_expiry_and_a_new_claim_every_write_of_the_first_attempt_is_refused(crew):
    old = crew.claimed()
    old |= at(crew.bot.task_checkpoint(**old, **NOTES))
    crew.clock.advance(minutes=30)
    crew.bot.refused("lease.expired", "task_checkpoint", **old, **NOTES)
    again = crew.bot.task_claim(**at(old))
    assert again["checkpoint"]["text"] == "Half done"
    writes = [("task_checkpoint", NOTES), ("task_release", {})]
    writes += [("task_submit", {"revision": REVISION, "evidence": passing()})]
    writes += [("task_state", {"state": state, "next_step": "Ask"}) for state in ("active", "blocked", "cancelled")]
    for action, args in writes:
        crew.bot.refused("attempt.superseded", action, **old | at(again), **args)


def test_a_dead_agents_task_is_claimable_once_its_renewed_lease_ends(crew):
    held = crew.claimed()
    crew.clock.advance(minutes=20)
    renewed = crew.bot.task_checkpoint(**held, **NOTES)
    crew.clock.advance(minutes=20)
    refusal = crew.rival.refused("task.claimed", "task_claim", **at(renewed))
    assert (refusal["holder"], refusal["lease_until"]) == ("bot", renewed["lease_until"])
    crew.clock.advance(minutes=10)
    claim = crew.rival.task_claim(**at(renewed))
    assert (claim["owner"], claim["holder"]) == ("mia", "rival")
    assert [attempt["outcome"] for attempt in claim["attempts"]] == ["expired", None]


def test_a_session_that_lost_its_attempt_takes_over_with_its_session_ref(crew):
    lost = crew.bot.task_claim(**at(crew.task()), session_ref="session-one")
    crew.bot.refused("task.claimed", "task_claim", **at(lost), takeover=True, session_ref="session-two")
    again = crew.bot.task_claim(**at(lost), takeover=True, session_ref="session-one")
    crew.bot.refused("attempt.superseded", "task_checkpoint", **at(again), attempt=lost["attempt"], **NOTES)


def test_no_agent_can_read_what_it_would_need_to_pass_for_the_holder(crew):
    claim = crew.bot.task_claim(**at(crew.task()), session_ref="session-one")
    crew.bot.task_state(**at(claim), attempt=claim["attempt"], state="blocked", next_step="Ask")
    for agent in (crew.bot, McpClient(crew.mia)):
        refusal = agent.refused("task.claimed", "task_claim", **at(claim))
        seen = json.dumps([agent.task_get(task="WEB-1", full=True), agent.board(), agent.inbox(), refusal])
        assert claim["attempt"] not in seen
        assert "session-one" not in seen
    assert crew.mia.task_get(task="WEB-1")["session_ref"] == "session-one"
