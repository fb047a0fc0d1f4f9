"""Rate limits, floods and the end of a token."""

import json
from datetime import timedelta

import pytest

from tests.support.actions import head
from tests.support.crew import Client
from tests.support.races import at_once, eventually, rule_of
from tests.support.server import serving


def rules(crew):
    return [event["data"]["rule"] for event in crew.events("call.refused")]


def test_a_token_over_its_rate_is_held_back_alone_and_recorded_once(crew):
    crew.bot.whoami()
    with serving(crew.server.database, clock=crew.clock, rate_limit=2) as slow:
        bot, task = crew.bot.on(slow), {"title": "T", "criteria": ["C"], "idempotency_key": "k"}
        flood = at_once(slow, [slow.gate.call("whoami", {}, bot.token, "rest") for _ in range(100)])
        responses = [bot.request("GET", "/api/queries/whoami") for _ in range(5)]
        bot.send("task_create", **task)

        assert 2 <= [rule_of(outcome) for outcome in flood].count(None) < 10
        assert (429, "1") in [(response.status, response.getheader("Retry-After")) for response in responses]
        assert crew.ana.on(slow).whoami()["handle"] == "ana"
        eventually(lambda: bot.send("task_create", **task)[0] == 200)  # so a 429 is not what a key replays
    assert rules(crew) == ["rate.limited"]


@pytest.mark.parametrize("action", ["board", "task_claim_next"])
def test_a_revoked_token_fails_at_once_on_another_server(crew, other_server, action):
    minted = crew.ana.token_create()
    elsewhere = Client(other_server, minted["token"])
    elsewhere.call(action)
    crew.ana.token_revoke(token_id=minted["token_id"])
    elsewhere.refused("token.revoked", action)


def test_a_dead_token_is_recorded_once_a_minute_by_all_servers(crew, other_server):
    token = crew.ana.token_create(expires_at=(crew.clock.now() + timedelta(minutes=1)).isoformat())["token"]
    for minutes in (1, 2):
        crew.clock.advance(seconds=61)
        for server in (crew.server, other_server):
            for action in ("board", "task_claim_next"):
                Client(server, token).refused("token.expired", action)
        assert rules(crew) == ["token.expired"] * minutes


@pytest.mark.parametrize("token", ["crew_" + "0" * 48, "crew_", "é" * 4000], ids=["unknown", "cut", "junk"])
def test_a_stranger_cannot_write_to_the_log(crew, token):
    before = head(crew)
    response = Client(crew.server, token).request("POST", "/api/commands/task_claim_next", "{}")
    assert (response.status, json.loads(response.body)["rule"]) == (401, "token.unknown")
    assert response.getheader("WWW-Authenticate") == 'Bearer realm="crewlog", error="invalid_token"'
    assert head(crew) == before


def test_an_unexpanded_variable_is_named(crew):
    refusal = Client(crew.server, "${CREWLOG_TOKEN}").refused("token.missing", "whoami")
    assert "Export CREWLOG_TOKEN" in refusal["next"]


def test_an_invitation_is_not_a_token_nor_a_token_an_invitation(crew):
    invite = crew.ana.team_member(handle="new", role="admin")["invite"]
    Client(crew.server, invite).refused("token.unknown", "whoami")
    Client(crew.server, invite).refused("token.unknown", "token_create")
    crew.ana.refused("token.unknown", "invite_accept", invite=crew.ana.token)
