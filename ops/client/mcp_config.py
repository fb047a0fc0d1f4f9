"""The entry that connects an MCP client. It names CREWLOG_TOKEN and never holds it, so it can be committed."""

import json

import click

from ops.client import settings
from ops.client.command import reporting

PLACES = {
    "claude": ".mcp.json at the top of your repository",
    "cursor": ".cursor/mcp.json, or ~/.cursor/mcp.json for every project",
    "codex": "~/.codex/config.toml, or .codex/config.toml in a trusted project",
    "vscode": ".vscode/mcp.json",
    "gemini": ".gemini/settings.json",
}


def entry(client: str, url: str) -> str:
    """`url` is the whole /mcp address."""
    if client == "codex":
        return f'[mcp_servers.crewlog]\nurl = {json.dumps(url)}\nbearer_token_env_var = "CREWLOG_TOKEN"'
    section, where, variable = {
        "claude": ("mcpServers", {"type": "http", "url": url}, "${CREWLOG_TOKEN}"),
        "cursor": ("mcpServers", {"url": url}, "${env:CREWLOG_TOKEN}"),
        "vscode": ("servers", {"type": "http", "url": url}, "${env:CREWLOG_TOKEN}"),
        "gemini": ("mcpServers", {"httpUrl": url}, "${CREWLOG_TOKEN}"),
    }[client]
    return json.dumps({section: {"crewlog": {**where, "headers": {"Authorization": f"Bearer {variable}"}}}}, indent=2)


@click.command()
@click.option("--client", type=click.Choice(list(PLACES), case_sensitive=False), default="claude", show_default=True)
def config(client: str) -> None:
    """Print the entry that connects an MCP client to the server at CREWLOG_URL."""
    with reporting():
        click.echo(entry(client, settings.address().url + "/mcp"))
    click.echo(f"Add this to {PLACES[client]}.", err=True)
    click.echo("Then export an agent's token as CREWLOG_TOKEN in the shell that starts the client.", err=True)
