"""The `crewlog` command. It imports only the command that was invoked, since agents call it in loops."""

import io
import pkgutil
import sys
from typing import NamedTuple

import click

from ops.client.manifest import actions


class Written(NamedTuple):
    """A command that is not an action. Its name may be two words, the first of which may be an action's."""

    where: str
    section: str
    summary: str


WORK, TEAM, SERVER, TOOLS = "The board", "People, projects and agents", "Running a server", "Scripts and agents"
WRITTEN = {
    "serve": Written("ops.server.command:serve", SERVER, "Run the server, with its own Postgres unless given one."),
    "admin": Written("ops.admin.command:admin", SERVER, "Sign in, add a team, verify, back up or restore."),
    "demo": Written("ops.demo.command:demo", SERVER, "Watch scripted agents work a task on a throwaway server."),
    "bench": Written("ops.bench.command:bench", SERVER, "Measure throughput against two baselines."),
    "import": Written("ops.importers.command:bring", WORK, "Bring a backlog from another tracker, or a CSV file."),
    "export": Written("ops.importers.command:save", WORK, "Write a project's tasks as JSON Lines or CSV."),
    "call": Written("ops.client.command:call", TOOLS, "Call any action with JSON arguments."),
    "hooks install": Written("ops.agent.hooks.command:install", TOOLS, "Have Claude Code report its sessions."),
    "hooks remove": Written("ops.agent.hooks.command:remove", TOOLS, "Take those hooks out again."),
    "sessions reconcile": Written("ops.agent.hooks.command:reconcile", TOOLS, "Repair sessions that missed a report."),
    "runner": Written("ops.agent.runner.command:runner", TOOLS, "Wait for an agent's wakes, and launch it for each."),
    "audit head": Written("ops.client.proof.command:head", TEAM, "Print the log's signed head."),
    "audit export": Written("ops.client.proof.command:save", TEAM, "Save the whole log, as JSON Lines or CSV."),
    "audit verify": Written("ops.client.proof.command:verify", TEAM, "Check an export for tampering, with no server."),
    "mcp config": Written("ops.client.mcp_config:config", TOOLS, "Print the entry that connects an MCP client."),
}


def _listing() -> dict[str, tuple[str, str]]:
    """Every command's section and summary, by its name."""
    listing = {
        action["command"]: (
            WORK if action["on_board"] else TEAM,
            action["description"].split(". ")[0].rstrip(".") + ".",
        )
        for action in actions().values()
    }
    return listing | {name: (written.section, written.summary) for name, written in WRITTEN.items()}


def _under(word: str) -> dict[str, str]:
    prefix = word + " "
    return {name.removeprefix(prefix): about for name, (_, about) in _listing().items() if name.startswith(prefix)}


def _load(name: str) -> click.Command | None:
    if name in WRITTEN:
        command: click.Command = pkgutil.resolve_name(WRITTEN[name].where)
        return command
    # Refusals name actions as MCP does, so `task_get` and `task-get` are `task get` too.
    action = actions().get(name.replace(" ", "_").replace("-", "_"))
    if action is None:
        return None
    from ops.client.command import command_for

    return command_for(action, also=[f"crewlog {name} {verb}" for verb in _under(name)])


class Noun(click.Group):
    """A first word that is no command by itself, such as `task`."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_under(self.name or ""))

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        return _load(f"{self.name} {cmd_name}")

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        try:
            return super().resolve_command(ctx, args)
        except click.NoSuchCommand:
            raise click.NoSuchCommand(args[0], possibilities=self.list_commands(ctx), ctx=ctx) from None

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl(list(_under(self.name or "").items()))


class Crewlog(Noun):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(dict.fromkeys(name.split()[0] for name in _listing()))

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        return _load(cmd_name) or (Noun(cmd_name) if _under(cmd_name) else None)

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        # The longer name wins, so that `audit export` can stand beside `audit`.
        if args[1:] and (name := " ".join(args[:2])) in _listing():
            return name, _load(name), args[2:]
        return super().resolve_command(ctx, args)

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        listing = dict(sorted(_listing().items(), key=lambda item: item[0].split()[0]))
        width = max(map(len, listing))
        for title in (SERVER, WORK, TEAM, TOOLS):
            with formatter.section(title):
                rows = [(name.ljust(width), about) for name, (section, about) in listing.items() if section == title]
                formatter.write_dl(rows)


@click.group(
    cls=Crewlog,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 120},
    epilog="Client commands read CREWLOG_URL, CREWLOG_TOKEN and the nearest .crewlog/config.toml.",
)
@click.version_option(package_name="crewlog", message="crewlog %(version)s")
def crewlog() -> None:
    """One task board for people and coding agents."""


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # the locale may not cover what others wrote
    crewlog(prog_name="crewlog")
