import pytest

from tests.support.actions import head
from tests.support.crew import Client


@pytest.mark.parametrize(
    ("grant", "update", "role", "refusing"),
    [
        ({}, {}, "member", []),
        ({}, {"paused": True, "capabilities": ["tasks:read"]}, "member", ["paused", "capability"]),
        ({"scopes": ["tasks:read"]}, {}, "member", ["scope"]),
        ({"projects": ["API"]}, {}, "member", ["projects"]),
        ({}, {}, "viewer", ["owner_role", "minter_role"]),
    ],
)
def test_it_names_every_layer_that_refuses_and_agrees_with_the_gate(crew, grant, update, role, refusing):
    agent = crew.mia.agent_create(handle="it")
    crew.ana.project_create(key="API", name="API")
    crew.ana.project_member(project="API", handle="mia", role="member")
    it = Client(crew.server, crew.mia.token_create(**{"agent": "it", "projects": ["*"], **grant})["token"])
    crew.mia.agent_update(**agent, **update)
    crew.ana.project_member(project="WEB", handle="mia", role=role)
    before = head(crew)

    told = crew.mia.access_explain(agent="it", action="task_claim_next", project="WEB")

    assert head(crew) == before
    [token] = told["tokens"]
    assert [each["layer"] for each in told["layers"] + token["layers"] if not each["allows"]] == refusing
    status, reply = it.send("task_claim_next", project="WEB")
    assert (told["allowed"], token["rule"]) == (status == 200, reply.get("rule"))


def test_only_those_who_oversee_an_agent_may_ask(crew):
    args = {"agent": crew.bot.handle, "action": "task_approve"}
    crew.max.refused("access.role", "access_explain", **args)
    assert crew.ana.access_explain(**args)["layers"][0]["rule"] == "access.person_only"


def test_a_missing_role_is_blamed_on_the_person_and_not_the_token(crew):
    crew.ana.project_create(key="API", name="API")
    told = crew.ana.access_explain(agent=crew.bot.handle, action="task_claim", project="API")
    assert told["layers"][-1]["reason"].startswith("mia has no role in API")
