"""An input's JSON Schema, in the subset that every MCP client accepts: inlined, one type a property."""

from collections.abc import Callable
from typing import Any

import msgspec

Schema = dict[str, Any]

_LAST = ("limit", "cursor", "idempotency_key")


def input_schema(kind: type) -> Schema:
    """With our `x-` keywords, which `without` removes before anyone outside sees it."""
    [root], definitions = msgspec.json.schema_components([kind], ref_template="{name}")
    schema = _inline(root, definitions)
    schema.pop("description", None)
    schema["properties"] = dict(sorted(schema["properties"].items(), key=lambda item: item[0] in _LAST))
    return schema


def _inline(schema: Schema, definitions: dict[str, Schema]) -> Schema:
    schema = {key: value for key, value in schema.items() if value is not None and key != "title"}
    if options := schema.pop("anyOf", None):
        [only] = [option for option in options if option.get("type") != "null"]
        return _inline(only | schema, definitions)
    if name := schema.pop("$ref", None):
        return _inline(definitions[name] | schema, definitions)
    if "enum" in schema:
        schema |= {"type": "string", "enum": [choice for choice in schema["enum"] if choice is not None]}
    if schema.get("default") in ([], ()):
        del schema["default"]
    if "items" in schema:
        schema["items"] = _inline(schema["items"], definitions)
    if "properties" in schema:
        schema["properties"] = {name: _inline(field, definitions) for name, field in schema["properties"].items()}
    return schema


def without(schema: Schema, drop: Callable[[str], bool] = lambda keyword: False) -> Schema:
    """The schema as callers see it, less the keywords that `drop` picks."""
    shown = {key: value for key, value in schema.items() if not key.startswith("x-") and not drop(key)}
    if "items" in schema:
        shown["items"] = without(schema["items"], drop)
    if fields := schema.get("properties"):
        shown["properties"] = {
            name: without(field, drop) for name, field in fields.items() if not field.get("x-hidden")
        }
        shown["required"] = [
            name for name, field in fields.items() if name in schema.get("required", ()) or field.get("x-required")
        ]
    return shown
