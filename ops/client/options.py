"""An action's arguments as flags. Values go to the server as typed, since it holds every rule about them."""

import re
from typing import Any

import click

from ops.client.files import parse_json, read_json, read_text
from ops.client.manifest import Action, Json

LONGEST_TITLE = 500

_HELP = {
    "attempt": "By default, the one from your claim in this folder.",
    "idempotency_key": "Repeat it to retry this write. By default, a new one.",
    "project": "By default, the one in .crewlog/config.toml, if any.",
}


def flag(name: str) -> str:
    return "--" + name.replace("_", "-")


class Field:
    """An argument with one value. Its parameters are named with a prefix, so that none collides with a command's."""

    def __init__(self, action: Action, name: str) -> None:
        self.name, self.schema = name, action["schema"]["properties"][name]
        self.looked_up = name == "version" and bool(action["version_of"])
        self.required = name in action["schema"].get("required", ()) and not self.looked_up

    def options(self) -> list[click.Option]:
        return [self._option()]

    def value(self, given: Json) -> Any:
        return given[f"arg_{self.name}"]

    def _option(self, spelled: str | None = None, also: str = "", **more: Any) -> click.Option:
        described = _HELP.get(self.name, self.schema.get("description", ""))
        if self.name == "version" and not self.looked_up:
            described = "The one that you read, which is never looked up for you."
        notes = ["By default, the current one." if self.looked_up else described, also, "[required]" * self.required]
        more = {"metavar": _metavar(self.name, self.schema.get("items", self.schema)), **more}
        return click.Option(
            [spelled or flag(self.name), f"arg_{self.name}"], help=" ".join(filter(None, notes)), **more
        )

    def _file_option(self, help: str) -> click.Option:
        return click.Option([f"{flag(self.name)}-file", f"file_{self.name}"], metavar="FILE", help=help)


class Switch(Field):
    def options(self) -> list[click.Option]:
        off = "" if self.schema.get("default") is False else "/" + flag(f"no_{self.name}")
        return [self._option(flag(self.name) + off, is_flag=True, default=None, metavar=None)]


class Prose(Field):
    def options(self) -> list[click.Option]:
        return [self._option(), self._file_option("The same, from a file; - is standard input.")]

    def value(self, given: Json) -> Any:
        typed, path = super().value(given), given[f"file_{self.name}"]
        if typed is not None and path is not None:
            raise click.UsageError(f"Give {flag(self.name)} or {flag(self.name)}-file, not both.")
        return typed if path is None else read_text(path)


class Several(Field):
    def options(self) -> list[click.Option]:
        return [self._option(also="Repeat it for more.", multiple=True)]

    def value(self, given: Json) -> Any:
        values = list(super().value(given))
        if values and {"enum", "pattern"} & self.schema["items"].keys():
            return [part for value in values for part in value.split(",") if part.strip()]
        return values or None


class Structured(Field):
    """An object, or a list of them."""

    def options(self) -> list[click.Option]:
        return [self._option(multiple=True, metavar="JSON"), self._file_option("The same, from a file; - is stdin.")]

    def value(self, given: Json) -> Any:
        values = [parse_json(text, flag(self.name)) for text in super().value(given)]
        if (path := given[f"file_{self.name}"]) is not None:
            values.append(read_json(path))
        if self.schema["type"] == "object" or not values:
            return values[0] if len(values) == 1 else values or None
        return [item for value in values for item in (value if isinstance(value, list) else [value])]


class Evidence(Structured):
    STATUSES = ("pass", "fail")

    def options(self) -> list[click.Option]:
        outcomes = [
            click.Option(
                [f"--{status}", f"checks_{status}"],
                nargs=2,
                multiple=True,
                metavar="N CHECK",
                help=f"Evidence that criterion N (from 0; or several, as 0,2) {status}ed this check. Repeat it.",
            )
            for status in self.STATUSES
        ]
        as_json = click.Option([flag(self.name), f"arg_{self.name}"], multiple=True, metavar="JSON")
        as_json.help = "Evidence as an item or a list, each with criterion, check and status."
        return [*outcomes, as_json, *super().options()[1:]]

    def value(self, given: Json) -> Any:
        items = super().value(given)
        typed = [
            {"criterion": criterion, "check": check, "status": status}
            for status in self.STATUSES
            for numbers, check in given[f"checks_{status}"]
            for criterion in _criteria(numbers, status)
        ]
        if items is None and not typed and self.required:
            raise click.UsageError("Missing evidence. Give it as --pass 0 'pytest -q', --fail or --evidence.")
        revision = {"revision": given.get("arg_revision")}
        return [revision | item if isinstance(item, dict) else item for item in [*(items or ()), *typed]]


def _criteria(numbers: str, status: str) -> list[int]:
    if not re.fullmatch("[0-9]{1,9}(, ?[0-9]{1,9})*", numbers):
        raise click.UsageError(
            f"--{status} takes a criterion's number and then the check, as in --{status} 0 'pytest'."
        )
    return [int(number) for number in numbers.split(",")]


def _metavar(name: str, schema: Json) -> str:
    if "enum" in schema:
        return "|".join(schema["enum"])
    if schema.get("format") == "date-time":
        return "TIME"
    if schema["type"] in ("integer", "number"):
        return "N"
    return "TEXT" if schema.get("x-text") else name.rpartition("_")[2].upper()


def _kind(schema: Json) -> type[Field]:
    if schema.get("items", schema)["type"] == "object":
        is_evidence = {"criterion", "check", "status"} <= schema.get("items", {}).get("properties", {}).keys()
        return Evidence if is_evidence else Structured
    if schema.get("x-text") and schema.get("maxLength", LONGEST_TITLE + 1) > LONGEST_TITLE:
        return Prose
    return {"boolean": Switch, "array": Several}.get(schema["type"], Field)


def fields_of(action: Action) -> dict[str, Field]:
    properties = action["schema"]["properties"]
    return {name: _kind(schema)(action, name) for name, schema in properties.items() if "x-hidden" not in schema}


def arguments(action: Action, fields: dict[str, Field], given: Json) -> Json:
    """What was typed, as the action's arguments."""
    if sum(name.startswith("file_") and path == "-" for name, path in given.items()) > 1:
        raise click.UsageError("Only one option can read standard input.")
    args = {name: value for name, field in fields.items() if (value := field.value(given)) is not None}
    words = list(given.get("words", ()))
    for name in action["positional"]:
        if words and name not in args:
            args[name], words = (words, []) if isinstance(fields[name], Several) else (words[0], words[1:])
    if words:
        raise click.UsageError("Too many arguments. Put quotes round text that has spaces.")
    return args


def require(action: Action, fields: dict[str, Field], args: Json) -> None:
    missing = [name for name, field in fields.items() if field.required and name not in args]
    if missing:
        names = [name.upper() if name in action["positional"] else flag(name) for name in missing]
        raise click.UsageError(f"Missing {', '.join(names)}.")
