"""`crewlog admin verify`, `backup` and `restore`."""

from collections.abc import Iterator
from pathlib import Path

import click
from psycopg import IsolationLevel

from commands.keyring import Keyring
from commands.log.schema import MIGRATIONS, applied
from commands.proof import public_key
from ops.admin import backups
from ops.admin.access import choose
from ops.admin.archive import Archive, Header
from ops.admin.verify import damage_in, teams_in, verify_log
from ops.admin.views import wrong_views
from ops.client.command import reporting
from ops.client.jobs import new_file, progress
from ops.client.proof.chain import Broken, Mark
from ops.client.proof.command import marks
from ops.client.proof.heads import read_head
from ops.server.direct import Session, session
from ops.server.problem import Problem
from ops.server.storage import Storage, storage_options

_file_argument = click.argument("path", metavar="FILE", type=click.Path(dir_okay=False, path_type=Path))


@click.command()
@click.option("--team", metavar="ID", help="Only this team.")
@click.option("--head", "heads", multiple=True, metavar="FILE", help="A head saved earlier. Only its team is checked.")
@click.option("--log-only", is_flag=True, help="Leave out the views, which take most of the time.")
@storage_options
def verify(storage: Storage, team: str | None, heads: tuple[str, ...], log_only: bool) -> None:
    """Check the log for tampering, and the views against the log. It changes nothing, and no write waits for it."""
    with reporting():
        saved = {name: read_head(name) for name in heads}
        wanted = team.strip().lower() if team else next((head.team for head in saved.values()), None)
        passing = marks(saved, wanted or "")
    with storage.as_it_is(create=False) as url, session(url) as conn:
        if applied(conn) != MIGRATIONS and not log_only:
            raise Problem(f"The views are an older Crewlog's. Add --log-only, or run: {storage.hint('admin migrate')}")
        teams = teams_in(conn)
        if wanted:
            teams = [wanted if saved else choose("team", "--team", wanted, teams)]
        faults = [fault for each in teams for fault in _faults(storage, conn, each, passing, log_only=log_only)]
    if faults:
        raise Problem("\n".join(faults))
    if not teams:
        click.echo("There is no team, so there is nothing to verify.")


def _faults(storage: Storage, conn: Session, team: str, saved: list[Mark], *, log_only: bool) -> Iterator[str]:
    try:
        position = verify_log(conn, team, saved)
    except Broken as broken:
        yield f"{team}: {broken}"
        return
    if wrong := {} if log_only else wrong_views(conn, team, position):
        yield from (f"{team}: {table} does not match the log, first at {key!r}." for table, key in wrong.items())
        yield f"The log itself is whole. Mend the views with: {storage.hint(f'admin rebuild --team {team}')}"
    else:
        click.echo(f"The log of {team} is whole: {position} events." + ("" if log_only else " Its views match it."))


@click.command()
@_file_argument
@click.option(
    "--with-key", is_flag=True, help="Put the server's key in it, so that whoever holds it can sign and decrypt."
)
@storage_options
def backup(storage: Storage, path: Path, with_key: bool) -> None:
    """Copy every team to a new file, as of one moment, while the server runs or not."""
    held = _key_in(storage.key_file)
    if with_key and not held:
        raise Problem(f"There is no key at {storage.key_file}. Give the server's --key-file, or leave --with-key out.")
    with new_file(path) as file, storage.as_it_is(create=False) as url, session(url) as conn:
        backups.dump(conn, file, held, Keyring(storage.key_file).reveal() if with_key else None)
        teams, damage = teams_in(conn), damage_in(conn)
    if damage:
        raise Problem("\n".join([f"Saved {path}, but a log in it does not verify.", *damage]))
    click.echo(f"Backed up {len(teams)} {'team' if len(teams) == 1 else 'teams'} to {path}.")
    if with_key:
        click.echo("It holds the server's key: whoever has the file can sign heads and decrypt credentials.")
    elif held:
        click.echo(f"The key is not in it. A restore needs a copy of {storage.key_file}, so keep one somewhere else.")
    else:
        click.echo(f"There is no key at {storage.key_file}. If the server keeps one elsewhere, keep a copy of that.")


@click.command()
@_file_argument
@click.option("--new-key", is_flag=True, help="Go on without the old key. Stored credentials must be entered again.")
@click.option("--despite-damage", is_flag=True, help="Restore a log that does not verify. It still will not.")
@storage_options
def restore(storage: Storage, path: Path, new_key: bool, despite_damage: bool) -> None:
    """Fill an empty database from a backup, verify it and rebuild its views: all of that, or nothing."""
    with path.open("rb") as file:
        source, size = Archive(file, str(path)), path.stat().st_size
        backups.require_not_newer(source.header)
        about_key = _settle_key(source.header, storage.key_file, new_key=new_key)
        # Not on a snapshot, which would hide a team that was made while this waited for its lock.
        with storage.as_it_is(create=True) as url, session(url, IsolationLevel.READ_COMMITTED) as conn:
            with progress("Loading") as step:
                backups.load(conn, source, lambda: step(file.tell() if size else 0, size))
            if (damage := damage_in(conn)) and not despite_damage:
                raise Problem("\n".join([*damage, "Nothing was restored. Use an earlier backup, or --despite-damage."]))
            events = backups.make_views(conn)
            if source.header.key and not new_key:
                Keyring(storage.key_file).install(source.header.key)
            conn.commit()
    restored = [f"Restored {team}: {count} events." for team, count in events.items()]
    click.echo("\n".join([*restored, *damage, f"The backup was made at {source.header.at:%F %T} UTC.", about_key]))
    if storage.chosen_key:
        click.echo(f"Serve it with --key-file {storage.key_file}, or the server makes a new key.")


def _key_in(file: Path) -> str | None:
    """Its public half, which serves as its fingerprint."""
    return public_key(Keyring(file).derive) if file.exists() else None


def _settle_key(header: Header, file: Path, *, new_key: bool) -> str:
    """What will have become of the key."""
    had, here = header.public_key, _key_in(file)
    if had is None:
        return f"The backup names no key. If the old server had one, copy it to {file} before serving."
    if here == had:
        return f"The key at {file} is the old server's."
    if new_key:
        return "The old key is not used: heads get a new signer, and stored credentials must be entered again."
    if header.key and here is None:
        return f"The backup's key is now at {file}."
    raise Problem(
        f"The backup goes with the key whose public half is {had}, and {file} "
        f"{'holds another' if here else 'does not exist'}. Nothing was restored. "
        + ("Give a new path with --key-file" if header.key else "Copy the old server's crewlog.key there")
        + ", or add --new-key if the key is lost."
    )
