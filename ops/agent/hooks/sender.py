"""Telling the server. It is sent a session's present state, never a queue, so whatever was missed is made good."""

import contextlib
import os
import shutil
import signal
import time
from typing import Any

from ops.agent.hooks.record import Record
from ops.agent.hooks.server import TIMEOUT_SECONDS, Server
from ops.agent.hooks.store import Store, stores
from ops.client.failure import Failure
from ops.client.settings import configured_project

TITLE = "Claude Code"  # its own title for a session can be made from a prompt
KEPT_SECONDS = 30 * 24 * 60 * 60
REFUSED_PAUSE_SECONDS = 300  # each refusal is an event, and every tool call would add two

_PASSING = ("client.unreachable", "client.not_crewlog", "server.unavailable", "server.error", "rate.limited")


def in_background(store: Store) -> None:
    server, labels = Server(), None if store.read().labelled else _labels()
    with store.editing() as record:
        record.url, record.caller = server.url, server.caller
        if labels:
            record.labels, record.labelled = labels, True
    try:
        catch_up(store, server, watchdog=True)
    finally:
        if labels:
            forget_old()


def catch_up(store: Store, server: Server, *, watchdog: bool = False) -> None:
    """Send until the server has the latest. The caller must be the session's sender, and then no longer is."""
    tried: dict[str, Any] | None = None
    failed: Failure | None = None
    while True:
        with store.editing() as record:
            record.stamp(time.time())
            report = record.report()
            if report == tried or (tried and not record.due(time.time())):
                store.stop_sending()
                break
        if watchdog:
            signal.alarm(3 * TIMEOUT_SECONDS)  # a name lookup or a dripping reply outlasts a socket's timeout
        tried, failed = report, _send(store, server, report)
    if failed:
        raise failed


def _send(store: Store, server: Server, report: dict[str, Any]) -> Failure | None:
    try:
        reply = server.report(report)
    except Failure as failed:
        with store.editing() as record:
            if not _drop_cause(record, report, failed) and failed.rule not in _PASSING:
                record.refused = [report["sequence"], time.time() + REFUSED_PAUSE_SECONDS]
        return failed
    with store.editing() as record:
        record.sent, record.sent_at, record.reporter = report, time.time(), reply["reporter"]
        record.refused = [0, 0]
        if reply.get("not_renewed") and record.claims.get(report["task"]) == report["attempt"]:
            record.hold(report["task"], None)
    return None


def _drop_cause(record: Record, report: dict[str, Any], failed: Failure) -> bool:
    """A task, project or title that the server will not take must not hide the session."""
    misplaced = failed.rule in ("task.not_found", "access.project", "access.role")
    if misplaced and "task" in report:
        record.task = None
        record.hold(report["task"], None)
        return True
    return record.labels.pop("project" if misplaced else failed.body.get("field", ""), None) is not None


def _labels() -> dict[str, str]:
    labels = {"title": os.environ.get("CREWLOG_SESSION_TITLE", "").strip() or TITLE}
    with contextlib.suppress(Failure):
        if project := configured_project():
            labels["project"] = project
    return labels


def forget_old() -> None:
    for store in stores():
        with contextlib.suppress(OSError):
            if store.path.stat().st_mtime < time.time() - KEPT_SECONDS:
                shutil.rmtree(store.folder)
