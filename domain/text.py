"""Free text. Events hold only a pointer and a salted digest, so the words can be erased."""

import re
from hashlib import sha256

from msgspec import Struct

# Printable by Python's measure, and drawn as nothing: fillers, variation selectors and the blank Braille cell.
_BLANK = re.compile(
    "[\u034f\u115f\u1160\u17b4\u17b5\u180b-\u180f\u2800\u3164\ufe00-\ufe0f\uffa0\ufffc\U000e0100-\U000e01ef]"
)


class Text(Struct, frozen=True, omit_defaults=True, gc=False):
    """The `index`th text of the event at `position`."""

    position: int
    index: int
    digest: str
    private: bool = False
    source: str | None = None  # the outside service whose words these are


def digest(salt: str, body: str) -> str:
    return sha256((salt + body).encode()).hexdigest()


def is_hidden(char: str) -> bool:
    """Whether a reader would miss it, or it could turn the text around it."""
    return not (char.isprintable() or char in "\n\t") or bool(_BLANK.match(char))
