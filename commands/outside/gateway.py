"""Other MCP servers, through the SDK's client. Each call has a session of its own, so callers share no state."""

import json
import re
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from hashlib import sha256
from typing import Any, TypeVar

import httpx2
from mcp import Client, MCPError
from mcp.client.streamable_http import streamable_http_client
from mcp_types import INVALID_PARAMS, METHOD_NOT_FOUND, CallToolResult, TextContent, Tool
from mcp_types.version import MODERN_PROTOCOL_VERSIONS

from commands.outside.link import Link, failure_of
from commands.outside.network import Failure
from commands.outside.portable import portable
from domain.connectors import MOST_TOOLS

T = TypeVar("T")

LONGEST_NAME = 49  # of `server__tool`, which clients prefix again
_LONGEST_DESCRIPTION = 1000
_MOST_PAGES = 40


@dataclass(frozen=True)
class Listed:
    name: str
    remote: str
    digest: str
    definition: str
    read_only: bool


async def list_tools(link: Link) -> tuple[list[Listed], str]:
    """The first tools that can be offered, and the protocol version to call them with."""

    async def listing(client: Client) -> tuple[list[Listed], str]:
        found: dict[str, Listed] = {}
        cursor = None
        for _ in range(_MOST_PAGES):
            page = await client.list_tools(cursor=cursor)
            for tool in page.tools:
                if len(found) < MOST_TOOLS and (listed := _listed(link, tool)):
                    found.setdefault(listed.name, listed)
            if len(found) == MOST_TOOLS or not (cursor := page.next_cursor):
                break
        return list(found.values()), client.protocol_version

    return await _in_session(link, "auto", listing)


def _listed(link: Link, tool: Tool) -> Listed | None:
    if not re.fullmatch("[A-Za-z][A-Za-z0-9_./-]{0,127}", tool.name) or link.clean(tool.name) != tool.name:
        return None
    name = "_".join(re.findall("[a-z0-9]+", re.sub("(?<=[a-z])(?=[A-Z])", "_", tool.name).lower()))
    name = name[: LONGEST_NAME - len(link.connector.id) - 2].rstrip("_")
    whole = json.dumps(tool.model_dump(exclude={"meta", "icons"}, exclude_none=True), sort_keys=True, default=str)
    description = link.clean(tool.description or "")[:_LONGEST_DESCRIPTION]
    definition = {"description": description, "arguments": portable(tool.input_schema, link.clean)}
    hints = tool.annotations
    read_only = bool(hints and hints.read_only_hint and not hints.destructive_hint)
    digest = sha256(whole.encode()).hexdigest()[:32]
    return Listed(name, tool.name, digest, json.dumps(definition, ensure_ascii=False), read_only)


async def call_tool(link: Link, remote: str, arguments: dict[str, Any], *, reads: bool) -> str:
    async def calling(client: Client) -> CallToolResult:
        link.changing = not reads
        return await client.call_tool(remote, arguments)

    protocol = link.connector.protocol
    result = await _in_session(link, protocol if protocol in MODERN_PROTOCOL_VERSIONS else "legacy", calling)
    parts = [part.text if isinstance(part, TextContent) else f"[{part.type} left out]" for part in result.content]
    text = "\n".join(parts) or json.dumps(result.structured_content, ensure_ascii=False)
    if result.is_error:
        raise Failure("outside.refused", text)
    return text


async def _in_session(link: Link, mode: str, work: Callable[[Client], Awaitable[T]]) -> T:
    statuses: list[Failure | None] = [None]

    async def note(response: httpx2.Response) -> None:
        if response.request.method == "POST":
            statuses.append(failure_of(response))

    http = link.line.client({"authorization": f"Bearer {link.key}"} if link.key else {})
    http.event_hooks = {"response": [note]}
    transport = streamable_http_client(link.connector.setup.url, http_client=http)
    done: list[T] = []
    try:
        async with Client(
            transport, mode=mode, cache=None, validate_tool_results=False, input_required_max_rounds=0
        ) as client:
            done.append(await work(client))
    except Exception as error:
        if not done:  # a session that ends badly does not take back its answer
            raise link.line.failure or _explained(error, statuses[-1]) from None
    return done[0]


def _explained(error: BaseException, status: Failure | None) -> Failure:
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    if not isinstance(error, MCPError):
        return status or Failure("connector.failed", unsure=True)
    rejected = error.code in (INVALID_PARAMS, METHOD_NOT_FOUND)
    failure = status or Failure("outside.refused" if rejected else "connector.failed", unsure=not rejected)
    failure.detail = error.message
    return failure
