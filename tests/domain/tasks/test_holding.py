from datetime import timedelta

import pytest
from msgspec.structs import replace

from domain.tasks.events import TaskApproved, TaskBlocked, TaskCancelled, TaskReleased
from domain.tasks.holding import may_cancel, may_claim, may_force_release, may_release, may_transfer, require_holder
from tests.domain.given import (
    BOT,
    LEASE_END,
    MAX,
    MEG,
    MIA,
    NOW,
    RIVAL,
    WORDS,
    ask,
    checkpointed,
    claimed,
    given,
    outcome,
    person,
    refused,
    submitted,
)

MOE = person("moe", "member")
READY, ACTIVE = given(), given(claimed(session_ref="s1"))
BLOCKED = given(claimed(), (BOT, TaskBlocked(LEASE_END, WORDS)))
REVIEW = given(claimed(), submitted())
RELEASED = given(claimed(), checkpointed(), (BOT, TaskReleased("released")))
DONE = given(claimed(), submitted(), (MEG, TaskApproved("abc", "independent", "independent")))
CANCELLED = given((MIA, TaskCancelled()))


def claim(task, by, now=NOW, behind=0, waiting_on=(), takeover=False, session_ref=None):
    return may_claim(
        task, ask(task, by, now=now, behind=behind), waiting_on, takeover=takeover, session_ref=session_ref
    )


def test_a_refused_claimer_hears_who_holds_the_task_and_until_when():
    assert refused(claim, ACTIVE, RIVAL, behind=1).body == {
        "rule": "task.claimed",
        "reason": "bot holds WEB-1 until 2027-01-01 09:30:00 UTC.",
        "next": "Pick another task, or call `task_claim_next`.",
        "task": "WEB-1",
        "version": 2,
        "state": "active",
        "holder": "bot",
        "lease_until": LEASE_END,
    }


CLAIMS = {
    "ready": (READY, BOT, {}, None),
    "old version": (RELEASED, BOT, {"behind": 1}, "version.stale"),
    "waiting": (READY, BOT, {"waiting_on": ["WEB-2"], "behind": 1}, "task.dependencies"),
    "done": (DONE, BOT, {"behind": 1}, "task.closed"),
    "cancelled": (CANCELLED, BOT, {}, "task.closed"),
    "just before expiry": (ACTIVE, RIVAL, {"now": LEASE_END - timedelta(microseconds=1)}, "task.claimed"),
    "stale": (ACTIVE, RIVAL, {"now": LEASE_END}, "expired"),
    "stale and blocked": (BLOCKED, RIVAL, {"now": LEASE_END}, "expired"),
    "another's stale review": (REVIEW, RIVAL, {"now": LEASE_END}, "task.claimed"),
    "own stale review": (REVIEW, BOT, {"now": LEASE_END}, "expired"),
    "a sibling session": (ACTIVE, BOT, {"session_ref": "s1"}, "task.claimed"),
    "takeover": (ACTIVE, BOT, {"takeover": True, "session_ref": "s1"}, "taken_over"),
    "takeover by another session": (ACTIVE, BOT, {"takeover": True, "session_ref": "s2"}, "task.claimed"),
    "takeover without the session": (ACTIVE, BOT, {"takeover": True}, "task.claimed"),
    "takeover of a claim that named none": (BLOCKED, BOT, {"takeover": True}, "taken_over"),
    "takeover by another agent": (ACTIVE, RIVAL, {"takeover": True, "session_ref": "s1"}, "task.claimed"),
    "takeover by the agent's owner": (ACTIVE, MIA, {"takeover": True, "session_ref": "s1"}, "task.claimed"),
}


@pytest.mark.parametrize(("task", "by", "options", "then"), CLAIMS.values(), ids=CLAIMS)
def test_a_claim_takes_only_free_or_stale_work(task, by, options, then):
    assert outcome(claim, task, by, **options) == then


WRITES = {
    "the holder": (ACTIVE, BOT, {"attempt": "first"}, None),
    "the same name, an old attempt": (
        given(claimed(), claimed(attempt="second", replaces="expired")),
        BOT,
        {"attempt": "first", "behind": 1},
        "attempt.superseded",
    ),
    "a released attempt": (RELEASED, BOT, {"attempt": "first"}, "attempt.superseded"),
    "another caller with the attempt": (ACTIVE, RIVAL, {"attempt": "first"}, "task.claimed"),
    "no attempt": (ACTIVE, BOT, {}, "input.invalid"),
    "no attempt in the browser": (given(claimed(MIA)), replace(MIA, via="web"), {}, None),
    "the owner in the browser": (ACTIVE, replace(MIA, via="web"), {}, "task.claimed"),
    "unclaimed": (READY, BOT, {"attempt": "first"}, "task.state"),
    "expired": (ACTIVE, BOT, {"attempt": "first", "now": LEASE_END, "behind": 1}, "lease.expired"),
    "old version": (ACTIVE, BOT, {"attempt": "first", "behind": 1}, "version.stale"),
    "closed": (DONE, BOT, {"attempt": "first"}, "task.closed"),
}


