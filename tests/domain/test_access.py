from datetime import timedelta

import pytest
from msgspec.structs import replace

from domain.access import ADMIN, MAINTAINER, MANAGER, READER, TEAMMATE, Access, caller_of, check
from domain.events import Origin
from domain.people import keep_another
from domain.tokens import require_live
from tests.domain.given import BOT, MAX, MIA, NOW, RIVAL, agent, outcome, person, refused

READ, WORK = Access(scopes=("tasks:read",), role="viewer"), Access(scopes=("tasks:write",), role="member")
VIC, ANA, AUD = person("vic", "viewer"), person("ana", role="admin"), person("aud", role="auditor")

CASES = {
    "viewers read": (VIC, READ, "WEB", None),
    "viewers do not work": (VIC, WORK, "WEB", "access.role"),
    "members work": (MIA, WORK, "WEB", None),
    "members do not approve": (MIA, MAINTAINER, "WEB", "access.role"),
    "maintainers approve": (MAX, MAINTAINER, "WEB", None),
    "a role counts in one project": (MAX, READ, "API", "access.project"),
    "admins read no project without a role": (ANA, READ, "WEB", "access.project"),
    "admins grant roles anywhere": (ANA, MANAGER, "WEB", None),
    "maintainers are not admins": (MAX, ADMIN, None, "access.role"),
    "auditors read every project": (AUD, READ, "API", None),
    "auditors do not work": (AUD, WORK, "WEB", "access.role"),
    "auditors mint nothing": (AUD, TEAMMATE, None, "access.role"),
    "an agent works for a member": (BOT, WORK, "WEB", None),
    "it needs the capability": (agent("a", MIA, capabilities=("tasks:read",)), WORK, "WEB", "access.capability"),
    "it needs the scope": (agent("a", MIA, scopes=("tasks:read",)), WORK, "WEB", "access.scope"),
    "it needs the project listed": (agent("a", MIA, projects=("API",)), WORK, "WEB", "access.project"),
    "it needs its owner's role": (agent("a", VIC, minter=MAX), WORK, "WEB", "access.role"),
    "it needs its minter's role": (agent("a", MAX, minter=VIC), WORK, "WEB", "access.role"),
    "an admin cannot read through it": (agent("a", MAX, minter=ANA), READ, "WEB", "access.project"),
    "nor through an auditor's": (agent("a", AUD, minter=ANA), READ, "WEB", "access.project"),
    "a paused agent does nothing": (agent("a", MIA, paused=True), READ, "WEB", "access.paused"),
    "no agent approves": (RIVAL, MAINTAINER, "WEB", "access.person_only"),
    "no agent is an admin": (agent("a", ANA), ADMIN, None, "access.person_only"),
    "a scoped token is no person": (
        person("max", "maintainer", scopes=("tasks:read", "tasks:write")),
        MAINTAINER,
        "WEB",
        "access.person_only",
    ),
    "a project's token mints nothing": (person("mia", "member", projects=("WEB",)), TEAMMATE, None, "access.project"),
    "an admin's list binds": (person("ana", role="admin", projects=("API",)), MANAGER, "WEB", "access.project"),
    "any read scope lists people": (agent("a", MIA, scopes=("tasks:read",)), READER, None, None),
    "a write scope does not": (agent("a", MIA, scopes=("tasks:write",)), READER, None, "access.scope"),
}


@pytest.mark.parametrize(("caller", "access", "project", "rule"), CASES.values(), ids=CASES)
def test_a_call_needs_every_layer_to_allow_it(caller, access, project, rule):
    assert outcome(check, caller, access, project) == rule


@pytest.mark.parametrize("caller", [ANA, agent("a", MIA, projects=("API",)), agent("a", ANA, projects=("WEB",))])
def test_an_unreadable_task_looks_like_a_missing_one(caller):
    assert refused(check, caller, WORK, "WEB", "WEB-1").body == {
        "rule": "task.not_found",
        "reason": "There is no task WEB-1 that you can read.",
        "next": "Find it on the `board`.",
    }


@pytest.mark.parametrize(
    ("via", "as_person", "origin"),
    [
        ("rest", False, Origin("max", "person", "tok", None, "rest")),
        ("mcp", False, Origin("max.agent", "agent", "tok", "max", "mcp")),
        ("mcp", True, Origin("max", "person", "tok", None, "mcp")),
    ],
)
def test_over_mcp_a_persons_token_is_their_agent_unless_minted_otherwise(via, as_person, origin):
    token = person("max", mcp_as_person=as_person).token
    assert caller_of(token, via, lambda _: None, lambda _: MAX.person).origin == origin


def test_a_token_lives_until_its_expiry_or_revocation():
    token = person("max", expires_at=NOW).token
    before = NOW - timedelta(microseconds=1)
    assert outcome(require_live, token, before) is None
    assert outcome(require_live, token, NOW) == "token.expired"
    assert outcome(require_live, replace(token, ended="revoked"), before) == "token.revoked"


def test_the_last_holder_of_a_role_keeps_it():
    assert outcome(keep_another, "ana", ["ana", "max"], "admin", "the team") is None
    assert refused(keep_another, "ana", ["ana"], "admin", "the team").body == {
        "rule": "member.last",
        "reason": "ana is the last admin of the team.",
        "next": "Make someone else its admin first.",
    }
