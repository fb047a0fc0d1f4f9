from datetime import timedelta

import pytest

from tests.support.crew import Client


def minted(by, **grant):
    return Client(by.server, by.token_create(**grant)["token"])


@pytest.mark.parametrize(
    ("grant", "rule"),
    [
        ({"agent": "rival", "projects": ["*"]}, "access.role"),
        ({"agent": "nobody", "projects": ["*"]}, "member.not_found"),
        ({"agent": "dash"}, "input.invalid"),
        ({"agent": "dash", "projects": ["API"]}, "access.project"),
        ({"agent": "dash", "projects": ["*"], "scopes": ["tasks:write"]}, "access.capability"),
        ({"agent": "dash", "projects": ["*"], "team_wide": True}, "access.role"),
        ({"agent": "dash", "projects": ["*"], "mcp_as_person": True}, "input.invalid"),
        ({"expires_at": "2020-01-01"}, "input.invalid"),
    ],
)
def test_a_token_is_minted_within_its_agents_and_its_minters_limits(crew, grant, rule):
    crew.ana.project_create(key="API", name="API")
    crew.ana.agent_create(handle="rival")
    crew.mia.agent_create(handle="dash", kind="script", capabilities=["tasks:read"])
    crew.mia.refused(rule, "token_create", **grant)


def test_a_narrowed_token_cannot_mint_a_wider_one(crew):
    minted(crew.ana, scopes=["tasks:read", "tasks:write"]).refused("access.person_only", "token_create")
    minted(crew.ana, projects=["WEB"]).refused("access.project", "token_create")


def test_a_token_reaches_no_further_than_its_minter_does_today(crew):
    abe = crew.person("abe", "admin")
    token = minted(abe, agent=crew.bot.handle, projects=["*"])
    token.refused("task.not_found", "task_get", task=crew.task()["task"])
    abe.project_member(project="WEB", handle="abe", role="viewer")
    assert token.task_get(task="WEB-1")["state"] == "ready"
    token.refused("access.role", "task_claim_next")


def test_a_former_owners_token_does_not_gain_the_new_owners_projects(crew):
    crew.ana.project_create(key="API", name="API")
    crew.ana.agent_update(handle=crew.bot.handle, version=1, owner="ana")
    assert crew.bot.whoami()["roles"] == {"WEB": "member"}


def test_a_star_follows_the_owners_projects_and_a_list_does_not(crew):
    listed = minted(crew.mia, agent=crew.bot.handle, projects=["web"])
    crew.ana.project_create(key="API", name="API")
    crew.ana.project_member(project="API", handle="mia", role="member")
    assert (crew.bot.whoami()["projects"], listed.whoami()["projects"]) == (["API", "WEB"], ["WEB"])


def test_an_old_token_does_not_gain_a_new_capability(crew):
    dash = crew.agent("dash", crew.ana, capabilities=["tasks:read"])
    crew.ana.agent_update(handle="dash", version=1, capabilities=["tasks:read", "tasks:write"])
    dash.refused("access.scope", "task_claim_next")


def test_a_token_expires(crew):
    token = minted(crew.ana, expires_at=(crew.clock.now() + timedelta(minutes=5)).isoformat())
    assert token.whoami()["handle"] == "ana"
    crew.clock.advance(minutes=5)
    token.refused("token.expired", "whoami")
    assert [each["status"] for each in crew.ana.tokens()["tokens"]] == ["expired", "live"]


@pytest.mark.parametrize("revoker", ["mia", "ana"])
def test_a_token_is_revoked_by_its_owner_or_an_admin(crew, revoker):
    token_id = crew.bot.whoami()["token_id"]
    crew.max.refused("access.role", "token_revoke", token_id=token_id)
    getattr(crew, revoker).token_revoke(token_id=token_id)
    crew.bot.refused("token.revoked", "board")
