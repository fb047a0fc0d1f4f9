import pytest

from tests.support.actions import anonymous
from tests.support.crew import Client, at


def test_an_invitation_works_once_and_is_not_a_token(crew):
    invite = crew.ana.team_member(handle="Zoe", role="member")["invite"]
    Client(crew.server, invite).refused("token.unknown", "whoami")
    zoe = Client(crew.server, anonymous(crew).invite_accept(invite=invite)["token"])
    assert (zoe.whoami()["handle"], zoe.whoami()["projects"]) == ("zoe", [])
    anonymous(crew).refused("token.revoked", "invite_accept", invite=invite)
    anonymous(crew).refused("token.unknown", "invite_accept", invite=zoe.token)


def test_an_admin_gets_no_invitation_for_someone_who_has_signed_in(crew):
    assert crew.ana.team_member(handle=crew.mia.handle, role="admin")["invite"] is None
    assert crew.mia.whoami()["role"] == "admin"


def test_an_invitation_ends_when_replaced_withdrawn_or_a_week_old(crew):
    first, second, removed = (crew.ana.team_member(handle=who, role="member")["invite"] for who in ("a", "a", "b"))
    crew.ana.team_member(handle="b", role="remove")
    anonymous(crew).refused("token.revoked", "invite_accept", invite=first)
    anonymous(crew).refused("token.revoked", "invite_accept", invite=removed)
    crew.clock.advance(days=7)
    anonymous(crew).refused("token.expired", "invite_accept", invite=second)


def test_people_and_agents_share_one_set_of_handles(crew):
    crew.ana.refused("member.exists", "team_member", handle=crew.bot.handle, role="member")
    crew.ana.refused("member.exists", "agent_create", handle="MIA")
    crew.ana.refused("input.invalid", "team_member", handle="mia.agent", role="member")
    crew.ana.refused("input.invalid", "agent_create", handle="mia.agent")
    crew.ana.refused("member.not_found", "team_member", handle="bot", role="remove")
    crew.ana.refused("member.not_found", "project_member", handle="bot", role="maintainer")


@pytest.mark.parametrize("role", ["member", "auditor", "remove"])
def test_the_last_admin_stays(crew, role):
    assert crew.max
    crew.ana.refused("member.last", "team_member", handle="ana", role=role)
    crew.ana.team_member(handle="max", role="admin")
    crew.ana.team_member(handle="ana", role=role)
    crew.max.refused("member.last", "team_member", handle="max", role=role)


@pytest.mark.parametrize(
    ("action", "role"),
    [("project_member", "member"), ("project_member", "remove"), ("team_member", "auditor"), ("team_member", "remove")],
)
def test_the_last_maintainer_stays_and_keeps_everything(crew, action, role):
    crew.ana.project_create(key="API", name="API")
    crew.ana.project_member(project="API", handle=crew.max.handle, role="maintainer")
    crew.ana.project_member(project="API", handle="ana", role="remove")
    held = crew.claimed(crew.rival)
    where = {"project": "API"} if action == "project_member" else {}
    crew.ana.refused("member.last", action, handle="max", role=role, **where)
    assert crew.max.whoami()["roles"] == {"API": "maintainer", "WEB": "maintainer"}
    assert crew.rival.task_get(task=held["task"])["holder"] == "rival"


def test_an_auditor_can_be_given_no_role_that_writes(crew):
    crew.ana.refused("input.invalid", "project_member", handle=crew.aud.handle, role="member")
    crew.ana.team_member(handle=crew.bot.whoami()["owner"], role="auditor")
    crew.bot.refused("access.role", "task_claim", **at(crew.task()))


def test_removal_ends_a_persons_tokens_and_their_agents_and_coming_back_revives_none(crew):
    old = crew.mia, crew.bot, Client(crew.server, crew.mia.token_create()["token"])
    crew.ana.team_member(handle="mia", role="remove")
    assert [person["handle"] for person in crew.ana.people()["people"]] == ["ana"]
    crew.ana.refused("member.not_found", "token_create", agent="bot", projects=["*"])
    assert crew.person("mia").whoami()["projects"] == []
    for client in old:
        client.refused("token.revoked", "whoami")


def test_removal_ends_the_tokens_that_a_person_minted_for_other_peoples_agents(crew):
    abe = crew.person("abe", "admin", "member")
    seen_by_abe = Client(crew.server, abe.token_create(agent=crew.bot.handle, projects=["WEB"])["token"])
    crew.ana.team_member(handle="abe", role="remove")
    seen_by_abe.refused("token.revoked", "board")
    assert crew.bot.whoami()["projects"] == ["WEB"]


def test_inviting_someone_new_never_changes_a_members_role(crew):
    crew.person("bea", "admin")

    crew.ana.refused("member.exists", "team_member", handle="bea", role="member", new=True)
