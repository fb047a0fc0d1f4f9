"""`crewlog runner`."""

import click

from ops.agent.runner.folders import Worktrees
from ops.agent.runner.launch.environment import inherited, withheld
from ops.agent.runner.launch.presets import PRESETS, Program
from ops.agent.runner.logs import Logs, say
from ops.agent.runner.loop import Runner
from ops.agent.runner.run import Setup
from ops.client import settings
from ops.client.command import reporting
from ops.client.connection import Connection
from ops.client.failure import failure

# No run's token is shorter-lived, so the server never cuts a lease short, and its end gives the server's time.
_LONGEST_LEASE = 120


@click.command(context_settings={"allow_interspersed_args": False})
@click.option("--preset", type=click.Choice(list(PRESETS), case_sensitive=False), help="The client to launch.")
@click.option(
    "--chat-flag", "chat_flags", multiple=True, metavar="WORD", help="An extra word for a preset's chat runs."
)
@click.option("--worktrees", is_flag=True, help="Give each task a git worktree and branch of its own.")
@click.option("--jobs", type=click.IntRange(1, 32), default=1, help="Runs at once. Above 1 it needs --worktrees.")
@click.option("--keep-env", multiple=True, metavar="NAME", help="Pass on a Postgres setting that is not Crewlog's.")
@click.option(
    "--lease-seconds",
    type=click.IntRange(1, _LONGEST_LEASE),
    default=_LONGEST_LEASE,
    show_default=True,
    help="How long a wake stays with a runner that has gone silent.",
)
@click.argument("words", nargs=-1, metavar="[-- WORDS...]")
def runner(
    preset: str | None,
    chat_flags: tuple[str, ...],
    worktrees: bool,
    jobs: int,
    keep_env: tuple[str, ...],
    lease_seconds: int,
    words: tuple[str, ...],
) -> None:
    """Wait for the wakes of the agent whose token is CREWLOG_TOKEN, and launch a command for each.

    \b
    crewlog runner --preset claude --worktrees --jobs 3
    crewlog runner --preset claude -- --model opus     (extra flags for task runs)
    crewlog runner -- my-agent --prompt {prompt}       (or {prompt_file}, or stdin)
    """
    if not preset and (not words or chat_flags):
        raise click.UsageError("Give --preset, or a command after --. Only a preset takes --chat-flag.")
    if jobs > 1 and not worktrees:
        raise click.UsageError(
            "--jobs above 1 needs --worktrees: runs in one folder would overwrite each other's work."
        )
    program = Program(PRESETS[preset], words, chat_flags) if preset else Program.own(words)
    with reporting():
        address, token, here = settings.address(), settings.token(), settings.working_folder()
        program.check(address.url + "/mcp", None if worktrees else here)
        trees = Worktrees(here) if worktrees else None
        setup = Setup(program, address.url, inherited(keep_env), here, trees, _logs(), lease_seconds)
        if names := withheld(keep_env):
            say(f"Runs do not get {', '.join(names)}, which may hold Crewlog credentials. See --keep-env.")
        say(f"Tasks run in {trees.home / 'TASK' if trees else here}")
        Runner(Connection(address, token), setup, jobs).serve()


def _logs() -> Logs:
    try:
        return Logs()
    except OSError as error:
        reason = f"Runs' output cannot be kept in {error.filename}: {error.strerror}."
        raise failure("client.settings", reason, "Set XDG_STATE_HOME to a writable folder.") from None
