"""`crewlog admin auditor`: a database login that reads one team's `audit` schema."""

import contextlib
import json
import secrets
from functools import partial
from typing import Any

import click
import psycopg
from psycopg import sql

from commands.arguments import Parser
from commands.fields import Handle, Input
from commands.log.batch import Tx
from commands.schemas import input_schema
from domain.auditors import Auditor, AuditorGranted, AuditorRevoked
from domain.refusals import listed
from ops.admin.access import choose
from ops.server.direct import operate, teams
from ops.server.postgres.postmaster import LOOPBACK
from ops.server.problem import Problem
from ops.server.signals import uninterrupted
from ops.server.storage import DATABASE, Opened, Storage, storage_options
from projections.auditors import AUDITORS

Owner = psycopg.Connection[Any]

# The settings are only defaults, which a session can change. What confines it is that it has no other privilege.
_CREATE = """
    CREATE ROLE {login} LOGIN CONNECTION LIMIT 10 PASSWORD {password};
    ALTER ROLE {login} SET search_path = audit;
    ALTER ROLE {login} SET default_transaction_read_only = on;
    ALTER ROLE {login} SET statement_timeout = '60s';
    ALTER ROLE {login} SET idle_in_transaction_session_timeout = '60s';
    ALTER ROLE {login} SET jit = off;
    GRANT CONNECT ON DATABASE {database} TO {login};
    GRANT USAGE ON SCHEMA audit TO {login};
    GRANT SELECT ON ALL TABLES IN SCHEMA audit TO {login};
    ALTER DEFAULT PRIVILEGES IN SCHEMA audit GRANT SELECT ON TABLES TO {login}"""
_RETIRE = """
    ALTER ROLE {login} NOLOGIN;
    ALTER DEFAULT PRIVILEGES IN SCHEMA audit REVOKE ALL ON TABLES FROM {login};
    REVOKE ALL ON ALL TABLES IN SCHEMA audit FROM {login};
    REVOKE ALL ON SCHEMA audit FROM {login};
    REVOKE ALL ON DATABASE {database} FROM {login}"""
# A log that was restored elsewhere names logins that this database never had.
_IS_OURS = """SELECT FROM pg_namespace, aclexplode(nspacl) JOIN pg_roles ON pg_roles.oid = grantee
              WHERE nspname = 'audit' AND rolname = %s"""


class _Named(Input):
    name: Handle


@click.command()
@click.argument("name", default="auditor")
@click.option("--team", metavar="ID", help="Needed if there are several teams.")
@click.option("--rotate", is_flag=True, help="Replace its login and password.")
@click.option("--revoke", "revoking", is_flag=True, help="End its login.")
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")
@storage_options
def auditor(storage: Storage, name: str, team: str | None, rotate: bool, revoking: bool, as_json: bool) -> None:
    """Make a read-only database login that sees one team. NAME, such as grafana, is what the log calls it."""
    if rotate and revoking:
        raise click.UsageError("Give --rotate or --revoke, not both.")
    name = Parser(_Named, input_schema(_Named))({"name": name}).name
    with storage.opened(create=False) as database, uninterrupted():
        if not (known := teams(database.url)):
            raise Problem(f"There is no team. Make one: {storage.hint('admin bootstrap --team NAME --handle HANDLE')}")
        team = choose("team", "--team", team, known)
        url = database.cluster.url(DATABASE) if database.cluster else database.url
        with psycopg.connect(url, autocommit=True, connect_timeout=10) as owner:
            _require_able(owner)
            if revoking:
                _retire(owner, operate(database.url, team, lambda tx: revoke(tx, name)))
                shown: dict[str, object] = {"revoked": True}
            else:
                shown = _issue(owner, database.url, team, name, rotate=rotate) | _address(owner, database)
    _show({"team": team, "name": name, **shown}, as_json)


def grant(tx: Tx, name: str, login: str, *, rotate: bool) -> str | None:
    """Returns the login that it replaces."""
    before = _existing(tx, name) if rotate else tx.known(Auditor, name)
    if before.login and not rotate:
        raise Problem(f"{name} has a login already. Replace it with --rotate, or give another NAME.")
    tx.emit(before, AuditorGranted(login))
    return before.login


def revoke(tx: Tx, name: str) -> str | None:
    before = _existing(tx, name)
    tx.emit(before, AuditorRevoked())
    return before.login


def _existing(tx: Tx, name: str) -> Auditor:
    if not (found := tx.known(Auditor, name)).login:
        raise Problem(f"{tx.team} has no login called {name}. It has: {listed(tx.ask(AUDITORS), 50) or 'none'}")
    return found


def _require_able(owner: Owner) -> None:
    able = """SELECT FROM pg_roles, pg_namespace WHERE rolname = current_user AND nspname = 'audit'
              AND (rolsuper OR rolcreaterole) AND pg_has_role(nspowner, 'USAGE')"""
    if not owner.execute(able).rowcount:
        raise Problem(
            f"The database login {owner.info.user} may not manage logins. "
            "Use a superuser, or the login that owns Crewlog's schemas after: ALTER ROLE … CREATEROLE"
        )


def _issue(owner: Owner, url: str, team: str, name: str, *, rotate: bool) -> dict[str, object]:
    """The role sees nothing until the event is in the log. Any login can list roles, so its name says nothing."""
    login, password = f"crewlog_auditor_{secrets.token_hex(6)}", secrets.token_hex(24)
    verifier = owner.pgconn.encrypt_password(password.encode(), login.encode(), b"scram-sha-256").decode()
    _run(owner, _CREATE, login, password=sql.Literal(verifier))
    try:
        replaced = operate(url, team, partial(grant, name=name, login=login, rotate=rotate))
    except BaseException:
        _retire(owner, login)
        raise
    _retire(owner, replaced)
    return {"login": login, "password": password}


def _retire(owner: Owner, login: str | None) -> None:
    if login and owner.execute(_IS_OURS, (login,)).rowcount:
        _run(owner, _RETIRE, login)
        with contextlib.suppress(psycopg.errors.DependentObjectsStillExist):  # such as a session's temporary table
            _run(owner, "DROP ROLE {login}", login)


def _run(owner: Owner, statements: str, login: str, **more: sql.Composable) -> None:
    names = {"login": sql.Identifier(login), "database": sql.Identifier(owner.info.dbname)}
    owner.execute(sql.SQL(statements).format(**names, **more))


def _address(owner: Owner, database: Opened) -> dict[str, object]:
    """Never the embedded socket, which lets whoever reaches it be any login."""
    host, port = owner.info.host, owner.info.port
    if database.cluster and not database.cluster.postmaster.listens():
        return {"database": DATABASE, "host": None, "port": None}
    return {"database": owner.info.dbname, "host": LOOPBACK if database.cluster else host, "port": port}


def _show(shown: dict[str, object], as_json: bool) -> None:
    lines = (f"{name + ':':<10}{value}" for name, value in shown.items() if value is not None)
    click.echo(json.dumps(shown) if as_json else "\n".join(lines))
    if "password" in shown:
        click.echo("The password is shown only this once.", err=True)
        if shown["host"] is None:
            click.echo(f"To connect, start the server with --sql-port PORT, and use {LOOPBACK}:PORT.", err=True)
