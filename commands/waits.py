"""Calls that wait: try, sleep on the follower until something relevant happens, and try again."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from datetime import datetime

from commands.admission import Call
from commands.log.database import Clock
from commands.log.follower import Follower
from projections.reader import Reply

Gone = Callable[[], Awaitable[object]]  # returns once the client has hung up


async def patiently(
    attempt: Callable[[Call], Awaitable[Reply]], follower: Follower, clock: Clock, gone: Gone | None, call: Call
) -> Reply:
    assert call.action
    assert call.action.wait
    ends = time.monotonic() + getattr(call.args, "wait_seconds", 0)
    while True:
        reply = await attempt(call)
        subjects, left = call.action.wait.on(reply), ends - time.monotonic()
        if subjects is None or left <= 0 or follower.stopping:
            return reply
        retry_at: datetime | None = getattr(reply, "retry_at", None)
        pause = min(left, (retry_at - clock.now()).total_seconds() + 0.005) if retry_at else left
        # Its own token is among the subjects, so that a revocation ends the wait.
        news = asyncio.ensure_future(follower.news(call.team, call.position, {call.token_id, *subjects}, pause))
        waits = [news, *([asyncio.ensure_future(gone())] if gone else [])]
        try:
            done, _ = await asyncio.wait(waits, return_when=asyncio.FIRST_COMPLETED)
        finally:
            for each in waits:
                each.cancel()
        # A client that has gone must not be handed a wake, and a quiet wait has nothing new to find.
        if done != {news} or follower.stopping or (not news.result() and pause == left):
            return reply
