"""Where the log is kept, in the embedded Postgres or another, and getting it ready for use."""

import contextlib
import functools
import re
import shlex
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import click
import platformdirs
import psycopg
from psycopg.conninfo import conninfo_to_dict

from commands.log.schema import RUNTIME_ROLE, SchemaError, migrate
from domain.refusals import Refusal
from ops.server.postgres import Cluster, embedded, has_cluster
from ops.server.problem import Problem

DATABASE = "crewlog"
SERVER_LOGIN = "crewlog_server"


@dataclass(frozen=True)
class Opened:
    url: str
    migrated: list[str]
    cluster: Cluster | None = None


@dataclass(frozen=True)
class Storage:
    chosen_dir: Path | None
    database_url: str | None
    chosen_key: Path | None = None

    @property
    def data_dir(self) -> Path:
        return (self.chosen_dir or platformdirs.user_data_path("crewlog")).absolute()

    @property
    def address_file(self) -> Path:
        """Where `serve` notes the address that people reach it at, for `admin signin` to put in its link."""
        return self.data_dir / "address"

    @property
    def key_file(self) -> Path:
        return (self.chosen_key or self.data_dir / "crewlog.key").absolute()

    def hint(self, command: str) -> str:
        """A command line that reaches this same database. A URL may hold a password, so it is not repeated."""
        if self.database_url:
            return f"crewlog {command} --database-url URL"
        return f"crewlog {command}" + (f" --data-dir {shlex.quote(str(self.data_dir))}" if self.chosen_dir else "")

    @contextlib.contextmanager
    def opened(self, *, create: bool, sql_port: int | None = None) -> Iterator[Opened]:
        """The migrated database. Without `create`, it must be Crewlog's already."""
        if self.database_url:
            if sql_port:
                raise Problem("--sql-port is for the embedded Postgres. Auditors reach yours at its own address.")
            if not create and not _is_set_up(self.database_url):
                raise self._nothing("that database")
            yield Opened(self.database_url, migrate(self.database_url))
            return
        if not create and not has_cluster(self.data_dir):
            raise self._nothing(str(self.data_dir))
        with embedded(self.data_dir, sql_port) as cluster:
            yield Opened(cluster.url(DATABASE, SERVER_LOGIN), _set_up(cluster), cluster)

    @contextlib.contextmanager
    def as_it_is(self, *, create: bool) -> Iterator[str]:
        """The database as its owner reaches it, with no migration applied."""
        with contextlib.ExitStack() as stack:
            url = self.database_url
            if not url and (create or has_cluster(self.data_dir)):
                cluster = stack.enter_context(embedded(self.data_dir))
                with _setting_up(cluster):
                    url = cluster.url(DATABASE)
            if not url or not (create or _is_set_up(url)):
                raise self._nothing("that database" if self.database_url else str(self.data_dir))
            yield url

    def _nothing(self, where: str) -> Problem:
        return Problem(
            f"There is no Crewlog data in {where}. Give the --data-dir or --database-url that the server uses, "
            f"or start afresh with: {self.hint('serve')}"
        )


def _is_set_up(url: str) -> bool:
    with psycopg.connect(url, connect_timeout=10) as conn:
        return bool(conn.execute("SELECT FROM pg_namespace WHERE nspname = 'crewlog'").rowcount)


@contextlib.contextmanager
def _setting_up(cluster: Cluster) -> Iterator[psycopg.Connection[Any]]:
    with psycopg.connect(cluster.url(), autocommit=True) as conn:
        conn.execute("SELECT pg_advisory_lock(0)")
        if not conn.execute("SELECT FROM pg_database WHERE datname = %s", (DATABASE,)).rowcount:
            conn.execute(f"CREATE DATABASE {DATABASE}")
        yield conn


def _set_up(cluster: Cluster) -> list[str]:
    """Each step is skipped if done, so that a start that was cut short is finished by the next."""
    with _setting_up(cluster) as conn:
        migrated = migrate(cluster.url(DATABASE))
        if not conn.execute("SELECT FROM pg_roles WHERE rolname = %s", (SERVER_LOGIN,)).rowcount:
            conn.execute(f"CREATE ROLE {SERVER_LOGIN} LOGIN IN ROLE {RUNTIME_ROLE}")
    return migrated


class _Place(click.Path):
    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        if not str(value).strip():  # an unset shell variable, which would mean the working folder
            self.fail("it is empty; give a path", param, ctx)
        try:
            return super().convert(Path(value).expanduser(), param, ctx)
        except RuntimeError:
            self.fail(f"{value} names an unknown user's home; for your own, start with ~/", param, ctx)


def storage_options(command: Callable[..., None]) -> Callable[..., None]:
    """Gives a command its `storage`, and turns what can go wrong there into a message."""

    @click.option(
        "--data-dir",
        envvar="CREWLOG_DATA_DIR",
        show_envvar=True,
        type=_Place(file_okay=False, path_type=Path),
        help=f"Where the embedded Postgres keeps its data.  [default: {Storage(None, None).data_dir}]",
    )
    @click.option(
        "--database-url",
        envvar="CREWLOG_DATABASE_URL",
        show_envvar=True,
        metavar="URL",
        help="Use this Postgres in place of the embedded one.",
    )
    @click.option(
        "--key-file",
        envvar="CREWLOG_KEY_FILE",
        show_envvar=True,
        type=_Place(dir_okay=False, path_type=Path),
        help="The key that signs and encrypts, made when first needed.  [default: crewlog.key in the data folder]",
    )
    @functools.wraps(command)
    def run(data_dir: Path | None, database_url: str | None, key_file: Path | None, **options: Any) -> None:
        if database_url is not None:
            database_url = _well_formed(database_url.strip())
        with _explained():
            command(Storage(data_dir, database_url, key_file), **options)

    return run


def _well_formed(url: str) -> str:
    """libpq's own complaints quote the URL, and a stray @ or / moves part of the password into the host's name."""
    with contextlib.suppress(psycopg.Error, UnicodeError):
        parts = conninfo_to_dict(url)
        misplaced = "@" in f"{parts.get('host')}{parts.get('dbname')}"
        if parts and not misplaced and re.fullmatch("[0-9,]*", str(parts.get("port", ""))):
            return url
    raise Problem(
        "The database URL is malformed. Write it as postgresql://USER:PASSWORD@HOST:PORT/DATABASE, "
        "and percent-encode any @, /, % or space in the password."
    )


@contextlib.contextmanager
def _explained() -> Iterator[None]:
    try:
        yield
    except SchemaError as error:
        raise Problem(str(error)) from None
    except Refusal as refusal:
        raise Problem(refusal.reason + (" Try again." if refusal.status == 503 else "")) from None
    except psycopg.Error as error:
        cause = error.diag.message_primary or str(error).partition("\n")[0]
        raise Problem(
            f"Cannot use the database: {cause}\nCheck that Postgres is up, and the address, login and password."
        ) from None
    except OSError as error:
        if error.filename is None:
            raise
        raise Problem(f"Cannot use {error.filename}: {error.strerror}. Check the path, and who owns it.") from None
