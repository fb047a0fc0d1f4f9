"""Times, lengths of time and refusals, worded for a person in a browser."""

import json
import re
from collections.abc import Collection
from datetime import datetime
from itertools import groupby

from markupsafe import Markup, escape

from domain.agents import WORKER
from domain.refusals import Refusal
from domain.text import is_hidden

_UNITS = (("d", 86_400), ("h", 3600), ("m", 60), ("s", 1))

# Refusals are written for callers of the API. These say the same of what is on the screen.
_REASONS = {
    "review.evidence": "Every criterion needs passing evidence, and no check may fail.",
    "token.missing": "You are not signed in.",
}
_NEXT_STEPS = {
    "access.project": "A maintainer or an admin can give you a role in it.",
    "review.evidence": "Request changes to send it back.",
    "server.unavailable": "Try again in a moment.",
    "task.duplicate": "To make a second one, tick “Allow a duplicate title”.",
    "task.no_checkpoint": "Save a checkpoint first.",
    "task.not_found": "Check the key, or find it on the board.",
    "token.missing": "Sign in, then try again.",
    "version.stale": "Read what changed, then decide again.",
}
_FOR_CALLERS = re.compile(r"call again|Authorization|`task_claim")


def duration(seconds: float | None, parts: int = 2) -> str:
    if seconds is None:
        return "–"
    left = max(0, int(seconds))
    words: list[str] = []
    for unit, size in _UNITS:
        if words or left >= size:
            words.append(f"{left // size}{unit}")
            left %= size
    return " ".join(word for word in words[:parts] if not word.startswith("0")) or "0s"


def ago(moment: datetime, now: datetime) -> str:
    seconds = (now - moment).total_seconds()
    return "just now" if seconds < 60 else duration(seconds, 1) + " ago"


def abilities(scopes: Collection[str]) -> str:
    """A long list of scopes, by how it differs from the usual one."""
    more, fewer = sorted(set(scopes) - set(WORKER)), sorted(set(WORKER) - set(scopes))
    if len(scopes) <= len(more) + len(fewer):
        return ", ".join(sorted(scopes)) or "No capabilities"
    changes = [f"{word} {', '.join(names)}" for word, names in (("with", more), ("without", fewer)) if names]
    return " ".join(["A worker’s capabilities", " and ".join(changes)]).strip()


def arguments(given: str) -> list[tuple[str, str]]:
    """A card's arguments by name: text as it is, and anything else as JSON."""
    return [
        (name, value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, indent=2))
        for name, value in json.loads(given).items()
    ]


def as_typed(text: str) -> Markup:
    """Text with the code of each character that hides, or that turns others round, in that character's place."""
    mark = Markup('<mark class="unprintable">{}</mark>')
    return Markup().join(
        mark.format(" ".join(f"U+{ord(char):04X}" for char in run)) if hidden else "".join(run)
        for hidden, run in groupby(text, is_hidden)
    )


def with_code(sentence: str) -> Markup:
    return Markup(re.sub("`([^`]+)`", r"<code>\1</code>", str(escape(sentence))))


def reason(refusal: Refusal) -> Markup:
    return with_code(_REASONS.get(refusal.rule, refusal.reason))


def next_step(refusal: Refusal) -> Markup:
    step = _NEXT_STEPS.get(refusal.rule, refusal.next)
    return with_code("" if _FOR_CALLERS.search(step) else step)
