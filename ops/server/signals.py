"""Ctrl-C, SIGTERM and a closed terminal all mean the same: stop cleanly."""

import contextlib
import signal
from collections.abc import Callable, Iterator


def on_stop(act: Callable[[], object]) -> None:
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: act())
    if signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:  # as under nohup
        signal.signal(signal.SIGHUP, lambda *_: act())


def interrupt() -> None:
    """Unwind the main thread, once: a second signal must not cut the cleaning up short."""
    on_stop(lambda: None)
    raise KeyboardInterrupt


@contextlib.contextmanager
def uninterrupted() -> Iterator[None]:
    asked: list[bool] = []
    on_stop(lambda: asked.append(True))
    try:
        yield
    finally:
        on_stop(interrupt)
    if asked:
        interrupt()
