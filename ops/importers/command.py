"""`crewlog import` and `crewlog export`."""

import contextlib
import json
import signal
import sys
from itertools import chain, islice
from pathlib import Path

import click

from ops.client import settings
from ops.client.command import reporting
from ops.client.failure import Failure
from ops.client.jobs import new_file, progress, using
from ops.importers import formats
from ops.importers.records import Reading

_AGAIN = "What was imported so far stays. Run the same command again to finish."
_project = click.option("--project", metavar="KEY", help="By default, the one in the config file.")


def _choice(*choices: str) -> "click.Choice[str]":
    return click.Choice(choices, case_sensitive=False)


def _key(project: str | None) -> str:
    if key := (project or "").strip() or settings.configured_project():
        return key.upper()
    raise click.UsageError("Name the project with --project KEY.")


@click.command("import")
@click.argument("path", metavar="FILE")
@_project
@click.option("--from", "form", type=_choice(*formats.FORMATS), default="crewlog", help="By default, an export.")
@click.option("--source", metavar="NAME", help="A name for this backlog, if another one uses the same ids.")
@click.option("--renamed", is_flag=True, help="The file's ids were imported before, under other titles.")
@click.option("--date-order", type=_choice("day-first", "month-first"), help="How to read 01/02/2027.")
@click.option("--encoding", metavar="NAME", default="utf-8", help="By default, utf-8.")
@click.option("--dry-run", is_flag=True, help="Write nothing, and give the same report.")
@click.option("--json", "as_json", is_flag=True, help="Print the report, or the refusal, as JSON.")
def bring(
    path: str,
    project: str | None,
    form: str,
    source: str | None,
    renamed: bool,
    date_order: str | None,
    encoding: str,
    dry_run: bool,
    as_json: bool,
) -> None:
    """Bring a backlog from another tracker, or a CSV file. Running it again changes nothing."""
    from ops.importers import plan, report, sending

    with reporting(as_json), progress("Importing") as step:
        to = sending.Destination(_key(project))
        form, backlog = formats.read(path, form, encoding, Reading(date_order == "day-first" if date_order else None))
        planned = plan.plan(backlog, f"{form}:{source}/" if source else f"{form}:", to.find, renamed=renamed)
        try:
            if not dry_run:
                to.send(planned, step)
        except Failure as failed:
            failed.hint = _AGAIN
            raise
    new = {record.source for record in planned.tasks}.difference(planned.known)
    result = report.report(to.project, planned, new if dry_run else to.created)
    click.echo(json.dumps(result) if as_json else "\n".join(report.lines(result)))
    if dry_run and not as_json:
        click.echo("This was a dry run: nothing was written.", err=True)


@click.command("export")
@_project
@click.option("--format", "form", type=_choice("jsonl", "csv"), help="By default, as FILE ends, or else jsonl.")
@click.option("--output", metavar="FILE", type=click.Path(path_type=Path), help="A new file, not standard output.")
def save(project: str | None, form: str | None, output: Path | None) -> None:
    """Write a project's tasks as JSON Lines or CSV, which `crewlog import` reads back."""
    from ops.importers import exported, exporting

    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that the partial file is removed
    as_csv = form == "csv" if form else bool(output and output.suffix.lower() == ".csv")
    with reporting(), contextlib.ExitStack() as stack:
        if output:
            stack.enter_context(using(output))
        file = stack.enter_context(new_file(output)) if output else sys.stdout.buffer
        step = stack.enter_context(progress("Exporting")) if not file.isatty() else lambda done, total: None
        tasks = exporting.tasks(_key(project), step)
        first = list(islice(tasks, 1))  # so that a refusal comes before the header
        (exported.write_csv if as_csv else exported.write_jsonl)(file, chain(first, tasks))
        file.flush()
