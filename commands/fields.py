"""The kinds of argument that actions take, with their limits.

`x-case` folds an argument's case, `x-looks` words its pattern for a refusal, and `x-text` marks free text.
"""

from datetime import datetime
from typing import Annotated, Any

from msgspec import Meta, Struct

from projections.reader import Page

LARGEST_REQUEST = 1024 * 1024


def about(description: str) -> Meta:
    return Meta(description=description)


def shaped(pattern: str, looks: str, case: str | None = None, **more: Any) -> Meta:
    return Meta(pattern=pattern, extra_json_schema={"x-looks": looks, "x-case": case, **more})


_TEXT = {"x-text": True}
_KEY = "[A-Za-z][A-Za-z0-9_]{0,19}"
_PROJECT = "a project key such as WEB: a letter, then up to 19 letters, digits or underscores"
_HANDLE = "a handle: up to 40 letters, digits, dots, dashes or underscores, starting with a letter or digit"


def numbered(letter: str, what: str) -> Meta:
    """The id of something in a project that is not a task."""
    return shaped(f"^{_KEY}-[{letter}{letter.lower()}][0-9]{{1,18}}$", f"{what}'s id, such as WEB-{letter}31", "upper")


Title = Annotated[str, Meta(max_length=500, extra_json_schema=_TEXT)]
Line = Annotated[str, Meta(max_length=200, extra_json_schema=_TEXT)]
Prose = Annotated[str, Meta(max_length=100_000, extra_json_schema=_TEXT)]

ProjectKey = Annotated[str, shaped(f"^{_KEY}$", _PROJECT, "upper")]
ProjectOrAll = Annotated[str, shaped(f"^({_KEY}|[*])$", f"* or {_PROJECT}", "upper")]
TaskKey = Annotated[str, shaped(f"^{_KEY}-[0-9]{{1,9}}$", "a task key such as WEB-12", "upper")]
Handle = Annotated[str, shaped("^[A-Za-z0-9][A-Za-z0-9._-]{0,39}([.]agent)?$", _HANDLE, "lower")]
ConnectorName = Annotated[
    str, shaped("^[A-Za-z][A-Za-z0-9]{0,19}$", "a letter, then up to 19 letters or digits", "lower")
]
TokenId = Annotated[str, shaped("^[A-Za-z0-9_-]{1,64}$", "a token id such as tok_5f2c9a01b7d3e864", "lower")]
Name = Annotated[str, shaped("^[A-Za-z0-9_.:=()-]{1,200}$", "a name such as task.claimed", "lower")]
ActionName = Annotated[str, shaped("^[A-Za-z0-9_.-]{1,200}$", "an action such as task_claim", "lower")]
Secret = Annotated[str, Meta(max_length=500, extra_json_schema={"x-secret": True})]

Revision = Annotated[
    str,
    shaped("^[A-Za-z0-9][A-Za-z0-9._+/:@-]{0,199}$", "a commit hash or tag, up to 200 characters, with no spaces"),
]
Branch = Annotated[str, shaped(r"^\w[\w./+#@=,-]{0,254}$", "a branch name: up to 255 letters, digits and ._/+#@=,-")]
SessionRef = Annotated[
    str,
    shaped("^[A-Za-z0-9][A-Za-z0-9._:/@#+=-]{0,199}$", "a session id, up to 200 characters, with no spaces"),
]
Https = Annotated[
    str,
    shaped(
        r"^https://[A-Za-z0-9][A-Za-z0-9.-]{0,252}(:[0-9]{1,5})?([/?#][!#-;=?-\[\]_a-~]{0,2000})?$",
        "an https:// address with no spaces, user name or password",
        **{"x-address": True},
    ),
]

Version = Annotated[int, Meta(ge=0, le=2**31 - 1)]
Position = Annotated[int, Meta(ge=0, le=2**62)]
WaitSeconds = Annotated[int, Meta(ge=0, le=50), about("How long to wait, from 0 (the default) to 50.")]
Moment = Annotated[datetime, Meta(tz=True)]


class Input(Struct, kw_only=True):
    """An action's arguments: flat, and never recursive."""


class Command(Input, kw_only=True):
    idempotency_key: Annotated[str, Meta(max_length=255), about("Unique per write; repeat it to retry.")] | None = None


class Paged(Input, kw_only=True):
    limit: Annotated[int, Meta(ge=1, le=200), about("Rows, up to 200.")] | None = None
    cursor: Annotated[str, Meta(max_length=200), about("From the previous page.")] | None = None

    @property
    def page(self) -> Page:
        return Page(self.limit, self.cursor)
