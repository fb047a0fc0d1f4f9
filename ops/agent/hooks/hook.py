"""One hook: note what happened, and leave telling the server to a process that nobody waits for."""

import json
import os
import time

from ops.agent.hooks.happenings import Happening, filtered
from ops.agent.hooks.record import Record
from ops.agent.hooks.store import Store


def run(payload: bytes, pid: int) -> None:
    happening = filtered(json.loads(payload.decode(errors="replace")))
    if happening and os.environ.get("CREWLOG_TOKEN", "").strip():
        _track(happening, pid)


def _track(happening: Happening, pid: int) -> None:
    store, now = Store(happening.session), time.time()
    with store.editing() as record:
        record.runs_in(pid, now)
        record.apply(happening)
        record.stamp(now)
        sender = record.due(now) and store.become_sender()
    if happening.kind in ("resumed", "compacted") and record.claims:
        print(_reminder(record), flush=True)
    if sender and os.fork() == 0:
        _detach()
        from ops.agent.hooks.sender import in_background  # http.client alone would double a hook's time

        in_background(store)


def _reminder(record: Record) -> str:
    held = "; ".join(f"{task} with attempt {attempt}" for task, attempt in record.claims.items())
    return f"Crewlog: this session claimed {held}. Call task_get for the packet and current version, then carry on."


def _detach() -> None:
    """Claude Code waits for a hook's pipes to close, and signals its process group on leaving."""
    os.setsid()
    nowhere = os.open(os.devnull, os.O_RDWR)
    for stream in (0, 1, 2):
        os.dup2(nowhere, stream)
