"""Each session's record, in a folder that only its owner can read."""

import contextlib
import fcntl
import json
import os
from collections.abc import Iterator
from pathlib import Path

from ops.agent.hooks.record import Record


def root() -> Path:
    state = os.environ.get("XDG_STATE_HOME", "")
    return (Path(state) if state.startswith("/") else Path.home() / ".local/state") / "crewlog/sessions"


def stores() -> list["Store"]:
    return [Store(path.parent.name) for path in sorted(root().glob("*/record.json"))]


class Store:
    def __init__(self, session: str) -> None:
        self.folder = root() / session
        self.path = self.folder / "record.json"
        self._sending: int | None = None

    @contextlib.contextmanager
    def editing(self) -> Iterator[Record]:
        """Parallel tool calls and subagents run their hooks at once. Nothing slow is done under this lock."""
        self.folder.parent.mkdir(0o700, parents=True, exist_ok=True)
        self.folder.mkdir(0o700, exist_ok=True)
        lock = os.open(self.folder, os.O_RDONLY)
        try:
            fcntl.flock(lock, fcntl.LOCK_EX)
            record = self.read()
            before = json.dumps(vars(record))
            yield record
            if (after := json.dumps(vars(record))) != before:
                draft = self.path.with_suffix(".new")
                draft.touch(0o600)
                draft.write_text(after)
                draft.replace(self.path)
        finally:
            os.close(lock)

    def read(self) -> Record:
        record = Record(self.folder.name)
        with contextlib.suppress(FileNotFoundError, ValueError):  # a power cut can leave it empty
            vars(record).update(json.loads(self.path.read_bytes()))
        return record

    def become_sender(self, *, wait: bool = False) -> bool:
        """A session has one sender at a time. A forked child inherits the part, and a dead process loses it."""
        lock = os.open(self.folder / "sending", os.O_CREAT | os.O_RDWR, 0o600)
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | (0 if wait else fcntl.LOCK_NB))
        except BlockingIOError:
            os.close(lock)
            return False
        self._sending = lock
        return True

    def stop_sending(self) -> None:
        """Call it while editing, or a hook could leave its change to a sender that has already looked."""
        if self._sending is not None:
            fcntl.flock(self._sending, fcntl.LOCK_UN)  # the hook that forked this process may still have it open
            os.close(self._sending)
            self._sending = None
