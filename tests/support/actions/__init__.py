"""One valid call of every action. The catalog-wide tests run on this table, so a new action needs an entry.

Each module of this package but `case` holds one feature's `CASES`.
"""

import importlib
import pkgutil

from commands.catalog import CATALOG
from tests.support.crew import Client

_FEATURES = [importlib.import_module(f"{__name__}.{module.name}") for module in pkgutil.iter_modules(__path__)]
CASES = {action: case for feature in _FEATURES for action, case in getattr(feature, "CASES", {}).items()}

COMMANDS = [action for action in CASES if CATALOG[action].kind == "command"]
QUERIES = [action for action in CASES if CATALOG[action].kind == "query"]
WITH_TOKEN = [action for action, case in CASES.items() if case.needs != "secret"]


def valid(crew, action, me=None):
    return CASES[action].args(crew, me or CASES[action].by(crew))


def prepared(crew, action):
    """A caller who can make this call, and its arguments."""
    me = CASES[action].by(crew)
    return me, valid(crew, action, me)


def perform(crew, action):
    me, args = prepared(crew, action)
    return me.call(action, **args)


def anonymous(crew):
    return Client(crew.server, None)


def head(crew):
    """The position of the team's last event."""
    return crew.server.sql("SELECT position FROM crewlog.heads WHERE team = %s", crew.team)[0][0]


def since(crew, position):
    rows = crew.server.sql(
        "SELECT to_json(e) FROM crewlog.events e WHERE team = %s AND position > %s ORDER BY position",
        crew.team,
        position,
    )
    return [event for (event,) in rows]


def stored(crew, *schemas):
    """Each of the team's tables in these schemas, as sorted rows of JSON text."""
    tables = crew.server.sql(
        """SELECT table_schema || '.' || table_name FROM information_schema.columns
           WHERE table_schema = ANY(%s) AND column_name = 'team'""",
        list(schemas),
    )
    select = " UNION ALL ".join(
        f"SELECT '{table}', ARRAY(SELECT to_jsonb(t)::text FROM {table} t WHERE team = %s ORDER BY 1)"
        for (table,) in tables
    )
    return dict(crew.server.sql(select, *[crew.team] * len(tables)))
