from tests.support.crew import REVISION, at, passing


def approval(task):
    return {**at(task), "revision": REVISION}


def recorded(crew):
    return [event["data"] for event in crew.events("task.approved")]


def test_one_person_approves_their_agents_work_until_a_second_joins(crew):
    ace = crew.agent("ace", crew.ana)
    first, second, own = crew.submitted(ace), crew.submitted(ace), crew.submitted(crew.ana)
    assert crew.aud
    crew.ana.task_approve(**approval(first))
    crew.ana.refused("review.contributor", "task_approve", **approval(own))
    crew.ana.team_member(handle="zoe", role="member")
    crew.ana.refused("review.contributor", "task_approve", **approval(second))
    crew.ana.team_member(handle="zoe", role="remove")
    crew.ana.task_approve(**approval(second))
    assert recorded(crew) == [{"revision": REVISION, "policy": "independent", "basis": "sole_person"}] * 2


def test_loosening_the_policy_needs_the_work_submitted_again(crew):
    held = crew.submitted(crew.rival)
    crew.ana.project_update(review_policy="owner_reviews")
    crew.max.refused("review.guidance", "task_approve", **approval(held))
    assert crew.max.task_get(task=held["task"])["guidance_changed"]
    crew.max.task_approve(**approval(crew.rival.task_submit(**held, revision=REVISION, evidence=passing())))
    assert recorded(crew) == [{"revision": REVISION, "policy": "owner_reviews", "basis": "owner_reviews"}]


def test_neither_a_hand_off_nor_rejoining_the_team_clears_a_contributor(crew):
    sent_back = crew.ana.task_request_changes(**at(crew.submitted(crew.rival)), note="Add a test")
    claim = crew.bot.task_claim(**at(sent_back))
    assert (claim["note"]["text"], claim["evidence"], claim["revision"]) == ("Add a test", [], None)
    crew.ana.team_member(handle="max", role="remove")
    back = crew.person("max", project_role="maintainer")
    held = {**at(crew.bot.task_get(task="WEB-1")), "attempt": claim["attempt"]}
    task = crew.bot.task_submit(**held, revision=REVISION, evidence=passing())
    assert back.refused("review.contributor", "task_approve", **approval(task))["approvers"] == ["ana"]


def test_a_new_submission_replaces_the_old_and_its_evidence_is_only_reported(crew):
    held = crew.submitted(criteria=["One", "Two"])
    task = crew.bot.task_submit(**held, revision="newer", evidence=[passing(1, "newer")[0] | {"source": "verified"}])
    packet = crew.ana.task_get(task=task["task"])
    assert ([item["source"] for item in packet["evidence"]], packet["missing_criteria"]) == (["reported"], [1])
    crew.ana.refused("review.revision", "task_approve", **approval(task))
    crew.ana.refused("review.evidence", "task_approve", **at(task), revision="newer")
