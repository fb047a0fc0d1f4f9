"""Whose a draft or a note is, and which tokens reach it."""

from msgspec import Struct

from domain.access import Caller
from domain.people import Person


class Keeper(Struct, frozen=True):
    """The person who wrote something, or whose agent did. It stays theirs if the agent changes hands."""

    person: str
    joined: int  # tells them from whoever has their handle later

    @property
    def key(self) -> str:
        return f"{self.person}/{self.joined}"


def keeper(person: Person) -> Keeper:
    return Keeper(person.id, person.joined)


def confined_to(caller: Caller) -> str | None:
    """The caller's token, if it reaches only what it wrote itself.

    Others read a run's output, and two people have seen a token that one minted for the other's agent.
    """
    grant = caller.token.grant
    return caller.token.id if grant.run or grant.handed_over or grant.minter != caller.person.id else None


def reaches(caller: Caller, kept_by: Keeper, written_with: str | None) -> bool:
    return kept_by == keeper(caller.person) and confined_to(caller) in (None, written_with)
