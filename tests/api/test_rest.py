import json
import re

import pytest

from api.app import Site, create_app
from tests.support.actions import anonymous
from tests.support.crew import Client
from tests.support.mcp import NEW, OLD, envelope

MIB = 1024 * 1024


def test_every_route_but_health_sign_in_and_the_schema_refuses_a_missing_token(crew):
    answered = set()
    for route in create_app(crew.server.gate, Site()).routes:
        for method in (set(route.methods) or {"GET", "POST", "DELETE"}) - {"OPTIONS"}:
            response = anonymous(crew).request(method, re.sub(r"\{.*?\}", "whoami", route.path))
            to_sign_in = response.getheader("Location", "").startswith("/signin")
            if response.status not in (401, 403) and not to_sign_in:
                answered.add(route.path)
    assert answered == {"/healthz", "/api/schema", "/api/schema/openapi.json", "/signin", "/static/{name:str}"}


@pytest.mark.parametrize(
    ("method", "path", "status"),
    [
        ("GET", "/nowhere", 404),
        ("GET", "/api/commands/task_create", 405),
        ("POST", "/api/commands/board", 404),
        ("GET", "/api/queries/task_claim_next", 404),
        ("GET", "/api/queries/%00%ff", 404),
    ],
)
def test_a_wrong_address_is_a_refusal_that_says_where_to_go(crew, method, path, status):
    response = crew.ana.request(method, path)
    assert (response.status, response.getheader("Content-Type")) == (status, "application/problem+json")
    assert json.loads(response.body)["rule"] == "action.unknown"


@pytest.mark.parametrize("body", [b"{", b"[]", b"null", b"7", b'"text"', b"\xff\xfe\xfd", b"title=x", b"9" * 5000])
def test_a_body_that_is_not_a_json_object_is_refused_and_recorded(crew, body):
    response = crew.ana.request("POST", "/api/commands/task_create", body)
    assert (response.status, json.loads(response.body)["rule"]) == (400, "input.invalid")
    assert len(crew.events("call.refused")) == 1


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_body_saved_by_any_editor_gives_the_same_task(crew, encoding):
    body = '{\r\n"title": "Café", "criteria": ["C"]}\r\n'.encode(encoding)
    assert crew.ana.request("POST", "/api/commands/task_create", body).status == 200
    assert crew.ana.task_get(task="WEB-1")["title"]["text"] == "Café"


@pytest.mark.parametrize("query", ["holder=%ff", "holder=%00", "limit=%ff", "claimable=%ff", "limit=1&limit=2"])
def test_a_bad_query_string_names_its_field(crew, query):
    response = crew.ana.request("GET", f"/api/queries/board?{query}")
    assert (response.status, json.loads(response.body)["field"]) == (400, query.partition("=")[0])


def request_of(size, via, connection="keep-alive"):
    if via == "rest":
        path, body, headers = "/api/commands/task_claim_next", "{}", {}
    else:
        path, (body, headers) = "/mcp", envelope("tools/call", {"name": "task_claim_next"}, via)
    return "POST", path, body.ljust(size), headers | {"Connection": connection}


@pytest.mark.parametrize("via", ["rest", OLD, NEW])
def test_a_request_may_be_one_mebibyte_and_no_more(crew, via):
    assert crew.bot.request(*request_of(MIB, via)).status == 200
    response = crew.bot.request(*request_of(MIB + 1, via))
    assert (response.status, json.loads(response.body)["rule"]) == (413, "input.too_large")
    assert [event["data"]["rule"] for event in crew.events("call.refused")] == ["input.too_large"]


@pytest.mark.parametrize("connection", ["keep-alive", "close"])
@pytest.mark.parametrize("via", ["rest", NEW])
def test_a_client_that_sends_far_too_much_still_hears_why(crew, via, connection):
    stranger = Client(crew.server, "crew_" + "0" * 48)
    for size in (5 * MIB, 20 * MIB):
        request = request_of(size, via, connection)
        assert [client.request(*request).status for client in (crew.bot, stranger)] == [413, 401]


def test_the_limit_holds_for_a_body_of_undeclared_length(crew):
    assert crew.ana.request("POST", "/api/commands/task_claim_next", iter([b" " * 65536] * 80)).status == 413


def test_a_default_page_is_small_and_cursors_reach_every_row(crew):
    keys = [crew.task(title=f"{n} " + "é" * 490)["task"] for n in range(20)]
    pages = [crew.ana.board()]
    while cursor := pages[-1]["cursor"]:
        pages.append(crew.ana.board(cursor=cursor))
    assert len(crew.ana.request("GET", "/api/queries/board").body) < 10_000
    assert [task["task"] for page in pages for task in page["tasks"]] == keys
    crew.ana.refused("input.invalid", "board", limit=201)
