"""The team, and the caller's place in it."""

from collections.abc import Iterator
from datetime import datetime
from typing import Literal

from domain.agents import Scope
from domain.events import Change
from domain.people import ProjectRole, TeamRole
from domain.teams import Team
from projections.reader import Reader, View
from projections.tables import Row
from projections.text import Said


class TeamRow(Row):
    TABLE = "views.teams"
    KEY = ("id",)
    id: str
    doc: Team


def project(change: Change, team: Team) -> Iterator[Row]:
    yield TeamRow(team.id, team)


class Identity(View):
    handle: str
    kind: Literal["person", "agent"]
    team: str
    team_name: Said
    role: TeamRole | None
    owner: str | None
    paused: bool
    projects: list[str]
    roles: dict[str, ProjectRole | None]
    scopes: list[Scope]
    token_id: str
    expires_at: datetime | None


async def identity(reader: Reader) -> Identity:
    caller, agent = reader.caller, reader.caller.agent
    [team] = await reader.docs(Team, "SELECT doc FROM views.teams WHERE team = %(team)s")
    projects = await reader.projects()
    return Identity(
        handle=caller.handle,
        kind="agent" if agent else "person",
        team=reader.team,
        team_name=(await reader.texts([team.name])).said(team.name),
        role=None if agent else caller.person.role,
        owner=agent.owner if agent else None,
        paused=bool(agent and agent.paused),
        projects=projects,
        roles={key: caller.role_in(key) for key in projects},
        scopes=caller.scopes,
        token_id=caller.token.id,
        expires_at=caller.token.grant.expires_at,
    )
