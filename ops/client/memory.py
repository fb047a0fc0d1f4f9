"""What one invocation leaves for the next, in the user's state folder. It never holds a token or a user's text."""

import contextlib
import json
import sqlite3
import time
from hashlib import sha256
from typing import Any

import click
from platformdirs import user_state_path

_SCHEMA = """
    CREATE TABLE IF NOT EXISTS notes (key TEXT PRIMARY KEY, value TEXT NOT NULL, expires REAL NOT NULL);
    CREATE INDEX IF NOT EXISTS notes_by_age ON notes (expires);"""


class Note:
    """One remembered value. SQLite makes each step atomic among parallel invocations."""

    def __init__(self, *about: str, seconds: int) -> None:
        self._key = sha256(json.dumps(about).encode()).hexdigest()
        self._seconds = seconds
        self._path = user_state_path("crewlog") / "client" / "memory.sqlite3"

    def get(self) -> Any:
        return self._run("SELECT value FROM notes WHERE key = :key AND expires > :now")

    def put(self, value: Any, *, replace: bool = True) -> Any:
        """Returns what is now remembered, which without `replace` is the first writer's value."""
        return self._run(
            "DELETE FROM notes WHERE expires <= :now",
            f"INSERT OR {'REPLACE' if replace else 'IGNORE'} INTO notes VALUES (:key, :value, :now + :seconds)",
            "SELECT value FROM notes WHERE key = :key",
            value=value,
        )

    def drop(self, value: Any) -> None:
        """Only if it is still `value`: another invocation may have put a newer one."""
        self._run("DELETE FROM notes WHERE key = :key AND value = :value", value=value)

    def _run(self, *statements: str, value: Any = None) -> Any:
        """Run them in one transaction, and return the value that the last one selects."""
        params = {"key": self._key, "value": json.dumps(value), "now": time.time(), "seconds": self._seconds}
        try:
            self._path.parent.mkdir(0o700, parents=True, exist_ok=True)
            self._path.touch(0o600)
            with contextlib.closing(sqlite3.connect(self._path, timeout=30)) as db, db:
                db.executescript(_SCHEMA)
                *_, rows = [db.execute(statement, params).fetchall() for statement in statements]
        except (OSError, sqlite3.Error) as error:
            # A sandbox may have no writable home, and a claim's reply must still be printed.
            next = "Pass --attempt and --version yourself, or set XDG_STATE_HOME to a writable folder."
            click.echo(f"Warning: nothing is remembered in {self._path}: {error}. {next}", err=True)
            return None
        return json.loads(rows[0][0]) if rows else None
