"""Making calls meet."""

import asyncio
import threading
import time
from concurrent.futures import ThreadPoolExecutor

from domain.refusals import Refusal


def together(calls):
    """Each call's result, after starting them all at one barrier."""
    barrier = threading.Barrier(len(calls))

    def run(call):
        barrier.wait(30)
        return call()

    with ThreadPoolExecutor(len(calls)) as pool:
        return list(pool.map(run, calls))


def at_once(server, coroutines):
    """Results and refusals of coroutines that start in one turn of the server's loop, and so share a batch."""

    async def run():
        return await asyncio.gather(*coroutines, return_exceptions=True)

    return server.wait(run())


def rule_of(outcome):
    return outcome.rule if isinstance(outcome, Refusal) else None


def eventually(condition, seconds=20):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)
