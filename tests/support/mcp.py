"""MCP as plain JSON-RPC, for tests that need the HTTP status or bytes that no SDK would send."""

import json

from tests.support.crew import Client

OLD, NEW = "2025-11-25", "2026-07-28"
_META = {"io.modelcontextprotocol/protocolVersion": NEW, "io.modelcontextprotocol/clientCapabilities": {}}


def envelope(method, params, protocol):
    """The body and headers of a request."""
    headers = {
        "Content-Type": "application/json",
        "Accept": "application/json, text/event-stream",
        "MCP-Protocol-Version": protocol,
    }
    if protocol == NEW:
        headers |= {"Mcp-Method": method} | ({"Mcp-Name": params["name"]} if "name" in params else {})
        params = {**params, "_meta": _META}
    return json.dumps({"jsonrpc": "2.0", "id": 1, "method": method, "params": params}), headers


class McpClient(Client):
    """A `Client` whose actions go to /mcp. A refusal that comes as a tool result has the status None."""

    def __init__(self, client, protocol=NEW):
        super().__init__(client.server, client.token, client.handle)
        self.protocol = protocol

    def rpc(self, method, params=None, headers=None):
        body, usual = envelope(method, params or {}, self.protocol)
        return self.request("POST", "/mcp", body, usual | (headers or {}))

    def tools(self):
        return json.loads(self.rpc("tools/list").body)["result"]["tools"]

    def send(self, action, /, **args):
        response = self.rpc("tools/call", {"name": action, "arguments": args})
        body = json.loads(response.body)
        if "result" not in body:
            return None if response.status == 200 else response.status, body
        return None if body["result"].get("isError") else 200, json.loads(body["result"]["content"][0]["text"])
