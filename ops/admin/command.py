"""`crewlog admin`."""

import asyncio
import json

import click

from ops.admin.access import choose, founding, new_team, sign_in
from ops.admin.auditors import auditor
from ops.admin.keeping import backup, restore, verify
from ops.admin.psql import sql
from ops.admin.views import rebuild_views
from ops.server.command import DEFAULT_PORT, public_address
from ops.server.direct import operate, teams
from ops.server.logs import configure_logging
from ops.server.problem import Problem
from ops.server.signals import interrupt, on_stop, uninterrupted
from ops.server.storage import Storage, storage_options

_json_option = click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")


@click.group()
def admin() -> None:
    """Reach the database directly, whether or not the server is running."""
    on_stop(interrupt)
    configure_logging()


for _command in (auditor, sql, verify, backup, restore):
    admin.add_command(_command)


@admin.command()
@click.option("--team", required=True, metavar="NAME", help="What people call the team.")
@click.option("--handle", required=True, metavar="HANDLE", help="Its first admin.")
@_json_option
@storage_options
def bootstrap(storage: Storage, team: str, handle: str, as_json: bool) -> None:
    """Make a new team, and print its admin's token."""
    args = founding(team, handle)
    with storage.opened(create=True) as database, uninterrupted():
        _show(new_team(database.url, args), args.handle, as_json)


@admin.command()
@click.option("--token", is_flag=True, help="Print a token for the CLI or REST, in place of a link.")
@click.option(
    "--public-url",
    envvar="CREWLOG_PUBLIC_URL",
    type=public_address,
    metavar="URL",
    help="For the link. By default, where the data folder was last served.",
)
@click.option("--team", metavar="ID", help="Needed if there are several teams.")
@click.option("--handle", metavar="HANDLE", help="Needed if the team has several admins.")
@_json_option
@storage_options
def signin(
    storage: Storage, token: bool, public_url: str | None, team: str | None, handle: str | None, as_json: bool
) -> None:
    """Give an admin a one-time sign-in link, or a fresh token."""
    address = None if token else public_url or _last_served_at(storage)
    with storage.opened(create=False) as database, uninterrupted():
        if not (known := teams(database.url)):
            raise Problem(f"There is no team. Make one: {storage.hint('admin bootstrap --team NAME --handle HANDLE')}")
        granted = operate(database.url, choose("team", "--team", team, known), lambda tx: sign_in(tx, handle, address))
        _show(granted, granted["handle"], as_json)


@admin.command()
@click.option("--team", metavar="ID", help="Only this team.")
@storage_options
def rebuild(storage: Storage, team: str | None) -> None:
    """Rebuild the views from the log. A team's writes wait while its views are rebuilt."""
    with storage.opened(create=False) as database:
        known = teams(database.url)
        if not known:
            click.echo("There is no team, so there is nothing to rebuild.")
        for each in [choose("team", "--team", team, known)] if known and team is not None else known:
            position = asyncio.run(rebuild_views(database.url, each))
            click.echo(f"Rebuilt the views of {each} from {position} events.")


@admin.command()
@storage_options
def migrate(storage: Storage) -> None:
    """Bring the database's schema up to date."""
    with storage.opened(create=bool(storage.database_url)) as database:
        click.echo("\n".join(f"Applied {name}" for name in database.migrated) or "The database is up to date.")


def _last_served_at(storage: Storage) -> str:
    noted = not storage.database_url and storage.address_file.exists() and storage.address_file.read_text("utf-8")
    return noted or f"http://127.0.0.1:{DEFAULT_PORT}"


def _show(granted: dict[str, str | None], handle: str | None, as_json: bool) -> None:
    """The token or link is alone on stdout, for `$(…)`."""
    if as_json:
        click.echo(json.dumps(granted))
        return
    what = "A one-time sign-in link" if "link" in granted else "A token"
    click.echo(f"{what} for {handle}, admin of the team {granted['team']}. Keep it from your agents:", err=True)
    click.echo(granted.get("link") or granted["token"])
