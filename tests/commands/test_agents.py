from tests.support.crew import REVISION, at
from tests.support.mcp import McpClient


def test_a_member_makes_and_changes_only_agents_of_their_own(crew):
    crew.mia.refused("access.role", "agent_create", handle="gift", owner="ana")
    crew.mia.refused("access.role", "agent_update", handle=crew.rival.handle, version=1, paused=True)
    crew.mia.refused("access.role", "agent_update", handle=crew.bot.handle, version=1, owner="max")
    crew.mia.refused("version.stale", "agent_update", handle="bot", version=2, paused=True)
    crew.ana.refused("member.not_found", "agent_create", handle="orphan", owner="bot")


def test_the_owner_of_a_team_agent_may_only_pause_it(crew):
    agent = crew.ana.agent_create(handle="ci", owner=crew.mia.handle, capabilities=["tasks:read"])
    crew.mia.refused("access.role", "agent_update", **agent, capabilities=["tasks:read", "tasks:write"])
    assert crew.mia.agent_update(**agent, paused=True) == {"handle": "ci", "version": 2}


def test_a_change_to_an_agent_applies_to_its_next_call(crew):
    write = {**crew.claimed(), "state": "active"}
    crew.mia.agent_update(handle="bot", version=1, capabilities=["tasks:read"])
    crew.bot.refused("access.capability", "task_state", **write)
    crew.mia.agent_update(handle="bot", version=2, capabilities=["tasks:read", "tasks:write"], paused=True)
    crew.bot.refused("access.paused", "board")
    crew.mia.agent_update(handle="bot", version=3, paused=False)
    assert crew.bot.task_state(**write)["version"] == 3


def test_everyone_who_owned_an_agent_during_its_attempt_had_a_part(crew):
    crew.person("meg", project_role="maintainer")
    task = crew.submitted(crew.rival)
    crew.ana.agent_update(handle="rival", version=1, owner="meg")
    crew.ana.agent_update(handle="rival", version=2, owner=crew.mia.handle)
    packet = crew.ana.task_get(task=task["task"])
    assert (packet["approvers"], packet["owner"], packet["version"]) == (["ana"], "max", task["version"])
    crew.max.refused("review.contributor", "task_approve", **at(task), revision=REVISION)
    crew.mia.task_release(**at(task), force=True)


def test_someone_who_owns_an_agent_only_after_its_attempt_had_no_part(crew):
    task = crew.mia.task_release(**at(crew.claimed()), force=True)
    crew.ana.agent_update(handle="bot", version=1, owner=crew.max.handle)
    assert crew.ana.task_get(task=task["task"])["approvers"] == ["ana", "max"]


def test_an_agent_given_to_someone_who_cannot_work_loses_its_tasks(crew):
    held = crew.claimed()
    crew.ana.agent_update(handle="bot", version=1, owner=crew.vic.handle)
    assert crew.bot.task_get(task=held["task"])["state"] == "ready"
    crew.bot.refused("access.role", "task_claim_next")


def test_a_persons_own_agent_cannot_be_given_away(crew):
    assert McpClient(crew.max).task_claim(**at(crew.task()))["holder"] == "max.agent"
    crew.ana.refused("input.invalid", "agent_update", handle="max.agent", version=1, owner="ana")
    assert crew.ana.task_get(task="WEB-1")["approvers"] == ["ana"]
