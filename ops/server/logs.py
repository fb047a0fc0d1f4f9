"""The server's own log: readable on a terminal, JSON otherwise. It never holds a token or a user's text."""

import logging
import sys
import traceback
from datetime import UTC, datetime
from typing import Any

import msgspec
import structlog
from structlog.processors import TimeStamper, add_log_level
from structlog.typing import EventDict

_encode = msgspec.json.Encoder(enc_hook=str).encode


def configure_logging() -> None:
    if sys.stderr.isatty():
        structlog.configure([add_log_level, TimeStamper(fmt="iso"), structlog.dev.ConsoleRenderer()])
        structlog.configure(logger_factory=structlog.WriteLoggerFactory(sys.stderr))
    else:
        structlog.configure([_as_json], logger_factory=structlog.BytesLoggerFactory(sys.stderr.buffer))
    structlog.configure(cache_logger_on_first_use=True)
    logging.basicConfig(level=logging.WARNING, handlers=[_Libraries(logging.WARNING)], force=True)
    logging.captureWarnings(True)


def _as_json(logger: Any, method: str, event: EventDict) -> bytes:
    """It runs for every call, so it is one step, and leaves the time for msgspec to format."""
    event["level"], event["timestamp"] = method, datetime.now(UTC)
    return _encode(event)


class _Libraries(logging.Handler):
    """Libraries quote headers and input in their messages and exceptions, so only their own words are kept."""

    def emit(self, record: logging.LogRecord) -> None:
        facts = {"logger": record.name, "where": f"{record.filename}:{record.lineno}"}
        if record.exc_info and (error := record.exc_info[1]):
            facts |= {"error": type(error).__name__, "traceback": "".join(traceback.format_tb(error.__traceback__))}
        log = structlog.get_logger()
        (log.error if record.levelno >= logging.ERROR else log.warning)("library", message=_literal(record), **facts)


def _literal(record: logging.LogRecord) -> str | None:
    """The message without its arguments, if it is written in the library's source and not put together."""
    for frame, _ in traceback.walk_stack(sys._getframe()):
        if frame.f_code.co_filename == record.pathname and record.msg in frame.f_code.co_consts:
            return str(record.msg).strip()
    return None
