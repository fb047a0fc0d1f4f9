"""`crewlog admin sql`."""

import os
import shutil
import signal
import subprocess

import click

from ops.server.problem import Problem
from ops.server.storage import DATABASE, Storage, storage_options


@click.command(context_settings={"ignore_unknown_options": True})
@click.option("--write", is_flag=True, help="Do not make the session read-only.")
@click.argument("psql_args", nargs=-1, type=click.UNPROCESSED)
@storage_options
def sql(storage: Storage, write: bool, psql_args: tuple[str, ...]) -> None:
    """Open psql on the embedded database, read-only, as its owner. Other arguments, such as -c SQL, go to psql."""
    if storage.database_url:
        raise Problem("This opens the embedded database. For your own Postgres, give its URL to psql.")
    with storage.opened(create=False) as database:
        assert database.cluster
        psql = shutil.which("psql", path=database.cluster.postmaster.programs()) or shutil.which("psql")
        if psql is None:
            raise Problem("psql is not installed. Install PostgreSQL's client, such as the package postgresql-client.")
        options = f"-c search_path=audit,public -c default_transaction_read_only={'off' if write else 'on'}"
        signal.signal(signal.SIGINT, lambda *_: None)  # Ctrl-C is psql's, to cancel a query
        argv = [psql, "--dbname", database.cluster.url(DATABASE), *psql_args]
        status = subprocess.run(argv, env=os.environ | {"PGOPTIONS": options}).returncode
    raise SystemExit(status)
