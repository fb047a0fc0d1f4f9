"""The change feed: a team's log as one caller may hear of it, in order, with no gap and no repeat."""

import time
from collections.abc import AsyncGenerator, Awaitable, Callable

from commands.log.database import Clock
from commands.log.follower import Follower
from domain.access import READER, check
from domain.refusals import invalid
from projections.changes import Audience, Notice
from projections.reader import Reader

QUIET_SECONDS = 15.0

Listener = tuple[str, int, Audience]  # the team, its position now, and who is listening


async def listener(reader: Reader, after: int | None) -> Listener:
    check(reader.caller, READER)
    if after is not None and after > reader.position:
        raise invalid("after", "is past the end of this team's log", "Start from the `position` of a fresh query.")
    return reader.team, reader.position, Audience(reader.caller)


async def changes(
    follower: Follower, clock: Clock, identify: Callable[[], Awaitable[Listener]], after: int | None
) -> AsyncGenerator[list[Notice], None]:
    """Yields nothing at first, once the caller is admitted, and then whenever it has been quiet for a while."""
    team, judged_at, audience = await identify()
    position = judged_at if after is None else after
    with follower.watching(team, judged_at):
        yield []
        spoke = time.monotonic()
        while not follower.stopping:
            notices = await follower.after(team, position, QUIET_SECONDS)
            outdated = any(notice.position > judged_at and audience.outdated_by(notice) for notice in notices)
            if outdated or audience.caller.token.expired(clock.now()):
                _, judged_at, audience = await identify()
            position = notices[-1].position if notices else position
            heard = [notice for notice in notices if audience.hears(notice)]
            # A heartbeat for each hidden change would tell the listener when it happened.
            if heard or time.monotonic() - spoke >= QUIET_SECONDS:
                yield heard
                spoke = time.monotonic()
