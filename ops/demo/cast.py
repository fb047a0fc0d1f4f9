"""Who acts in the demo: a person over REST, as the CLI calls, and agents over MCP."""

import asyncio
import contextlib
import json
from dataclasses import dataclass
from typing import Any

import httpx2
from mcp import Client
from mcp.client.streamable_http import streamable_http_client
from mcp_types import CallToolResult, TextContent

from ops.client.connection import Connection
from ops.client.failure import Failure
from ops.client.manifest import Json, actions
from ops.client.settings import address
from ops.server.signals import uninterrupted


@dataclass(frozen=True)
class Person:
    url: str
    token: str

    def __call__(self, action: str, /, **args: Any) -> Json:
        return Connection(address(self.url), self.token).send(actions()[action], args).body

    def tries(self, action: str, /, **args: Any) -> None:
        """Make a call that is there to be refused."""
        with contextlib.suppress(Failure):
            self(action, **args)

    def hire(self, handle: str) -> "Agent":
        self("agent_create", handle=handle)
        return Agent(self.url, self("token_create", agent=handle, projects=["*"])["token"])


@dataclass(frozen=True)
class Agent:
    url: str
    token: str

    def __call__(self, tool: str, /, **args: Any) -> Json:
        with uninterrupted():  # the SDK's task groups would turn Ctrl-C into a traceback
            result = asyncio.run(self._call(tool, args))
        [content] = result.content
        assert isinstance(content, TextContent)
        body: Json = json.loads(content.text)
        if result.is_error:
            raise Failure(body)
        return body

    async def _call(self, tool: str, args: Json) -> CallToolResult:
        headers = {"Authorization": f"Bearer {self.token}"}
        async with (
            httpx2.AsyncClient(headers=headers, timeout=30, trust_env=False) as http,
            Client(streamable_http_client(f"{self.url}/mcp", http_client=http)) as client,
        ):
            return await client.call_tool(tool, args)


def at(reply: Json) -> Json:
    return {"task": reply["task"], "version": reply["version"]}


def held(claim: Json) -> Json:
    return at(claim) | {"attempt": claim["attempt"]}
