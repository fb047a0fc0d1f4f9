"""What an entry in the table is made of."""

import itertools
from collections.abc import Callable
from dataclasses import dataclass

WEB = {"project": "WEB"}
MARK = "Plain Words"
_numbers = itertools.count(1)


def words():
    """Free text that can be found again, wherever it ends up."""
    return f"{MARK} {next(_numbers)}!"


def name():
    return f"n{next(_numbers)}"


@dataclass(frozen=True)
class Case:
    """`args(crew, me)` sets up a call that `me` can make, with `words()` in every free-text argument.

    `needs` is a column of the permission matrix. `by(crew)` is a caller who can make the call: Ana, who is an admin
    and a maintainer, unless it takes an agent or a browser. `once` marks a call that uses up its own credential.
    """

    needs: str
    args: Callable = lambda crew, me: {}
    by: Callable = lambda crew: crew.ana
    once: bool = False
    rewords: bool = False  # its text comes back inside other text, as on a card
