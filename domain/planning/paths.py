"""Whether two claims may touch the same files. Where a glob leaves it open, the answer is that they may."""

import re
from collections.abc import Sequence

MOST_PATHS = 20

_WILD = re.compile(r"[*?]")


def overlapping(mine: Sequence[str], theirs: Sequence[str]) -> list[str]:
    """Those of theirs that meet one of mine."""
    own = [_parts(path) for path in mine]
    return [path for path, parts in ((path, _parts(path)) for path in theirs) if any(_meet(parts, o) for o in own)]


def _parts(path: str) -> list[str]:
    return [part for part in path.replace("\\", "/").split("/") if part not in ("", ".")]


def _meet(one: list[str], other: list[str]) -> bool:
    """A path covers all that is under it, so the shorter needs only to match the start of the longer."""
    for left, right in zip(one, other, strict=False):
        if "**" in (left, right):
            return _may_be_same(one[-1], other[-1]) or "." not in one[-1][1:] or "." not in other[-1][1:]
        if left != right and not _may_be_same(left, right):
            return False
    return True


def _may_be_same(left: str, right: str) -> bool:
    """Only what comes before the first wildcard and after the last is compared."""
    if "*" not in left + right:
        return len(left) == len(right) and all(a == b or "?" in (a, b) for a, b in zip(left, right, strict=True))
    one, other = _WILD.split(left), _WILD.split(right)
    return _fits(one, other) or _fits(other, one) or (min(len(one), len(other)) > 1 and _cross(one, other))


def _fits(glob: list[str], name: list[str]) -> bool:
    return len(glob) > 1 and name[0].startswith(glob[0]) and name[-1].endswith(glob[-1])


def _cross(one: list[str], other: list[str]) -> bool:
    """As `test_*` and `*.py` do."""
    return any(a[0].startswith(b[0]) and b[-1].endswith(a[-1]) for a, b in ((one, other), (other, one)))
