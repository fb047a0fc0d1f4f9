"""The words that trackers use for states and priorities, and the ways that people write lists."""

import re
from unicodedata import normalize

from ops.importers.records import Record, State, quoted

_STATES: dict[State, str] = {
    "ready": "ready|open|opened|reopened|new|todo|backlog|triage|pending|planned|notstarted|unstarted|started|active"
    "|inprogress|doing|wip|review|inreview|blocked|onhold|waiting|deferred|pinned|hooked|selectedfordevelopment",
    "done": "done|closed|complete|completed|finished|resolved|fixed|shipped|released",
    "cancelled": "cancelled|canceled|wontdo|wontfix|notplanned|duplicate|rejected|declined|abandoned|cannotreproduce",
}
_PRIORITIES = (
    "critical|urgent|highest|blocker",
    "high|major",
    "medium|normal|nopriority|none",
    "low|minor",
    "lowest|trivial|backlog",
)
STATES = {word: state for state, words in _STATES.items() for word in words.split("|")}
PRIORITIES = {word: n for n, words in enumerate(_PRIORITIES) for word in (*words.split("|"), str(n), f"p{n}")}

_BULLET = re.compile(r"\s*(?:[-*+•]|\d{1,3}[.)])\s+(?:\[[ xX]\]\s+)?")


def folded(word: str) -> str:
    """Without case, spaces or punctuation."""
    return re.sub(r"[\W_]+", "", normalize("NFKC", word).casefold())


def whole(number: str) -> str:
    """A spreadsheet may save 3 as 3.0 or 3,00, and 300 as 3.00E+02."""
    plain = normalize("NFKC", number)
    if re.fullmatch(r"\d([.,]\d{1,14})?[eE]\+\d\d", plain):
        plain = f"{float(plain.replace(',', '.')):f}"
    return match[1] if (match := re.fullmatch(r"(\d+)([.,]0+)?", plain)) else number


def set_state(record: Record, *statuses: str) -> None:
    """By the first status that is known."""
    given = [status for status in statuses if status.strip()]
    known = [STATES[word] for word in map(folded, given) if word in STATES]
    if known:
        record.state = known[0]
    elif given:
        record.notes.append(f"The status {quoted(given[0])} is unknown, so it arrives ready.")
        record.add("Status", given[0])


def set_priority(record: Record, priority: str) -> None:
    word = folded(whole(priority))
    if word in PRIORITIES and not priority.startswith("-"):
        record.priority = PRIORITIES[word]
    elif word:
        record.notes.append(f"The priority {quoted(priority)} is unknown, so it has the default, 2.")
        record.add("Priority", priority)


def criteria_in(text: str) -> list[str]:
    """One for each item of a list, or else for each line."""
    lines = [line for line in text.splitlines() if line.strip()]
    if not any(map(_BULLET.match, lines)):
        return [line.strip() for line in lines]
    items: list[list[str]] = []
    for line in lines:
        if (bullet := _BULLET.match(line)) or not items:
            items.append([line[bullet.end() if bullet else 0 :]])
        else:
            items[-1].append(line)
    return ["\n".join(item).strip() for item in items]


def listed(text: str) -> list[str]:
    return [part.strip() for part in re.split("[,;\n]", text) if part.strip()]
