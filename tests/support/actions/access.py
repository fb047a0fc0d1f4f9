from tests.support.actions.case import WEB, Case, name, words
from tests.support.crew import Browser


def _newcomer(crew, me):
    crew.ana.team_member(handle=(handle := name()), role="member")
    return {"project": "WEB", "handle": handle, "role": "viewer"}


def _own_agent(crew, me):
    return {**me.agent_create(handle=name()), "paused": True}


def _invitation(crew, me):
    return {"invite": crew.ana.team_member(handle=name(), role="member")["invite"]}


CASES = {
    "whoami": Case("anyone"),
    "action_find": Case("anyone", lambda crew, me: {"query": "people"}),
    "people": Case("reader"),
    "projects": Case("reader"),
    "project_update": Case("manage", lambda crew, me: {**WEB, "name": words()}),
    "project_member": Case("manage", _newcomer),
    "project_create": Case("admin", lambda crew, me: {"key": name(), "name": words()}),
    "team_member": Case("admin", lambda crew, me: {"handle": name(), "role": "member", "name": words()}),
    "team_create": Case("teammate", lambda crew, me: {"name": words()}),
    "agent_create": Case("teammate", lambda crew, me: {"handle": name()}),
    "agent_update": Case("teammate", _own_agent),
    "token_create": Case("teammate"),
    "token_revoke": Case("teammate", lambda crew, me: {"token_id": me.token_create()["token_id"]}),
    "agents": Case("person"),
    "tokens": Case("person"),
    "audit": Case("audit", lambda crew, me: WEB),
    "invite_accept": Case("secret", _invitation, once=True),
    "signin_link": Case("self"),
    "browser_signin": Case("secret", lambda crew, me: {"secret": me.token}),
    "browser_signout": Case("browser", by=lambda crew: Browser(crew.ana), once=True),
}
