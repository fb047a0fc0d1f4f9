"""Housekeeping. Nothing that a caller is told depends on it."""

import asyncio

import structlog

from commands.credentials import Credentials
from commands.log import sql
from commands.log.database import Database, Unavailable
from commands.log.writer import Writers

EVERY = 5.0
_MEMOS_AT_ONCE = 5000


async def do_chores(db: Database, writers: Writers, credentials: Credentials) -> None:
    while True:
        await asyncio.sleep(EVERY)
        writers.drop_idle()
        try:
            await db.sync_clock()
            await credentials.save_seen()
            forgotten = _MEMOS_AT_ONCE
            while forgotten == _MEMOS_AT_ONCE:
                async with db.writing() as conn:
                    forgotten = await sql.forget_expired(conn, _MEMOS_AT_ONCE)
        except Unavailable:
            pass
        except Exception as error:  # or the clock would drift and memos pile up, with nothing said
            structlog.get_logger().error("chores.failed", error=type(error).__name__)
