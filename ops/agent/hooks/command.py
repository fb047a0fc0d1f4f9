"""`crewlog hooks install`, `crewlog hooks remove` and `crewlog sessions reconcile`."""

import difflib
import os

import click
import psutil

from ops.agent.hooks import settings
from ops.agent.hooks.happenings import Happening
from ops.agent.hooks.record import Record
from ops.agent.hooks.sender import catch_up, forget_old
from ops.agent.hooks.server import Server
from ops.agent.hooks.store import Store, root, stores
from ops.client.calls import perform
from ops.client.command import reporting
from ops.client.failure import failure
from ops.client.manifest import actions
from ops.client.show.values import cell, lines_of

_CLOCK_SLACK_SECONDS = 5  # a process's start time is worked out from the boot time, which drifts

_user = click.option("--user", is_flag=True, help="Your own settings, for every folder, instead of this repository's.")


@click.command()
@_user
@click.option("--yes", is_flag=True, help="Do not ask first.")
def install(user: bool, yes: bool) -> None:
    """Have Claude Code report its sessions, through hooks in .claude/settings.local.json."""
    with reporting():
        edits = settings.installing(user=user)
        if not edits:
            click.echo(f"The hooks are already in {settings.settings_path(user=user)}.")
            return
        _show(edits)
        if not yes and not _agreed():
            raise failure("client.declined", "Nothing was changed.", "Answer y, or pass --yes.")
        for edit in edits:
            edit.save()
    click.echo("Installed. Start Claude Code from a shell that has CREWLOG_URL and an agent's CREWLOG_TOKEN.")


@click.command()
@_user
def remove(user: bool) -> None:
    """Take Crewlog's hooks out of Claude Code's settings, and leave all others."""
    with reporting():
        edits = settings.removing(user=user)
        _show(edits)
        for edit in edits:
            edit.save()
        elsewhere = "" if user else " For those installed with --user, add --user."
        click.echo("Removed." if edits else f"{settings.settings_path(user=user)} has no Crewlog hooks.{elsewhere}")


def _agreed() -> bool:
    try:
        return click.confirm("Make this change?")
    except click.Abort:
        return False


def _show(edits: list[settings.Edit]) -> None:
    for edit in edits:
        before, after = (data.decode("utf-8-sig").splitlines() for data in (edit.before, edit.after))
        diff = difflib.unified_diff(before, after, str(edit.path), os.path.realpath(edit.path), n=1, lineterm="")
        click.echo("\n".join(lines_of("\n".join(diff))))


@click.command()
def reconcile() -> None:
    """Send what this machine's hooks could not, and finish sessions whose process is gone."""
    with reporting():
        me = perform(actions()["whoami"], {}).body["handle"]
        try:
            repaired, others = _repair_all(Server(), me)
        except OSError as error:
            reason = f"The records in {root()} cannot be used: {error.strerror}."
            raise failure("client.settings", reason, "Correct that, and run this again.") from None
    click.echo(f"Sessions repaired: {repaired}.")
    if others:
        click.echo(f"Left for another server or token: {others}. Run this again with the one that they ran under.")


def _repair_all(server: Server, me: str) -> tuple[int, int]:
    repaired = others = 0
    for store in stores():
        record = store.read()
        if not record.pid or not (record.missed or _died(record)):
            continue
        # Under another reporter it would be a second session. The same agent's newer token will do.
        if record.caller == server.caller or (record.url, record.reporter) == (server.url, me):
            _repair(store, server)
            repaired += 1
        else:
            others += 1
    forget_old()
    return repaired, others


def _repair(store: Store, server: Server) -> None:
    store.become_sender(wait=True)
    with store.editing() as record:
        if _died(record):
            record.apply(Happening(record.session, "ended"))
    catch_up(store, server)
    click.echo(f"{cell(record.session)}  {record.state}")


def _died(record: Record) -> bool:
    """A process that began after the session's last hook has only inherited its id."""
    if record.ended or record.host != os.uname().nodename:
        return False
    try:
        process = psutil.Process(record.pid)
        newer = process.create_time() > record.pid_seen_at + _CLOCK_SLACK_SECONDS
        return newer or process.status() == psutil.STATUS_ZOMBIE
    except psutil.Error:
        return True
