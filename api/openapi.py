"""The OpenAPI document, assembled from the catalog."""

from functools import cache
from importlib.metadata import version
from typing import Any

import msgspec

from commands.action import Action
from commands.catalog import CATALOG
from commands.schemas import Schema, without
from domain.refusals import RULES
from mcp_server.http import PROBLEM

_REFUSAL = {
    "type": "object",
    "description": "Further properties give facts such as the current `version`, `holder` and `lease_until`.",
    "properties": {
        "rule": {"type": "string", "examples": list(RULES)},
        "reason": {"type": "string"},
        "next": {"type": "string"},
    },
    "required": ["rule", "reason", "next"],
}
_REFUSED = {
    "description": "A refusal.",
    "content": {PROBLEM: {"schema": {"$ref": "#/components/schemas/Refusal"}}},
}
_KEY_HEADER = {"name": "Idempotency-Key", "in": "header", "schema": {"type": "string", "maxLength": 255}}


@cache
def document() -> dict[str, Any]:
    outputs = list(dict.fromkeys(output for action in CATALOG.values() for output in action.outputs))
    refs, schemas = msgspec.json.schema_components(outputs, ref_template="#/components/schemas/{name}")
    ref = dict(zip(outputs, refs, strict=True))
    return {
        "openapi": "3.1.0",
        "info": {"title": "Crewlog", "version": version("crewlog")},
        "security": [{"token": []}],
        "paths": dict(_path(action, [ref[output] for output in action.outputs]) for action in CATALOG.values()),
        "components": {
            "schemas": {**schemas, "Refusal": _REFUSAL},
            "securitySchemes": {"token": {"type": "http", "scheme": "bearer"}},
        },
    }


def _path(action: Action, outputs: list[Schema]) -> tuple[str, dict[str, Any]]:
    arguments, output = without(action.schema), outputs[0] if len(outputs) == 1 else {"anyOf": outputs}
    operation: dict[str, Any] = {
        "operationId": action.name,
        "description": action.description,
        "responses": {
            "200": {"description": "Success.", "content": {"application/json": {"schema": output}}},
            "4XX": _REFUSED,
            "5XX": _REFUSED,
        },
    }
    if action.credential:
        operation["security"] = []
    if action.kind == "command":
        body = {"required": True, "content": {"application/json": {"schema": arguments}}}
        return f"/api/commands/{action.name}", {"post": {**operation, "parameters": [_KEY_HEADER], "requestBody": body}}
    parameters = [
        {"name": name, "in": "query", "required": name in arguments["required"], "schema": schema}
        for name, schema in arguments["properties"].items()
    ]
    return f"/api/queries/{action.name}", {"get": {**operation, "parameters": parameters}}
