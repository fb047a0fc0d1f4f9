"""Our entries in Claude Code's settings, and the edits that add and remove them."""

import json
import os
import re
import shlex
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

from ops.agent.hooks.happenings import EVENTS
from ops.client.failure import Failure, failure
from ops.client.files import parse_json, read_text
from ops.client.manifest import Json
from ops.client.settings import working_folder

LOCAL = ".claude/settings.local.json"
PROGRAM = Path(__file__).absolute().with_name("crewlog_hook.py")
TIMEOUT_SECONDS = 5

_BOM = b"\xef\xbb\xbf"


class Edit(NamedTuple):
    path: Path
    before: bytes
    after: bytes

    def save(self) -> None:
        """Atomically, and through a link, so that it stays one."""
        if _bytes(self.path) != self.before:
            raise failure("client.settings", f"{self.path} has changed in the meantime.", "Run this again.")
        target = Path(os.path.realpath(self.path))
        try:
            target.parent.mkdir(parents=True, exist_ok=True)
            with tempfile.TemporaryDirectory(dir=target.parent) as scratch:
                draft = Path(scratch, target.name)
                with draft.open("wb") as file:
                    file.write(self.after)
                    file.flush()
                    os.fsync(file.fileno())
                if target.exists():
                    draft.chmod(target.stat().st_mode)
                draft.replace(target)
        except OSError as error:
            raise _unusable(self.path, f"cannot be written: {error.strerror}") from None


def settings_path(*, user: bool) -> Path:
    if user:
        return Path(os.environ.get("CLAUDE_CONFIG_DIR") or Path.home() / ".claude", "settings.json")
    return (_repository() or working_folder()) / LOCAL


def installing(*, user: bool) -> list[Edit]:
    path, top = settings_path(user=user), None if user else _repository()
    edits = [_edit(path, _with_ours)]
    if top:
        if any(_git(top, "ls-files", "--", name) for name in (LOCAL, os.path.realpath(path))):
            reason = f"{path} is committed, or links to a file that is, and the hooks name paths on this machine."
            raise failure("client.settings", reason, f"Untrack it (git rm --cached {LOCAL}), or use --user.")
        edits = [*_ignoring(top), *edits]
    return [edit for edit in edits if edit.after != edit.before]


def removing(*, user: bool) -> list[Edit]:
    edit = _edit(settings_path(user=user), _without_ours)
    return [edit] if edit.after != edit.before else []


def _entry() -> Json:
    # Once Crewlog is uninstalled Python would exit with 2, which Claude Code takes as an order to block the agent.
    command = f'{shlex.join([sys.executable, "-I", "-S", str(PROGRAM)])} "$PPID" 2>/dev/null || true'
    return {"type": "command", "command": command, "timeout": TIMEOUT_SECONDS}


def _is_ours(hook: Any) -> bool:
    return isinstance(hook, dict) and f"/hooks/{PROGRAM.name}" in str(hook.get("command"))


def _with_ours(hooks: Json) -> Json:
    ours, theirs = {"hooks": [_entry()]}, _without_ours(hooks)
    current = {event for event in EVENTS if ours in hooks.get(event, ())}
    return hooks | theirs | {e: hooks[e] if e in current else [*theirs.get(e, ()), ours] for e in EVENTS}


def _without_ours(hooks: Json) -> Json:
    """A group or event goes only if removing ours is what emptied it."""
    kept = {}
    for event, groups in hooks.items():
        if event not in EVENTS or not groups:
            kept[event] = groups
        elif left := [rest for group in groups for rest in _rest_of(group)]:
            kept[event] = left
    return kept


def _rest_of(group: Any) -> list[Any]:
    hooks = group.get("hooks") if isinstance(group, dict) else None
    if not isinstance(hooks, list) or not hooks:
        return [group]
    theirs = [hook for hook in hooks if not _is_ours(hook)]
    return [group | {"hooks": theirs}] if theirs else []


def _edit(path: Path, change: Callable[[Json], Json]) -> Edit:
    before = _bytes(path)
    text = read_text(str(path)) if before else ""
    settings = parse_json(text, str(path)) if text.strip() else {}
    hooks = settings.get("hooks", {}) if isinstance(settings, dict) else None
    if not isinstance(hooks, dict) or not all(isinstance(hooks.get(event, []), list) for event in EVENTS):
        raise _unusable(path, "is not a JSON object whose `hooks` gives a list for each event")
    settings["hooks"] = changed = change(hooks)
    if changed == hooks:
        return Edit(path, before, before)
    if not changed:
        del settings["hooks"]
    return Edit(path, before, _laid_out(settings, text, before))


def _laid_out(settings: Json, text: str, before: bytes) -> bytes:
    """With the file's own indentation, line ends and byte order mark."""
    indent = re.search(r'^([ \t]+)"', text, re.M)
    ending = text[len(text.rstrip()) :] if text.strip() else "\n"
    new = json.dumps(settings, indent=indent[1] if indent else 2, ensure_ascii=False) + ending
    return _BOM * before.startswith(_BOM) + new.encode(errors="backslashreplace").replace(b"\n", _line_end(before))


def _line_end(content: bytes) -> bytes:
    return b"\r\n" if b"\r\n" in content else b"\n"


def _ignoring(top: Path) -> list[Edit]:
    # Git knows a file behind a linked folder only by its real path.
    real = Path(os.path.realpath((top / LOCAL).parent), Path(LOCAL).name)
    if not real.is_relative_to(top) or _git(top, "check-ignore", "--", str(real)):
        return []
    path = top / ".gitignore"
    if path.is_symlink():
        raise _unusable(path, "is a link, which git does not follow")
    before = _bytes(path)
    if before:
        read_text(str(path))  # refuses UTF-16, which git cannot read either
    end = _line_end(before)
    gap = end if before and not before.endswith(b"\n") else b""
    return [Edit(path, before, before + gap + bytes(real.relative_to(top)) + end)]


def _bytes(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except FileNotFoundError:
        if path.is_symlink():
            raise _unusable(path, "is a link to a file that does not exist") from None
        return b""
    except OSError as error:
        raise _unusable(path, f"cannot be read: {error.strerror}") from None


def _repository() -> Path | None:
    top = _git(working_folder(), "rev-parse", "--show-toplevel")
    return Path(top) if top else None


def _git(folder: Path, *args: str) -> str:
    try:
        done = subprocess.run(["git", *args], cwd=folder, capture_output=True, check=False)
    except FileNotFoundError:
        return ""
    return os.fsdecode(done.stdout).removesuffix("\n")


def _unusable(path: Path, problem: str) -> Failure:
    return failure("client.settings", f"{path} {problem}.", "Correct that, and run this again.")
