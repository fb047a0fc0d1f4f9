"""`python -m ops.generate` writes what is derived from the catalog: the client's manifest and the reference page."""

import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, Literal

import msgspec

from commands.action import Action
from commands.catalog import CATALOG
from commands.fields import LARGEST_REQUEST
from commands.schemas import Schema, without
from domain.access import Access
from domain.aggregates import TOPICS
from domain.refusals import RULES
from ops.client import manifest
from ops.client.command import positionals

REFERENCE = Path(__file__).parents[1] / "docs" / "reference.md"

_ABOUT_THE_TEAM = ("whoami", "team", "invite", "people", "project", "agent", "token", "action")
_INTRODUCTION = """\
# Reference

Every action, rule and event type. `python -m ops.generate` writes this page from the catalog.

An action's MCP tool has the action's name. Every command also takes `idempotency_key`. Every query returns the log
`position` that it reflects, and a reply that holds free text has a `notice`. [The command line](cli.md) explains how
arguments become flags."""


def entry(action: Action) -> manifest.Action:
    noun, _, verb = action.name.partition("_")
    method, path = manifest.route(action.name, action.kind)
    return manifest.Action(
        name=action.name,
        command=f"{noun} {verb.replace('_', '-')}".strip(),
        kind=action.kind,
        method=method,
        path=path,
        description=action.description,
        on_board=noun.removesuffix("s") not in _ABOUT_THE_TEAM,
        positional=list(action.positional),
        credential=action.credential,
        version_of=_version_of(action),
        schema=action.schema,
    )


def _version_of(action: Action) -> Literal["task", "agent"] | None:
    takes = action.schema["properties"]
    # An approval must name the version that its approver read, not whichever is current.
    if "version" not in action.schema.get("required", ()) or action.name.endswith("_approve"):
        return None
    if "task" in takes:
        return "task"
    return "agent" if action.name.startswith("agent_") and "handle" in takes else None


def manifest_text(catalog: Mapping[str, Action]) -> str:
    actions = {name: entry(action) for name, action in catalog.items()}
    return json.dumps({"largest_request": LARGEST_REQUEST, "actions": actions}, indent=1) + "\n"


def reference_text() -> str:
    outputs = list(dict.fromkeys(output for action in CATALOG.values() for output in action.outputs))
    refs, shapes = msgspec.json.schema_components(outputs, ref_template="{name}")
    replies = {output: shapes.pop(ref["$ref"]) for output, ref in zip(outputs, refs, strict=True)}
    index = [(f"[`{name}`](#{name})", action.description) for name, action in CATALOG.items()]
    parts = [
        _INTRODUCTION,
        "## Actions",
        _table(("Action", "What it does"), index),
        *(part for action in CATALOG.values() for part in _section(action, replies)),
        "## Objects in replies",
        _table(("Object", "Fields"), [(f"`{name}`", _fields(shape)) for name, shape in sorted(shapes.items())]),
        "## Rules",
        "A refusal has `rule`, `reason` and `next`, and may add facts such as `version`, `holder` and `lease_until`.",
        _table(("Rule", "Status", "Meaning"), [(f"`{rule}`", *facts) for rule, facts in RULES.items()]),
        "## Event types",
        _table(("Type", "Fields of `data`"), [(f"`{t}`", _names(TOPICS[t].__struct_fields__)) for t in sorted(TOPICS)]),
    ]
    return "\n\n".join(parts) + "\n"


def _section(action: Action, replies: Mapping[Any, Schema]) -> Iterator[str]:
    client = entry(action)
    command = f"crewlog {client['command']} {positionals(client)}".strip()
    tool = f"`{action.name}`" + (", which a worker reaches through `action_call`" if action.rare else "")
    yield f"### {action.name}"
    yield action.description
    yield "\n".join(
        [
            f"- MCP: {'not listed' if action.credential else tool}",
            f"- REST: `{client['method']} {client['path']}`",
            f"- CLI: `{command}`",
            f"- Who: {f'whoever holds the `{action.credential}`' if action.credential else _who(action.access)}",
        ]
    )
    if rows := list(_arguments(without(action.schema))):
        yield _table(("Argument", "Type", "Required", "Notes"), rows)
    yield "Returns " + "; or ".join(_fields(replies[output]) or "an empty object" for output in action.outputs) + "."


def _who(access: Access) -> str:
    caller = "a person, with a token not narrowed by scopes" if access.person_only else "any valid token"
    if access.scopes:
        caller = f"a person or agent with the scope {_names(access.scopes, ' or ')}"
    roles = [f"the project role `{access.role}` or higher"] if access.role else []
    roles += [f"the team role {_names(access.team_roles, ' or ')}"] if access.team_roles else []
    return f"{caller}; needs {', or '.join(roles)}" if roles else caller


def _arguments(schema: Schema, prefix: str = "") -> Iterator[tuple[str, ...]]:
    for name, field in schema["properties"].items():
        if name != "idempotency_key":
            required = "yes" if name in schema.get("required", ()) else ""
            yield f"`{prefix}{name}`", _type(field), required, _notes(field)
        if "properties" in field.get("items", {}):
            yield from _arguments(field["items"], f"{prefix}{name}[].")


def _notes(field: Schema) -> str:
    notes = [field.get("description", "")]
    if field.get("default") and "default" not in notes[0]:
        notes.append(f"Default `{field['default']}`.")
    for keyword, unit in (("maxLength", "characters"), ("maxItems", "items")):
        if keyword in field and str(field[keyword]) not in notes[0]:
            notes.append(f"Up to {field[keyword]:,} {unit}.")
    return " ".join(filter(None, notes))


def _fields(shape: Schema) -> str:
    fields = {name: field for name, field in shape.get("properties", {}).items() if name != "notice"}
    return ", ".join(f"`{name}` ({_type(field)})" for name, field in fields.items())


def _type(field: Schema) -> str:
    if "anyOf" in field:
        return " or ".join(sorted(map(_type, field["anyOf"]), key=lambda name: name == "null"))
    if "$ref" in field:
        return f"`{field['$ref']}`"
    if "enum" in field:
        return _names(("null" if choice is None else choice for choice in field["enum"]), " / ")
    if field.get("items"):
        return f"list of {_type(field['items'])}"
    return "time" if field.get("format") == "date-time" else str(field.get("type", "any"))


def _names(names: Iterable[str], between: str = ", ") -> str:
    return between.join(f"`{name}`" for name in names)


def _table(heads: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    lines = [heads, ["---"] * len(heads), *rows]
    return "\n".join("| " + " | ".join(str(cell).replace("|", "\\|") for cell in line) + " |" for line in lines)


def generated() -> dict[Path, str]:
    return {manifest.MANIFEST: manifest_text(CATALOG), REFERENCE: reference_text()}


if __name__ == "__main__":
    for path, text in generated().items():
        path.write_text(text, encoding="utf-8")
        print(f"Wrote {path}")