@pytest.mark.parametrize(("task", "by", "options", "then"), WRITES.values(), ids=WRITES)
def test_only_the_live_attempt_writes(task, by, options, then):
    assert outcome(require_holder, task, ask(task, by, **options)) == then


@pytest.mark.parametrize(
    ("history", "then"),
    [
        ([claimed()], "task.no_checkpoint"),
        ([claimed(), checkpointed()], None),
        ([claimed(attempt="old"), checkpointed(), claimed(replaces="expired")], None),
        ([claimed(RIVAL, "old"), checkpointed(RIVAL), claimed(replaces="expired")], "task.no_checkpoint"),
    ],
)
def test_a_holder_releases_only_after_a_checkpoint_of_its_own(history, then):
    task = given(*history)
    assert outcome(may_release, task, ask(task, BOT, "first")) == then


FORCED = {
    "the agent's owner": (ACTIVE, MIA, {}, None),
    "the owner, at an old version": (ACTIVE, MIA, {"behind": 1}, "version.stale"),
    "the agent itself": (ACTIVE, BOT, {}, "access.person_only"),
    "another member": (ACTIVE, MOE, {"now": LEASE_END}, "access.role"),
    "a maintainer, live work": (ACTIVE, MAX, {}, "task.claimed"),
    "a maintainer, stale work": (BLOCKED, MAX, {"now": LEASE_END}, None),
    "a maintainer, a live review": (REVIEW, MAX, {}, None),
    "a maintainer's agent": (REVIEW, RIVAL, {}, "access.person_only"),
    "nothing held": (READY, MAX, {}, "task.state"),
    "closed": (DONE, MAX, {}, "task.closed"),
}


@pytest.mark.parametrize(("task", "by", "options", "then"), FORCED.values(), ids=FORCED)
def test_force_is_for_the_owner_or_for_a_maintainer_once_work_has_stopped(task, by, options, then):
    assert outcome(may_force_release, task, ask(task, by, **options), task.hold and "mia") == then


CANCELS = {
    "any member, a ready task": (READY, RIVAL, {}, False, None),
    "an old attempt, a ready task": (RELEASED, BOT, {"attempt": "first"}, False, "attempt.superseded"),
    "the holder, even stale": (ACTIVE, BOT, {"attempt": "first", "now": LEASE_END}, False, None),
    "a sibling session": (ACTIVE, BOT, {}, False, "input.invalid"),
    "a sibling session, by force": (ACTIVE, BOT, {}, True, "access.person_only"),
    "the agent's owner": (REVIEW, MIA, {}, False, None),
    "the agent's owner, by force": (ACTIVE, MIA, {}, True, None),
    "a person who holds it, with no attempt": (given(claimed(MIA)), MIA, {}, False, "input.invalid"),
    "a person who holds it, by force": (given(claimed(MIA)), MIA, {}, True, None),
    "a maintainer, by force": (ACTIVE, MAX, {"now": LEASE_END}, True, "task.claimed"),
    "old version": (RELEASED, MIA, {"behind": 1}, False, "version.stale"),
    "closed": (CANCELLED, MIA, {}, False, "task.closed"),
}


@pytest.mark.parametrize(("task", "by", "options", "force", "then"), CANCELS.values(), ids=CANCELS)
def test_held_work_is_cancelled_only_by_its_holder_or_that_agents_owner(task, by, options, force, then):
    assert outcome(may_cancel, task, ask(task, by, **options), task.hold and "mia", [], force=force) == then


def test_a_task_with_open_dependents_cannot_be_cancelled():
    assert refused(may_cancel, READY, ask(READY, MAX), None, ["WEB-2"], force=True).body == {
        "rule": "task.dependents",
        "reason": "Open tasks depend on WEB-1: WEB-2.",
        "next": "Cancel those first.",
        "task": "WEB-1",
        "version": 1,
        "state": "ready",
        "dependents": ["WEB-2"],
    }


@pytest.mark.parametrize(
    ("task", "by", "then"),
    [(ACTIVE, MIA, None), (ACTIVE, MAX, None), (ACTIVE, MOE, "access.role"), (DONE, MAX, "task.closed")],
)
def test_the_owner_or_a_maintainer_transfers_an_open_task(task, by, then):
    assert outcome(may_transfer, task, ask(task, by)) == then
