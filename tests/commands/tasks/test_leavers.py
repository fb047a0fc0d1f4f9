import pytest

from tests.support.crew import REVISION, at, passing

NOTES = {"checkpoint": "Half done", "next_step": "Finish"}
WAYS_OUT = [
    ("project_member", "viewer"),
    ("project_member", "remove"),
    ("team_member", "auditor"),
    ("team_member", "remove"),
]


@pytest.mark.parametrize(("action", "role"), WAYS_OUT)
def test_a_leavers_work_is_ready_again_with_its_checkpoint_and_no_evidence(crew, action, role):
    held, own, others = crew.claimed(), crew.claimed(crew.mia), crew.claimed(crew.ana)
    held |= at(crew.bot.task_checkpoint(**held, **NOTES))
    crew.bot.task_submit(**held, revision=REVISION, evidence=passing())
    crew.ana.call(action, handle="mia", role=role)
    packets = [crew.ana.task_get(task=task["task"]) for task in (held, own, others)]
    assert [(p["state"], p["owner"]) for p in packets] == [("ready", None), ("ready", None), ("active", "ana")]
    assert (packets[0]["checkpoint"]["text"], packets[0]["evidence"]) == ("Half done", [])


def test_tasks_that_a_leaver_only_owns_pass_to_the_holders_person_or_the_next_claims(crew):
    handed_on, idle = (crew.mia.task_release(**at(crew.claimed()), force=True) for _ in range(2))
    crew.rival.task_claim(**at(handed_on))
    done = crew.ana.task_approve(**at(crew.submitted()), revision=REVISION)
    crew.ana.team_member(handle="mia", role="remove")
    assert [crew.ana.task_get(task=task["task"])["owner"] for task in (handed_on, idle, done)] == ["max", None, "mia"]
    assert crew.ana.task_claim_next()["owner"] == "ana"


def test_leaving_one_project_leaves_work_in_another_alone(crew):
    crew.ana.project_create(key="API", name="API")
    crew.ana.project_member(project="API", handle=crew.mia.handle, role="member")
    held = crew.claimed(project="API")
    crew.ana.project_member(project="WEB", handle="mia", role="remove")
    assert crew.bot.task_checkpoint(**held, **NOTES)["state"] == "active"
