"""One valid call of every action. The catalog-wide tests run on this table, so a new action needs an entry."""

import itertools
from collections.abc import Callable
from dataclasses import dataclass

from commands.catalog import CATALOG
from tests.support.crew import REVISION, Client, at

MARK = "Plain Words"
_numbers = itertools.count(1)


def words():
    """Free text that can be found again, wherever it ends up."""
    return f"{MARK} {next(_numbers)}!"


def name():
    return f"n{next(_numbers)}"


@dataclass(frozen=True)
class Case:
    """`args(crew, me)` sets up a call that `me` can make, with `words()` in every free-text argument.

    `needs` is a column of the permission matrix. Ana, who is an admin and a maintainer, can make every call.
    """

    needs: str
    args: Callable = lambda crew, me: {}


def _checkpointed(crew, me):
    held = crew.claimed(me)
    return held | at(me.task_checkpoint(**held, checkpoint="Half done", next_step="Finish"))


def _next(crew, me):
    crew.task()
    return {"project": "WEB", "agent": words()}


def _submission(crew, me):
    evidence = [{"criterion": 0, "check": words(), "status": "pass", "revision": REVISION}]
    return {**crew.claimed(me), "revision": REVISION, "evidence": evidence, "summary": words()}


def _newcomer(crew, me):
    crew.ana.team_member(handle=(handle := name()), role="member")
    return {"project": "WEB", "handle": handle, "role": "viewer"}


def _own_agent(crew, me):
    return {**me.agent_create(handle=name()), "paused": True}


WEB = {"project": "WEB"}
CASES = {
    "whoami": Case("anyone"),
    "action_find": Case("anyone", lambda crew, me: {"query": "people"}),
    "people": Case("reader"),
    "projects": Case("reader"),
    "board": Case("view", lambda crew, me: WEB),
    "inbox": Case("view", lambda crew, me: WEB),
    "task_get": Case("view", lambda crew, me: {"task": crew.task()["task"]}),
    "task_create": Case(
        "work", lambda crew, me: {**WEB, "title": words(), "criteria": [words()], "description": words()}
    ),
    "task_claim": Case("work", lambda crew, me: {**at(crew.task()), "agent": words()}),
    "task_claim_next": Case("work", _next),
    "task_checkpoint": Case("work", lambda crew, me: {**crew.claimed(me), "checkpoint": words(), "next_step": words()}),
    "task_state": Case("work", lambda crew, me: {**crew.claimed(me), "state": "blocked", "next_step": words()}),
    "task_release": Case("work", _checkpointed),
    "task_submit": Case("work", _submission),
    "task_transfer": Case("own", lambda crew, me: {**at(crew.claimed(me)), "owner": crew.max.handle}),
    "task_approve": Case("review", lambda crew, me: {**at(crew.submitted()), "revision": REVISION}),
    "task_request_changes": Case("review", lambda crew, me: {**at(crew.submitted()), "note": words()}),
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
    "invite_accept": Case(
        "invite", lambda crew, me: {"invite": crew.ana.team_member(handle=name(), role="member")["invite"]}
    ),
}

COMMANDS = [action for action in CASES if CATALOG[action].kind == "command"]
QUERIES = [action for action in CASES if CATALOG[action].kind == "query"]
WITH_TOKEN = [action for action, case in CASES.items() if case.needs != "invite"]


def valid(crew, action, me=None):
    return CASES[action].args(crew, me or crew.ana)


def anonymous(crew):
    return Client(crew.server, None)


def head(crew):
    """The position of the team's last event."""
    return crew.server.sql("SELECT position FROM crewlog.heads WHERE team = %s", crew.team)[0][0]


def since(crew, position):
    rows = crew.server.sql(
        "SELECT to_json(e) FROM audit.events e WHERE team = %s AND position > %s ORDER BY position", crew.team, position
    )
    return [event for (event,) in rows]


def stored(crew, *schemas):
    """Each of the team's tables in these schemas, as sorted rows of JSON text."""
    tables = crew.server.sql(
        """SELECT table_schema || '.' || table_name FROM information_schema.columns
           WHERE table_schema = ANY(%s) AND column_name = 'team'""",
        list(schemas),
    )
    select = " UNION ALL ".join(
        f"SELECT '{table}', ARRAY(SELECT to_jsonb(t)::text FROM {table} t WHERE team = %s ORDER BY 1)"
        for (table,) in tables
    )
    return dict(crew.server.sql(select, *[crew.team] * len(tables)))
