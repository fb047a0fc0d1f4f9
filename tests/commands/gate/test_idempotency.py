import json
from functools import partial

import pytest

from tests.support.actions import CASES, COMMANDS, head, prepared
from tests.support.crew import Client, at
from tests.support.races import together

KEY = {"idempotency_key": "k"}
TASK = {"title": "Once", "criteria": ["Works"], "allow_duplicate": True, **KEY}


def test_a_repeat_of_any_command_on_any_server_gives_the_first_outcome_and_writes_nothing(crew, other_server):
    for action in (action for action in COMMANDS if not CASES[action].once):
        me, args = prepared(crew, action)
        args = args | {"idempotency_key": action}
        first, before = me.call(action, **args), head(crew)
        secret = [name for name in ("token", "invite", "secret") if first.get(name)]
        for client in (me, me.on(other_server)):
            again = client.call(action, **args)
            assert again == first | ({secret[0]: None, "next": again["next"]} if secret else {})
        assert head(crew) == before


def test_racing_repeats_on_two_servers_write_once(crew, other_server):
    replies = together([partial(client.task_create, **TASK) for client in (crew.ana, crew.ana.on(other_server)) * 8])
    assert {reply["task"] for reply in replies} == {"WEB-1"}
    assert len(crew.events("task.created")) == 1


def test_a_refusal_is_repeated_although_its_cause_has_gone(crew):
    first = crew.vic.refused("access.role", "task_create", **TASK, project="WEB")
    assert crew.vic.send("task_create", **TASK, project="WEB") == (403, first)
    crew.ana.project_member(handle="vic", role="member")
    assert crew.vic.send("task_create", **TASK, project="WEB") == (403, first)
    assert len(crew.events("call.refused")) == 1


def test_a_401_is_not_remembered(crew):
    minted = crew.ana.token_create()
    crew.ana.token_revoke(token_id=minted["token_id"])
    Client(crew.server, minted["token"]).refused("token.revoked", "task_create", **TASK)
    assert crew.ana.task_create(**TASK)["task"] == "WEB-1"


def test_a_key_with_other_arguments_or_another_action_is_a_mismatch(crew):
    first = crew.ana.task_create(**TASK)
    assert crew.ana.send("task_create", **TASK | {"title": "Other"})[0] == 422
    crew.ana.refused("idempotency.mismatch", "task_claim_next", **KEY)
    assert crew.ana.task_create(**TASK, priority="2", description=None) == first


def test_a_key_is_one_callers_for_24_hours(crew):
    assert [caller.task_create(**TASK)["task"] for caller in (crew.ana, crew.mia)] == ["WEB-1", "WEB-2"]
    crew.clock.advance(hours=23, minutes=59)
    assert crew.ana.task_create(**TASK)["task"] == "WEB-1"
    crew.clock.advance(minutes=1)
    assert crew.ana.task_create(**TASK)["task"] == "WEB-3"


@pytest.mark.parametrize("encode", [json.dumps, lambda args: json.dumps(json.dumps(args))], ids=["once", "twice"])
def test_the_header_is_the_same_key_however_the_body_is_encoded(crew, encode):
    body = encode(TASK | {"idempotency_key": None})
    response = crew.ana.request("POST", "/api/commands/task_create", body, {"Idempotency-Key": "k"})
    assert json.loads(response.body) == crew.ana.task_create(**TASK)


def test_a_header_that_differs_from_the_argument_is_refused(crew):
    response = crew.ana.request("POST", "/api/commands/task_create", json.dumps(TASK), {"Idempotency-Key": "other"})
    assert (response.status, json.loads(response.body)["field"]) == (400, "idempotency_key")


def test_a_claim_replays_for_two_minutes(crew):
    crew.task()
    claim = crew.bot.task_claim_next(**KEY)
    crew.clock.advance(seconds=100)
    assert crew.bot.task_claim_next(**KEY) == claim
    crew.clock.advance(seconds=20)
    assert claim["attempt"] not in str(crew.bot.refused("task.claimed", "task_claim_next", **KEY))


def test_a_claim_replays_only_until_its_attempt_writes(crew):
    args = at(crew.task()) | KEY
    claim = crew.bot.task_claim(**args)
    crew.bot.task_checkpoint(**at(claim), attempt=claim["attempt"], checkpoint="Begun", next_step="Go on")
    crew.bot.refused("task.claimed", "task_claim", **args)


def test_a_replay_passes_todays_access_check(crew):
    args = at(crew.task()) | KEY
    crew.bot.task_claim(**args)
    crew.ana.project_member(handle="mia", role="remove")
    crew.bot.refused("task.not_found", "task_claim", **args)


def test_a_replay_is_judged_on_the_project_of_the_first_call(crew):
    crew.task()
    crew.ana.project_create(key="API", name="API")
    web = crew.agent("it", crew.ana, ["WEB"])
    api = Client(crew.server, crew.ana.token_create(agent="it", projects=["API"])["token"])
    web.task_claim_next(**KEY)
    api.refused("access.project", "task_claim_next", **KEY)


def test_a_replay_outlives_gaining_a_second_project(crew):
    first = crew.ana.task_create(**TASK)
    crew.ana.project_create(key="API", name="API")
    assert crew.ana.task_create(**TASK) == first
