"""The server's own log: readable on a terminal, JSON otherwise. It never holds a token or a user's text."""

import sys

import msgspec
import structlog


def configure_logging() -> None:
    stamp = [structlog.processors.add_log_level, structlog.processors.TimeStamper(fmt="iso")]
    if sys.stderr.isatty():
        render, factory = structlog.dev.ConsoleRenderer(), structlog.WriteLoggerFactory(sys.stderr)
    else:
        render = structlog.processors.JSONRenderer(lambda event, **_: msgspec.json.encode(event, enc_hook=str))
        factory = structlog.BytesLoggerFactory(sys.stderr.buffer)
    structlog.configure(processors=[*stamp, render], logger_factory=factory, cache_logger_on_first_use=True)
