"""How a page is declared: a function, its path, its template and perhaps a place in the navigation."""

from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import urlencode

from commands.catalog import CATALOG
from commands.gate import Ask
from domain.access import Caller, allows

Context = dict[str, Any]
GROUPS = ("Work", "Team")  # the navigation's first groups; any others follow by name


@dataclass(frozen=True)
class Address:
    path: str
    query: Mapping[str, str]

    def __str__(self) -> str:
        return self.path + ("?" + urlencode(self.query, errors="replace") if self.query else "")

    def but(self, **changes: str | None) -> "Address":
        """The same address with other parameters. None takes one out."""
        return Address(self.path, {name: value for name, value in {**self.query, **changes}.items() if value})

    def given(self, *names: str) -> dict[str, str]:
        return {name: self.query[name] for name in names if name in self.query}


@dataclass
class Visit:
    """What a page's function is given. Everything that it asks is answered from one snapshot."""

    ask: Ask
    caller: Caller
    here: Address
    params: Mapping[str, str]  # from the path
    rehearsals: dict[str, tuple[str, dict[str, Any]]] = field(default_factory=dict)

    def may(self, action: str, project: str | None = None) -> bool:
        """Whether to offer an action at all. Asking logs no refusal."""
        return allows(self.caller, CATALOG[action].access, project)

    def rehearse(self, label: str, action: str, /, **args: Any) -> None:
        """The template finds the refusal that this command would meet, or None, in `verdicts[label]`."""
        self.rehearsals[label] = action, args


@dataclass(frozen=True)
class Nav:
    label: str
    icon: str  # a name in icons.html
    group: str
    order: int
    key: str | None = None  # pressed after `g`
    needs: str | None = None  # the action without which the entry is hidden
    thumb: bool = False  # also in the bar at the foot of a phone


Load = Callable[[Visit], Awaitable[Context]]


@dataclass(frozen=True)
class Page:
    path: str
    template: str
    load: Load
    nav: Nav | None


def page(path: str, template: str, nav: Nav | None = None) -> Callable[[Load], Page]:
    """Declare a page in any module of `api.web.pages`. The function returns its template's variables."""
    return lambda load: Page(path, template, load, nav)
