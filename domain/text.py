"""Free text. Events hold only a pointer and a salted digest, so the words can be erased."""

from hashlib import sha256

from msgspec import Struct


class Text(Struct, frozen=True, omit_defaults=True, gc=False):
    """The `index`th text of the event at `position`."""

    position: int
    index: int
    digest: str
    private: bool = False
    source: str | None = None  # the outside service whose words these are


def digest(salt: str, body: str) -> str:
    return sha256((salt + body).encode()).hexdigest()
