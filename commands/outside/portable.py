"""Another server's schema, cut down to what every client accepts. That server still checks the arguments."""

import json
import re
from collections.abc import Callable
from typing import Any

from commands.schemas import Schema, without

_LARGEST = 5000
_DEEPEST = 4
_MOST_NODES = 200
_TYPES = ("object", "array", "string", "integer", "number", "boolean")
_NAME = re.compile("[A-Za-z0-9_.-]{1,64}")


def portable(root: Any, clean: Callable[[str], str]) -> Schema:
    nodes = iter(range(_MOST_NODES))  # references can make a small schema unfold without end

    def cut(given: Any, depth: int) -> Schema:
        given = _plain(given, root)
        kind = _type_of(given) if depth else "object"
        schema: Schema = {"type": kind}
        if isinstance(description := given.get("description"), str):
            schema["description"] = clean(description)[:300]
        choices, fields = given.get("enum"), given.get("properties")
        if kind == "string" and isinstance(choices, list) and choices and all(isinstance(c, str) for c in choices):
            schema["enum"] = [clean(choice) for choice in choices]
        deeper = depth < _DEEPEST and next(nodes, None) is not None
        if kind == "array":
            schema["items"] = cut(given.get("items"), depth + 1) if deeper else {"type": "object"}
        if kind == "object" and deeper and isinstance(fields, dict):
            names = [name for name in fields if _NAME.fullmatch(name) and clean(name) == name][:_MOST_NODES]
            required = given["required"] if isinstance(given.get("required"), list) else []
            schema["properties"] = {name: cut(fields[name], depth + 1) for name in names}
            schema["required"] = [name for name in names if name in required]
        return schema

    schema = cut(root, 0)
    shorter = (schema, without(schema, lambda keyword: keyword in ("description", "enum")))
    return next((each for each in shorter if len(json.dumps(each)) < _LARGEST), {"type": "object"})


def _plain(given: Any, root: Any) -> Schema:
    """With a reference followed, and the first of any alternatives taken."""
    for _ in range(_DEEPEST):
        if not isinstance(given, dict):
            return {}
        options = given.get("anyOf") or given.get("oneOf") or given.get("allOf")
        if isinstance(reference := given.get("$ref"), str):
            inner = root
            for step in reference.split("/")[1:]:
                inner = inner.get(step) if isinstance(inner, dict) else None
        elif isinstance(options, list):
            inner = next((each for each in options if isinstance(each, dict) and each.get("type") != "null"), None)
        else:
            break
        rest = {key: value for key, value in given.items() if key not in ("$ref", "anyOf", "oneOf", "allOf")}
        given = (inner if isinstance(inner, dict) else {}) | rest
    return dict(given)


def _type_of(given: Schema) -> str:
    named = given["type"] if isinstance(given.get("type"), list) else [given.get("type")]
    return next((kind for kind in named if kind in _TYPES), "object" if "properties" in given else "string")
