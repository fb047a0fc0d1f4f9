"""The one verifier, for an export, a live database and a restore. docs/proof.md states its rules."""

import re
from collections.abc import Iterable, Sequence
from hashlib import sha256

import msgspec
from msgspec import Struct

START = "0" * 64
REDACTED = "text.redacted"

# Fields that play no part in the proof, such as a text's source, may follow.
_pointers = re.compile(r'\{"position":([0-9]+),"index":([0-9]{1,9}),"digest":"(.{64})"(,"private":true)?[,}]').findall


class Words(Struct, forbid_unknown_fields=True, gc=False):
    index: int
    salt: str
    text: str


class Line(Struct, forbid_unknown_fields=True, gc=False):
    """An event. `at` and `data` are the very characters that were hashed."""

    position: int
    stream: str
    version: int
    type: str
    at: str
    actor: str
    actor_kind: str
    token_id: str | None
    on_behalf_of: str | None
    via: str
    project: str | None
    subject: str | None
    data: str
    hash: str
    texts: Sequence[Words] = ()


class Mark(Struct, frozen=True):
    """A point that the log must pass through."""

    position: int
    hash: str
    name: str


class Broken(Exception):
    def __init__(self, position: int, why: str) -> None:
        super().__init__(f"First bad position: {position}. {why}")
        self.position = position


class _Redaction(Struct):
    position: int


def verify(team: str, lines: Iterable[Line], head: Mark, saved: Sequence[Mark] = ()) -> None:
    """Raises `Broken` unless the lines are one chain that ends at `head` and passes through each of `saved`."""
    chain = _Chain(team, head, saved)
    broken = None
    for line in lines:
        if not broken:
            try:
                chain.add(line)
            except Broken as error:
                broken = error
        if line.type == REDACTED:
            chain.redact(line)
        # Past a break, only whether an earlier missing text was redacted is still in question.
        if broken and not chain.missing:
            break
    # In a log that is cut short, the redaction may have been in the part that is lost.
    cut = None if broken else chain.cut_tail()
    faults = [broken or cut, chain.put_back]
    if chain.missing and not cut:
        faults.insert(0, Broken(min(chain.missing), "A text of this event is missing, and no later event redacts it."))
    if any(faults):
        raise min(filter(None, faults), key=lambda fault: fault.position)


class _Chain:
    def __init__(self, team: str, head: Mark, saved: Sequence[Mark]) -> None:
        self.team, self.head, self.marks = team, head, (*saved, head)
        self.marked = {mark.position for mark in self.marks}
        self.position, self.hash = 0, START
        self.vouched = 0  # the last position at which a saved head agreed
        self.missing: set[int] = set()
        self.has_text = bytearray(1)  # by position
        self.put_back: Broken | None = None

    def add(self, line: Line) -> None:
        position = self.position + 1
        if line.position != position:
            raise Broken(position, f"Event {line.position} is in its place, so events were deleted, added or moved.")
        hashed = (
            f"{self.hash}\n{self.team}\n{position}\n{line.stream}\n{line.version}\n{line.type}\n{line.at}\n"
            f"{line.actor}\n{line.actor_kind}\n{line.token_id or ''}\n{line.on_behalf_of or ''}\n{line.via}\n"
            f"{line.project or ''}\n{line.subject or ''}\n{line.data}"
        )
        # Null is hashed as nothing, so an empty string in its place would otherwise pass.
        empty = "" in (line.token_id, line.on_behalf_of, line.project, line.subject)
        if empty or sha256(hashed.encode()).hexdigest() != line.hash:
            raise Broken(position, "The event does not match its hash, so it was edited or moved.")
        if position > self.head.position:
            raise Broken(position, f"The log goes on past {self.head.name}, so events were added.")
        self.position, self.hash = position, line.hash
        self.has_text.append(bool(line.texts))
        if line.texts or '"digest"' in line.data:
            self._check_texts(line)
        if position in self.marked:
            self._check_marks()

    def _check_texts(self, line: Line) -> None:
        digests, here = {}, str(line.position)
        for position, index, digest, private in _pointers(line.data):
            if position == here:
                digests[int(index)] = digest, private
        for words in line.texts:
            # A salt of any other length could take in the start of the text, and leave the digest as it was.
            found = sha256((words.salt + words.text).encode()).hexdigest() if len(words.salt) == 32 else None
            if (wanted := digests.pop(words.index, None)) is None:
                raise Broken(line.position, f"The event has no text {words.index}, so that text was added.")
            if found != wanted[0]:
                raise Broken(line.position, f"Text {words.index} does not match its digest, so it was changed.")
        if digests and not all(private for _, private in digests.values()):
            self.missing.add(line.position)

    def _check_marks(self) -> None:
        for mark in self.marks:
            if mark.position == self.position and mark.hash != self.hash:
                where = f"somewhere from position {self.vouched + 1} to {self.position}"
                raise Broken(self.position, f"Its hash is not that of {mark.name}, so the log was rewritten {where}.")
        self.vouched = self.position

    def redact(self, line: Line) -> None:
        """From here on, its target's texts must be missing."""
        try:
            target = msgspec.json.decode(line.data, type=_Redaction).position
        except msgspec.DecodeError:
            return  # it names no position, so it excuses nothing
        self.missing.discard(target)
        present = 0 < target < line.position == self.position and self.has_text[target]
        if present and (not self.put_back or target < self.put_back.position):
            self.put_back = Broken(target, f"Event {line.position} redacted this event's text, so it was put back.")

    def cut_tail(self) -> Broken | None:
        for mark in reversed(self.marks):
            if mark.position > self.position:
                why = f"The log ends at {self.position}, and {mark.name} is at {mark.position}, so it was cut short"
                return Broken(self.position + 1, why + ("." if mark is self.head else ", or was copied before then."))
        return None
