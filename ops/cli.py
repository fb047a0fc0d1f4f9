"""The `crewlog` command. It imports only the command that was invoked, since agents call it in loops."""

import pkgutil

import click

WRITTEN = {
    "serve": ("ops.server.command:serve", "Run the server, with its own Postgres unless given one."),
    "admin": ("ops.admin.command:admin", "Reach the database directly, to sign in, add a team or rebuild."),
    "demo": ("ops.demo.command:demo", "Watch scripted agents work a task on a throwaway server."),
    "bench": ("ops.bench.command:bench", "Measure this machine's throughput against two baselines."),
}


class Crewlog(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(WRITTEN)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        return pkgutil.resolve_name(WRITTEN[cmd_name][0]) if cmd_name in WRITTEN else None

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Running a server"):
            formatter.write_dl([(name, summary) for name, (_, summary) in WRITTEN.items()])


@click.group(cls=Crewlog)
@click.version_option(package_name="crewlog", message="crewlog %(version)s")
def crewlog() -> None:
    """One task board for people and coding agents."""


def main() -> None:
    crewlog(prog_name="crewlog")
