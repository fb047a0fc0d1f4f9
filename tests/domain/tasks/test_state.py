import pytest

from domain.tasks.events import ChangesRequested, TaskBlocked, TaskCancelled, TaskReleased, TaskResumed
from tests.domain.given import BOT, LEASE_END, MAX, MIA, RIVAL, WORDS, checkpointed, claimed, given, submitted


@pytest.mark.parametrize(
    ("then", "stage"),
    [
        (checkpointed(), "active"),
        ((BOT, TaskResumed(LEASE_END)), "active"),
        ((BOT, TaskBlocked(LEASE_END, WORDS)), "blocked"),
        ((BOT, TaskReleased("released")), "ready"),
        ((MAX, ChangesRequested(WORDS)), "ready"),
        ((BOT, TaskCancelled()), "cancelled"),
        (claimed(attempt="second", replaces="expired"), "active"),
    ],
)
def test_leaving_review_clears_the_evidence_and_keeps_the_checkpoint(then, stage):
    task = given(claimed(), checkpointed(), submitted(), then)
    assert (task.stage, task.submission, task.checkpoint, task.version) == (stage, None, WORDS, 5)


def test_a_checkpoint_does_not_unblock_a_task():
    assert given(claimed(), (BOT, TaskBlocked(LEASE_END, WORDS)), checkpointed()).stage == "blocked"


def test_the_person_behind_the_first_claim_stays_the_owner():
    assert given(claimed(), claimed(RIVAL, replaces="expired")).owner == "mia"


def test_contributors_outlast_the_list_of_recent_attempts():
    task = given(claimed(RIVAL), claimed(MIA), *[claimed(replaces="expired")] * 10)
    assert [attempt.number for attempt in task.attempts] == [8, 9, 10, 11, 12]
    assert (task.workers, task.agents, task.sponsors) == (("mia",), ("rival", "bot"), ("max", "mia"))
