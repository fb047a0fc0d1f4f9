"""Whole logs: the commands that check and copy them, run in this process, and changes made behind the server's back."""

import contextlib
import json
import signal

import psycopg
from click.testing import CliRunner

from ops.admin import keeping
from ops.client.proof import command


def _run(commands, name, *args, env=None):
    unset = dict.fromkeys(("CREWLOG_DATA_DIR", "CREWLOG_DATABASE_URL", "CREWLOG_KEY_FILE"))
    before = signal.getsignal(signal.SIGTERM)
    try:
        return CliRunner().invoke(commands[name], list(map(str, args)), env=unset | (env or {}), catch_exceptions=False)
    finally:
        signal.signal(signal.SIGTERM, before)


def audit(*args, by=None):
    env = {"CREWLOG_URL": by.server.url, "CREWLOG_TOKEN": by.token} if by else None
    return _run({"export": command.save, "verify": command.verify}, *args, env=env)


def admin(*args):
    return _run(vars(keeping), *args)


def ok(result):
    assert result.exit_code == 0, result.output
    return result.stdout


def fails(result):
    assert result.exit_code == 1, result.output
    return result.stderr


def exported(crew, path, *options):
    ok(audit("export", "--output", path, *options, by=crew.aud))
    return path


def saved_head(crew, path):
    path.write_text(json.dumps(crew.aud.audit_head()))
    return path


def lines_of(path):
    return [json.loads(line) for line in path.read_bytes().splitlines()]


@contextlib.contextmanager
def unguarded(url):
    """A superuser's transaction, with the log's trigger off."""
    with psycopg.connect(url) as conn:
        conn.execute("ALTER TABLE crewlog.events DISABLE TRIGGER append_only")
        yield conn
        conn.execute("ALTER TABLE crewlog.events ENABLE ALWAYS TRIGGER append_only")
