"""What `serve` tells the person who started it, and the team that it makes on a first run."""

import contextlib
import os
import shlex

import click

from commands.log.batch import Tx
from commands.projects import CreateProject, start_project
from commands.signin import LINK_LASTS, issue, signin_url
from commands.teams import TeamExists, start_team, team_id
from commands.tokens import mint
from domain.agents import WORKER, Agent, AgentCreated
from ops.server.direct import operate, teams
from ops.server.locks import open_private
from ops.server.signals import uninterrupted
from ops.server.storage import Storage

TEAM, ADMIN, PROJECT, AGENT = "Crew", "admin", "MAIN", "worker"
_EVERYWHERE = {"0.0.0.0": "127.0.0.1", "::": "::1"}  # and where a client on this machine finds it


def welcome(storage: Storage, url: str, bound: tuple[str, int], public_url: str | None) -> None:
    listening = _address(*bound)
    lines = [f"Crewlog is serving at {listening}" + (f", reached as {public_url}" if public_url else "")]
    if bound[0] in _EVERYWHERE:
        lines.append(f"It listens on every interface ({bound[0]})")
    address = public_url or listening
    if not storage.database_url:
        lines.append(f"Its data is in {storage.data_dir}")
        with os.fdopen(open_private(storage.address_file, os.O_WRONLY | os.O_TRUNC), "w") as note:
            note.write(address)
    empty = not teams(url)
    with uninterrupted():  # once the token is committed, it must be shown
        if empty and storage.database_url:
            bootstrap = storage.hint("admin bootstrap --team NAME --handle HANDLE")
            lines += ["", "This database has no team yet. Make one:", f"  {bootstrap}"]
        elif empty:
            with contextlib.suppress(TeamExists):  # a bootstrap got there first
                lines += _first_steps(*operate(url, team_id(TEAM, unique=False), _first_team), address)
        signin = storage.hint(
            "admin signin" + (f" --public-url {shlex.quote(address)}" if storage.database_url else "")
        )
        lines += ["", "For an admin's sign-in link (add --token for a token):", f"  {signin}", ""]
        click.echo("\n".join(lines))


def _address(host: str, port: int) -> str:
    host = _EVERYWHERE.get(host, host)
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


def _first_team(tx: Tx) -> tuple[str | None, str | None]:
    """The admin's link and the agent's token. The admin gets no token, which an agent's shell could inherit."""
    admin = start_team(tx, TEAM, ADMIN)
    start_project(tx, CreateProject(key=PROJECT, name="Main"), admin)
    tx.create(Agent, AGENT, AgentCreated("coding", ADMIN, False, WORKER))
    return issue(tx, ADMIN, "signin", LINK_LASTS).secret, mint(tx, AGENT, ADMIN, for_agent=True, scopes=WORKER).token


def _first_steps(code: str | None, token: str | None, address: str) -> list[str]:
    header = "'Authorization: Bearer ${CREWLOG_TOKEN}'"  # quoted, so that the client's file holds only the name
    endpoint = shlex.quote(f"{address}/mcp")
    return [
        "",
        f"Made the team {TEAM}, with the person `{ADMIN}`, the project {PROJECT} and the agent `{AGENT}`.",
        "",
        "The agent's token is shown only this once. In the shell that starts your agent:",
        f"  export CREWLOG_TOKEN={token}",
        "",
        "Connect Claude Code (for other MCP clients, see `crewlog mcp config --help`):",
        f"  claude mcp add --scope project --transport http crewlog {endpoint} --header {header}",
        "",
        f"Open the board as `{ADMIN}`. This link works once, within an hour:",
        f"  {signin_url(address, code)}",
    ]
