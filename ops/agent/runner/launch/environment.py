"""A child's environment: the user's own, less everything that could reach Crewlog as someone else."""

import os
import re
from collections.abc import Collection

TOKEN = re.compile("crew_[0-9a-f]{48}")

# Any of these might open Crewlog's database, whatever the variable is called.
_POSTGRES_VALUE = re.compile(r"\bpostgres(ql)?(\+\w+)?://|\bdbname\s*=|\bhost\s*=.*\bpassword\s*=", re.I)
_POSTGRES_NAME = re.compile("PG(PASSWORD|PASSFILE|SERVICE|SERVICEFILE)|POSTGRES(QL)?_PASSWORD")


def is_credential(text: str) -> bool:
    database = os.environ.get("CREWLOG_DATABASE_URL", "").strip()
    return bool(TOKEN.search(text) or (database and database in text))


def inherited(keep: Collection[str] = ()) -> dict[str, str]:
    """`keep` names Postgres settings that the user vouches for. It never lets a known credential through."""
    return {
        name: value
        for name, value in os.environ.items()
        if not name.startswith("CREWLOG_")
        and not is_credential(f"{name}={value}")
        and (name in keep or not (_POSTGRES_NAME.fullmatch(name) or _POSTGRES_VALUE.search(value)))
    }


def withheld(keep: Collection[str] = ()) -> list[str]:
    """The names of the user's own variables that a child does not get."""
    names = os.environ.keys() - inherited(keep).keys()
    return sorted(name for name in names if not name.startswith("CREWLOG_") and not is_credential(name))
