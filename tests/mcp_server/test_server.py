"""Who may talk to /mcp at all."""

import json

import pytest

from api.app import Site
from tests.support.crew import Client
from tests.support.mcp import NEW, OLD, McpClient, envelope

HELLO = {"protocolVersion": OLD, "capabilities": {}, "clientInfo": {"name": "test", "version": "1"}}
REQUESTS = [
    (OLD, "initialize", HELLO),
    (OLD, "ping", {}),
    (NEW, "server/discover", {}),
    *((protocol, "tools/list", {}) for protocol in (OLD, NEW)),
    *((protocol, "tools/call", {"name": "board"}) for protocol in (OLD, NEW)),
]


@pytest.mark.parametrize(("protocol", "method", "params"), REQUESTS, ids=str)
def test_every_request_needs_a_live_token(crew, protocol, method, params):
    def ask(token):
        response = McpClient(Client(crew.server, token), protocol).rpc(method, params)
        return response.status, json.loads(response.body).get("rule"), response.getheader("WWW-Authenticate")

    minted, invalid = crew.ana.token_create(), 'Bearer realm="crewlog", error="invalid_token"'
    assert ask(minted["token"]) == (200, None, None)
    crew.ana.token_revoke(token_id=minted["token_id"])

    assert ask(minted["token"]) == (401, "token.revoked", invalid)
    assert ask("crew_" + "0" * 48) == (401, "token.unknown", invalid)
    assert ask(None) == (401, "token.missing", 'Bearer realm="crewlog"')


@pytest.mark.parametrize("protocol", [OLD, NEW])
@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Origin": "https://elsewhere.example"}, 403),
        ({"Origin": "http://localhost.elsewhere.example"}, 403),
        ({"Origin": "null"}, 403),
        ({"Host": "elsewhere.example"}, 421),
        ({"Origin": "http://localhost:4600", "Host": "localhost"}, 200),
    ],
    ids=str,
)
def test_another_sites_page_cannot_call_a_tool(crew, protocol, headers, status):
    call = {"name": "task_create", "arguments": {"title": "T", "criteria": ["C"]}}
    assert McpClient(crew.ana, protocol).rpc("tools/call", call, headers).status == status
    assert len(crew.events("task.created")) == (status == 200)


def test_a_proxys_public_address_is_an_allowed_host_and_origin():
    site = Site(public_url="https://crew.example/board")
    assert ("crew.example" in site.hosts, "https://crew.example" in site.origins) == (True, True)


@pytest.mark.parametrize("protocol", [OLD, NEW])
def test_a_request_that_is_not_json_rpc_is_a_400(crew, protocol):
    _, headers = envelope("tools/list", {}, protocol)
    for body in (b"", b"{", b"[]", b"null", b"\xff", b'"\\ud800"', b"[" * 100_000, b"9" * 5000):
        assert crew.bot.request("POST", "/mcp", body, headers).status == 400, body[:20]
