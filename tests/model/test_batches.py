"""Rules that span aggregates hold when the commands share a batch, in either order."""

import pytest

from tests.model.batches import assert_views_equal_a_rebuild, in_one_batch
from tests.support.crew import REVISION, at


@pytest.fixture(params=["forwards", "backwards"])
def both(crew, request):
    def send(*calls):
        step = 1 if request.param == "forwards" else -1
        for client, _, _ in calls:
            client.whoami()
        replies = in_one_batch(crew, *calls[::step])[::step]
        assert_views_equal_a_rebuild(crew)
        return replies

    return send


def dependent_of(task):
    return {"title": "After", "criteria": ["Works"], "dependencies": [task["task"]]}


def approval(task):
    return {**at(task), "revision": REVISION}


def test_an_approval_frees_its_dependent_for_the_next_claim(crew, both):
    first = crew.submitted()
    crew.task(dependencies=[first["task"]])
    done, claim = both((crew.ana, "task_approve", approval(first)), (crew.bot, "task_claim_next", {}))
    assert done["state"] == "done"
    assert (claim["task"] or crew.bot.task_claim_next()["task"]) == "WEB-2"
    if not claim["task"]:
        assert claim["waiting"] == ["WEB-2"]


def test_a_task_created_as_its_dependency_is_approved_does_not_wait(crew, both):
    first = crew.submitted()
    both((crew.bot, "task_create", dependent_of(first)), (crew.ana, "task_approve", approval(first)))
    assert crew.bot.task_claim_next()["task"] == "WEB-2"


def test_no_task_comes_to_depend_on_a_cancelled_one(crew, both):
    first = crew.task()
    cancel = {**at(first), "state": "cancelled"}
    replies = both((crew.bot, "task_create", dependent_of(first)), (crew.ana, "task_state", cancel))
    assert [reply.get("rule") for reply in replies] in ([None, "task.dependents"], ["task.dependencies", None])


def test_a_person_removed_as_their_agent_claims_holds_nothing(crew, both):
    claim = at(crew.task())
    _, removal = both((crew.bot, "task_claim", claim), (crew.ana, "team_member", {"handle": "mia", "role": "remove"}))
    packet = crew.ana.task_get(task="WEB-1")
    assert (removal["role"], packet["state"], packet["owner"]) == (None, "ready", None)


def test_a_token_minted_as_its_person_is_removed_is_dead(crew, both):
    both((crew.mia, "token_create", {}), (crew.ana, "team_member", {"handle": "mia", "role": "remove"}))
    assert {token["status"] for token in crew.ana.tokens(handle="mia")["tokens"]} == {"revoked"}


def test_two_admins_cannot_both_step_down(crew, both):
    admins = crew.ana, crew.person("abe", "admin")
    replies = both(*[(admin, "team_member", {"handle": admin.handle, "role": "member"}) for admin in admins])
    assert {reply.get("rule") for reply in replies} == {None, "member.last"}


def test_two_maintainers_cannot_both_step_down(crew, both):
    replies = both(*[(who, "project_member", {"handle": who.handle, "role": "member"}) for who in (crew.ana, crew.max)])
    assert {reply.get("rule") for reply in replies} == {None, "member.last"}


def test_an_approval_is_not_by_a_sole_person_once_another_has_joined(crew, both):
    task = crew.submitted(crew.agent("ace", crew.ana))
    both((crew.ana, "team_member", {"handle": "zoe", "role": "member"}), (crew.ana, "task_approve", approval(task)))
    types = [event["type"] for event in crew.events()]
    assert "task.approved" not in types[len(types) - types[::-1].index("member.added") :]


def test_a_claims_approvers_leave_out_someone_demoted_before_it(crew, both):
    crew.claimed()
    demotion, claim = {"handle": crew.max.handle, "role": "member"}, at(crew.task())
    _, packet = both((crew.ana, "project_member", demotion), (crew.bot, "task_claim", claim))
    demoted_first = crew.events("member.project_role_set")[-1]["position"] < packet["position"]
    assert packet["approvers"] == (["ana"] if demoted_first else ["ana", "max"])


def test_more_claimers_than_candidates_each_get_a_task_in_order(crew):
    creations = [(crew.ana, "task_create", {"title": f"T{n}", "criteria": ["Works"]}) for n in range(150)]
    assert {task["task"] for task in in_one_batch(crew, *creations)} == {f"WEB-{n}" for n in range(1, 151)}
    claims = in_one_batch(crew, *[(crew.ana, "task_claim_next", {})] * 152)
    assert [claim["task"] for claim in claims].count(None) == 2
    assert [event["subject"] for event in crew.events("task.claimed")] == [f"WEB-{n}" for n in range(1, 151)]


@pytest.mark.parametrize(("cancelled", "rule"), [(69, "task.dependents"), (70, None)])
def test_a_dependent_beyond_the_first_candidates_still_counts(crew, cancelled, rule):
    first = crew.task()
    creation = crew.ana, "task_create", {**dependent_of(first), "allow_duplicate": True}
    dependents = sorted(in_one_batch(crew, *[creation] * 70), key=lambda task: task["task"])
    cancels = [
        (crew.ana, "task_state", {**at(task), "state": "cancelled"}) for task in (*dependents[:cancelled], first)
    ]
    assert in_one_batch(crew, *cancels)[-1].get("rule") == rule
    assert_views_equal_a_rebuild(crew)


def test_an_approval_frees_any_number_of_dependents(crew):
    first = crew.submitted()
    in_one_batch(crew, *[(crew.ana, "task_create", {**dependent_of(first), "allow_duplicate": True})] * 70)
    crew.ana.task_approve(**approval(first))
    assert len(crew.ana.board(claimable=True, limit=200)["tasks"]) == 70


def test_claim_next_sees_urgent_work_released_earlier_in_its_batch(crew):
    urgent = crew.claimed(priority=0)
    crew.task()
    release = crew.mia, "task_release", {**at(urgent), "force": True}
    assert in_one_batch(crew, release, (crew.ana, "task_claim_next", {}))[1]["task"] == urgent["task"]


def test_claim_next_names_waiting_work_created_earlier_in_its_batch(crew):
    creation = crew.ana, "task_create", dependent_of(crew.claimed())
    assert in_one_batch(crew, creation, (crew.bot, "task_claim_next", {}))[1]["waiting"] == ["WEB-2"]
