"""`crewlog bench`."""

import json
import os
import platform
from importlib import import_module
from pathlib import Path
from typing import Any

import click
from rich.console import Console

from api.app import Site, create_app
from ops.bench.baselines import Empty, Stock
from ops.bench.lab import open_lab
from ops.bench.load import Failed
from ops.server.http import listen, run_app

# Each is a module here with `measure(lab, quick, say)` and `table(result)`.
SUITES = ("writes", "pages", "feed", "wakes", "audit", "gateway", "planning", "importing")


@click.command()
@click.argument("suites", nargs=-1, type=click.Choice(SUITES))
@click.option("--quick", is_flag=True, help="Short runs on small data. With no suite named, only `writes`.")
@click.option("--json", "as_json", is_flag=True, help="Print the figures as JSON.")
@click.option(
    "--folder",
    type=click.Path(exists=True, file_okay=False, writable=True, path_type=Path),
    help="Where the throwaway database goes. By default /var/tmp, which unlike /tmp is always on a disk.",
    default="/var/tmp",
)
@click.option("--serve", hidden=True, help="Be a baseline's server: `empty`, or the stock recorder's database.")
@click.option("--port", hidden=True, type=int, default=0)
def bench(suites: tuple[str, ...], quick: bool, as_json: bool, folder: Path, serve: str | None, port: int) -> None:
    """Measure this machine's Crewlog on a throwaway database. Run it while nothing else is busy."""
    if serve:
        baseline: Any = Empty() if serve == "empty" else Stock(serve)
        run_app(create_app(baseline, Site()), listen("127.0.0.1", port))
        return
    results: dict[str, Any] = {}
    for name in suites or (SUITES[:1] if quick else SUITES):
        suite = import_module(f"ops.bench.{name}")
        try:
            with open_lab(folder) as lab:
                results["machine"] = {
                    "cores": os.cpu_count(),
                    "python": platform.python_version(),
                    "postgres": lab.postgres_version(),
                }
                results |= suite.measure(lab, quick, lambda step, name=name: click.echo(f"{name}: {step}", err=True))
        except Failed as failed:
            raise click.ClickException(f"The {name} benchmark failed: {failed}") from None
        if not as_json:
            Console(width=120).print(suite.table(results))
    if as_json:
        click.echo(json.dumps(results, indent=2))
