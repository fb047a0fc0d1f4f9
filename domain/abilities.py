"""Abilities: how freely an agent may do what its scopes allow."""

from collections.abc import Mapping
from typing import Literal, get_args

from msgspec import Struct

from domain.refusals import Refusal

Level = Literal["alone", "asked", "ask", "never"]
LEVELS: tuple[Level, ...] = get_args(Level)  # freest first
Credentials = Literal["team", "asker"]
Kind = Literal["read", "own", "propose", "import", "send", "sensitive"]

# A kind's default level, and the freest that it can be given.
_KINDS: dict[Kind, tuple[Level, Level]] = {
    "read": ("alone", "alone"),
    "own": ("alone", "alone"),
    "propose": ("alone", "alone"),
    "import": ("asked", "alone"),
    "send": ("ask", "alone"),
    "sensitive": ("never", "ask"),
}
OWN = "crewlog:"


class Setting(Struct, frozen=True, omit_defaults=True):
    level: Level | None = None
    credentials: Credentials | None = None
    fits: str = ""  # the definition of the tool that it was chosen for


class Ability(Struct, frozen=True):
    id: str
    kind: Kind
    words: tuple[str, ...]  # how a person would ask for it: a verb, then any nouns
    connector: str | None = None
    definition: str = ""  # a digest, for a tool of an MCP server

    @property
    def default(self) -> Level:
        return _KINDS[self.kind][0]

    @property
    def freest(self) -> Level:
        return _KINDS[self.kind][1]


def own(action: str) -> Ability:
    noun, *rest = action.split("_")
    return Ability(OWN + action, "own", (*rest, noun))


def with_settings(settings: Mapping[str, Setting], changes: Mapping[str, Setting]) -> dict[str, Setting]:
    return {id: each for id, each in {**settings, **changes}.items() if each.level or each.credentials}


def strictest(*levels: Level) -> Level:
    return max(levels, key=LEVELS.index)


def freer(level: Level, than: Level) -> bool:
    return LEVELS.index(level) < LEVELS.index(than)


def level_of(settings: Mapping[str, Setting], ability: Ability) -> Level:
    setting = settings.get(ability.id)
    if setting is None or setting.level is None:
        return ability.default
    if setting.fits != ability.definition:  # it was chosen for a tool that has changed since
        return strictest(setting.level, ability.default, "ask")
    return strictest(setting.level, ability.freest)


def credentials_of(settings: Mapping[str, Setting], ability: Ability, *, personal: bool) -> Credentials:
    """An MCP server comes with the key of whoever gave it to the agent."""
    setting = settings.get(ability.id)
    if setting and setting.credentials:
        return setting.credentials
    return "asker" if personal and not ability.definition else "team"


def forbids(settings: Mapping[str, Setting], action: str) -> bool:
    return level_of(settings, own(action)) == "never"


def never(ability: str, agent: str) -> Refusal:
    return Refusal(
        f"{ability}=never",
        f"{agent} may never use {ability}.",
        "Do not look for another way to do it. If the work needs it, ask with `ability_request`.",
    )


def summary(agent: str, levels: Mapping[str, Level]) -> str:
    """One sentence, from the levels of all but those of Crewlog's own actions that it does alone."""
    how = {"alone": "uses {} alone", "asked": "uses {} when asked", "ask": "asks before {}", "never": "never uses {}"}
    named = {level: [" ".join(id.split(":")[1:]) for id in levels if levels[id] == level] for level in LEVELS}
    parts = [how[level].format(_some(names)) for level, names in named.items() if names]
    if not parts:
        return f"{agent} works on the board alone, within its scopes, and does nothing outside through Crewlog."
    return "; ".join([f"{agent} works on the board within its scopes", *parts[:-1], f"and {parts[-1]}."])


def _some(names: list[str]) -> str:
    *first, last = names if len(names) <= 3 else [*names[:2], f"{len(names) - 2} more"]
    return f"{', '.join(first)} and {last}" if first else last
