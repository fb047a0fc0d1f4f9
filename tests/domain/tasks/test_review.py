from datetime import timedelta

import pytest
from msgspec.structs import replace

from domain.projects import Project, ProjectCreated, ProjectUpdated
from domain.tasks.events import TaskApproved
from domain.tasks.review import Panel, approve, check_submission
from tests.domain.given import (
    BOT,
    LEASE_END,
    MAX,
    MEG,
    NOW,
    RIVAL,
    WORDS,
    ask,
    claimed,
    evidence,
    fold,
    given,
    outcome,
    refused,
    submitted,
)

WEB = Project(WORDS, "independent", 1800, id="WEB")
PANEL = Panel(WEB, ["max", "meg"], False, [])
REVIEW = given(claimed(), submitted())


def approval(task, by=MAX, revision="abc", panel=PANEL, **options):
    return approve(task, ask(task, by, **options), revision, panel)


@pytest.mark.parametrize("now", [NOW, LEASE_END])
def test_an_outsider_approves_passing_evidence_even_once_the_lease_is_over(now):
    assert approval(REVIEW, now=now) == TaskApproved("abc", "independent", "independent")


def test_approval_is_of_one_submission_at_its_exact_revision():
    assert outcome(approval, given(claimed())) == "task.state"
    assert outcome(approval, REVIEW, behind=1) == "version.stale"
    assert {outcome(approval, REVIEW, revision=near) for near in ("ab", "abcd", "ABC")} == {"review.revision"}


@pytest.mark.parametrize(
    ("items", "missing", "failing"),
    [
        ((), [0, 1], []),
        ((evidence(0), evidence(0)), [1], []),
        ((evidence(0), evidence(1, "fail")), [1], [1]),
        ((evidence(0, "fail"), evidence(0), evidence(1)), [], [0]),
    ],
)
def test_approval_needs_a_pass_for_every_criterion_and_no_failure(items, missing, failing):
    refusal = refused(approval, given(claimed(), submitted(items=items)))
    found = refusal.rule, refusal.facts["missing_criteria"], refusal.facts["failing_criteria"]
    assert found == ("review.evidence", missing, failing)


@pytest.mark.parametrize(
    ("worker", "policy", "sole", "then"),
    [
        (RIVAL, "independent", False, "review.contributor"),
        (RIVAL, "independent", True, TaskApproved("abc", "independent", "sole_person")),
        (RIVAL, "owner_reviews", False, TaskApproved("abc", "owner_reviews", "owner_reviews")),
        (BOT, "owner_reviews", False, TaskApproved("abc", "owner_reviews", "independent")),
        (MAX, "independent", True, "review.contributor"),
        (MAX, "owner_reviews", True, "review.contributor"),
    ],
)
def test_a_part_in_any_earlier_attempt_is_judged_by_the_policy(worker, policy, sole, then):
    task = given(claimed(worker), *[claimed(replaces="expired")] * 7, submitted())
    panel = Panel(replace(WEB, review_policy=policy), ["max"], sole, [])
    assert outcome(approval, task, panel=panel) == then


def test_whoever_took_on_an_agent_mid_attempt_had_a_part_in_that_task_only():
    panel = replace(PANEL, agents=[replace(BOT.agent, inherited=(("WEB-1", "max"), ("WEB-2", "meg")))])
    assert outcome(approval, REVIEW, panel=panel) == "review.contributor"
    assert approval(REVIEW, MEG, panel=panel) == TaskApproved("abc", "independent", "independent")


def test_a_refused_contributor_hears_who_can_approve_or_what_to_change():
    task = given(claimed(RIVAL), submitted(RIVAL))
    assert refused(approval, task).body == {
        "rule": "review.contributor",
        "reason": "You owned an agent that worked on WEB-1.",
        "next": "Ask meg to review it.",
        "task": "WEB-1",
        "version": 3,
        "state": "review",
        "holder": "rival",
        "lease_until": LEASE_END,
        "approvers": ["meg"],
    }
    alone = refused(approval, task, panel=replace(PANEL, maintainers=["max"])).next
    assert "project_member" in alone
    assert "owner_reviews" in alone


@pytest.mark.parametrize(
    ("policies", "then"),
    [
        ([None, "independent"], TaskApproved("abc", "independent", "independent")),
        (["owner_reviews"], "review.guidance"),
        (["owner_reviews", "independent"], "review.guidance"),
    ],
)
def test_any_change_of_policy_since_submission_is_changed_guidance(policies, then):
    updates = [(MAX, ProjectUpdated(WORDS, policy, 60)) for policy in policies]
    project = fold("project:WEB", (MAX, ProjectCreated(WORDS, "independent", 1800)), *updates)
    assert outcome(approval, REVIEW, panel=replace(PANEL, project=project)) == then


@pytest.mark.parametrize(
    ("item", "field"),
    [
        (evidence(2), "criterion"),
        (evidence(1, revision="other"), "revision"),
        (evidence(1, at=NOW + timedelta(seconds=61)), "observed_at"),
    ],
)
def test_evidence_is_about_a_criterion_at_the_submitted_revision_and_in_the_past(item, field):
    _, event = submitted(items=(evidence(0, at=NOW + timedelta(seconds=60)), item))
    refusal = refused(check_submission, REVIEW, WEB, event, NOW)
    assert (refusal.rule, refusal.facts) == ("input.invalid", {"field": f"evidence[1].{field}"})


def test_a_project_with_a_repository_needs_an_artifact():
    project, (_, event) = replace(WEB, repository=WORDS), submitted()
    assert refused(check_submission, REVIEW, project, event, NOW).facts == {"field": "artifact"}
    assert outcome(check_submission, REVIEW, project, replace(event, artifact=WORDS), NOW) is None
