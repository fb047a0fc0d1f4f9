"""Commands that share a batch, and the check that their views are what the log says."""

import msgspec
import psycopg

from commands.log.rebuild import rebuild
from domain.refusals import Refusal
from tests.support.actions import stored
from tests.support.races import at_once


def in_one_batch(crew, *calls):
    """The body of the reply or refusal to each (client, action, arguments). Each token must have been used before."""
    gate = crew.server.gate
    outcomes = at_once(crew.server, [gate.call(action, args, client.token, "rest") for client, action, args in calls])
    return [outcome.body if isinstance(outcome, Refusal) else msgspec.to_builtins(outcome) for outcome in outcomes]


def assert_views_equal_a_rebuild(crew):
    async def again():
        async with await psycopg.AsyncConnection.connect(crew.server.database, autocommit=True) as conn:
            await rebuild(conn, crew.team)

    live = stored(crew, "views")
    crew.server.wait(again())
    assert stored(crew, "views") == live
