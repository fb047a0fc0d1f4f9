"""How an action is declared. Its tool, route, CLI command and reference entry all come from this."""

import inspect
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal, TypedDict, Unpack, get_args, get_type_hints

import msgspec

from commands.arguments import Parser
from commands.fields import Input
from commands.log.batch import Tx
from commands.schemas import Schema, input_schema
from domain.access import Access
from domain.tokens import CALLING, Purpose
from projections.lookups import Need
from projections.reader import Reader, Reply


@dataclass(frozen=True)
class Replay:
    """For a reply that cannot be stored as it is, because it holds text or a secret."""

    keep: Callable[[Any], object]
    restore: Callable[[Tx, Any], Reply]
    fits_a_card: bool = False  # what is kept can stand for the reply, so Allow may run the call


@dataclass(frozen=True)
class Wait:
    """For an action that takes `wait_seconds`. A reply's `retry_at`, if it has one, also ends a sleep."""

    on: Callable[[Any], list[str] | None]  # the subjects whose events could change a reply; None if it is final


# What a handler is sure to look up, from its caller's handle and its arguments. It is only for speed.
Preload = Callable[[str, Any], list[Need]]


class Options(TypedDict, total=False):
    positional: tuple[str, ...]
    rare: bool
    destructive: bool
    replay: Replay
    wait: Wait
    preload: Preload
    credential: str
    accepts: tuple[Purpose, ...]
    outside: bool
    uses: tuple[str, ...]


@dataclass(frozen=True)
class Action:
    name: str
    kind: Literal["command", "query"]
    access: Access
    handler: Callable[[Any, Any], Any]
    positional: tuple[str, ...] = ()  # the arguments that the CLI takes without a flag
    rare: bool = False  # a worker is not listed it, and reaches it through `action_call`
    destructive: bool = False  # it takes something away for good
    replay: Replay | None = None
    wait: Wait | None = None
    preload: Preload | None = None
    credential: str | None = None  # the argument whose secret stands in for a token
    accepts: tuple[Purpose, ...] = CALLING
    outside: bool = False  # it may leave a job for after its commit
    plan: Callable[[Tx, Any], Any] | None = None  # of an action that a connector's abilities govern
    uses: tuple[str, ...] = ()  # the last parts of those abilities' ids; it is listed while one is within reach

    @cached_property
    def description(self) -> str:
        return " ".join((inspect.getdoc(self.handler) or "").split())

    @cached_property
    def input(self) -> type[Input]:
        kind: type[Input] = get_type_hints(self.handler)["args"]
        return kind

    @cached_property
    def outputs(self) -> tuple[type[Reply], ...]:
        returns = get_type_hints(self.handler)["return"]
        return get_args(returns) or (returns,)

    @cached_property
    def schema(self) -> Schema:
        return input_schema(self.input)

    @cached_property
    def parse(self) -> Parser[Input]:
        return Parser(self.input, self.schema)


def command(name: str, access: Access, **options: Unpack[Options]) -> Callable[[Callable[[Tx, Any], Reply]], Action]:
    """Declare a write. The handler's docstring and annotations are its description, input and output."""
    return lambda handler: Action(name, "command", access, handler, **options)


def query(
    name: str, access: Access, **options: Unpack[Options]
) -> Callable[[Callable[[Reader, Any], Awaitable[Reply]]], Action]:
    return lambda handler: Action(name, "query", access, handler, **options)


def shown_once(output: type[Reply], field: str, how: str) -> Replay:
    """A replay has null for the secret in `field`, and a `next` that says how to get another."""

    def keep(reply: Any) -> object:
        if getattr(reply, field) is None:
            return reply
        return msgspec.structs.replace(reply, **{field: None, "next": f"The {field} was shown once. {how}"})

    return Replay(keep, lambda tx, kept: msgspec.convert(kept, output))
