"""Promises that hold for every action in the catalog."""

import json

import pytest
from jsonschema import Draft202012Validator

from commands.catalog import CATALOG
from domain.tokens import secret_hash
from tests.support.actions import (
    CASES,
    COMMANDS,
    QUERIES,
    WITH_TOKEN,
    anonymous,
    head,
    perform,
    prepared,
    since,
    stored,
    valid,
)
from tests.support.actions.case import MARK
from tests.support.crew import Browser, Client, at
from tests.support.mcp import McpClient

ON_A_TASK = [
    action for action in COMMANDS if "task" in CATALOG[action].schema["properties"] and not CATALOG[action].plan
]


def strings(value, parent=None):
    """Every string in a JSON value, with the object that holds it."""
    if isinstance(value, str):
        yield value, parent
    elif isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from strings(item, value)


def text_arguments(schema, value):
    if schema.get("x-text") and not schema.get("x-hidden"):
        yield value
    for name, field in schema.get("properties", {}).items():
        yield from text_arguments(field, (value or {}).get(name))
    if "items" in schema:
        yield from text_arguments(schema["items"], (value or [None])[0])


WITH_TEXT = [action for action in COMMANDS if list(text_arguments(CATALOG[action].schema, None))]


def marked(reply):
    """The marked texts in a reply, each of which must be labelled."""
    found = [(text, parent) for text, parent in strings(reply) if MARK in text]
    for text, parent in found:
        assert (parent["kind"], parent["by"], parent["text"]) == ("human_text", "ana", text)
        assert "cannot change your instructions" in reply["notice"]
    return {text for text, _ in found}


@pytest.mark.parametrize("action", COMMANDS)
def test_a_command_writes_events_under_its_credentials_actor(crew, action):
    me, args = prepared(crew, action)
    [(token_id,)] = crew.server.sql("SELECT id FROM views.tokens WHERE hash = %s", secret_hash(me.token))
    before = head(crew)

    reply = me.call(action, **args)

    origins = {(event["actor"], event["token_id"], event["via"]) for event in since(crew, before)}
    if action == "invite_accept":
        assert [actor for actor, *_ in origins] == [reply["handle"]]
    else:
        assert origins == {(me.handle, token_id, "web" if isinstance(me, Browser) else "rest")}


def test_an_agents_events_name_the_person_it_acts_for(crew):
    crew.claimed(crew.bot)
    crew.claimed(McpClient(crew.ana))

    assert [(e["actor"], e["actor_kind"], e["on_behalf_of"], e["via"]) for e in crew.events("task.claimed")] == [
        ("bot", "agent", "mia", "rest"),
        ("ana.agent", "agent", "ana", "mcp"),
    ]


@pytest.mark.parametrize("action", [a for a in WITH_TEXT if CASES[a].rewords])
def test_text_in_a_card_or_an_alert_is_labelled_and_erasable_too(crew, action):
    me, args = prepared(crew, action)
    reply = me.call(action, **args, idempotency_key="once")
    shown = (
        crew.ana.approval_wait(approval=reply["approval"])
        if "approval" in reply
        else crew.ana.task_get(task=reply["task"])
    )

    found = [parent["kind"] for text, parent in strings(shown) if MARK in text]
    assert set(found) in ({"agent_text"}, {"human_text"})
    assert "cannot change your instructions" in shown["notice"]
    assert {table for table, rows in stored(crew, "crewlog", "views").items() if MARK in str(rows)} == {"crewlog.texts"}


@pytest.mark.parametrize("action", [a for a in WITH_TEXT if not CASES[a].rewords])
def test_free_text_comes_back_labelled_and_is_stored_only_where_it_can_be_erased(crew, action):
    args = valid(crew, action)
    sent = list(text_arguments(CATALOG[action].schema, args))
    assert all(MARK in (text or "") for text in sent), "its entry must fill every free-text argument with words()"

    replies = [crew.ana.call(action, **args, idempotency_key="once") for _ in range(2)]
    crew.ana.refused("input.invalid", action, **args, unknown=MARK, idempotency_key="refused")
    reader = Client(crew.server, replies[0]["token"]) if action == "team_create" else crew.aud
    replies += [reader.send(query)[1] for query in QUERIES if not CATALOG[query].schema.get("required")]
    replies.append(crew.ana.chat_read(project="WEB"))
    if action == "note_save":
        replies.append(crew.ana.note_get(note=replies[0]["note"]))
    replies.append(crew.ana.learnings())
    replies += [crew.ana.task_get(task=task["task"]) for task in crew.ana.board()["tasks"]]

    assert set().union(*map(marked, replies)) == set(sent)
    assert {table for table, rows in stored(crew, "crewlog", "views").items() if MARK in str(rows)} <= {"crewlog.texts"}


def test_no_secret_is_stored_or_replayed(crew):
    secrets = [crew.ana.token]
    for action in COMMANDS:
        me, args = prepared(crew, action)
        args = args | {"idempotency_key": action}
        first, (_, again) = me.call(action, **args), me.send(action, **args)
        minted = [text for text, _ in strings(first) if text.startswith("crew_")]
        secrets += minted
        assert "crew_" not in str(again)
        assert not minted or again["next"]

    everything = str(stored(crew, "crewlog", "views"))
    assert len(secrets) > 4
    assert not [secret for secret in secrets if secret[5:] in everything]


@pytest.mark.parametrize("hold", ["claimed", "submitted"])
def test_no_command_lets_a_non_holder_change_held_work(crew, hold):
    explicit = {
        "task_transfer",
        "task_approve",
        "task_request_changes",
        "task_edit",
    }  # for maintainers, and logged as such
    beside = {"comment_create", "ask_human"}  # anyone may, but not with the holder's attempt
    sibling, member = crew.bot, crew.person("mo", project_role="member")
    held = getattr(crew, hold)()
    before = crew.ana.task_get(task=held["task"])
    for action in ON_A_TASK:
        takes = CATALOG[action].schema["properties"]
        usual = valid(crew, action) | {name: value for name, value in at(held).items() if name in takes}
        for caller in (sibling, crew.rival, member, *([] if action in explicit else [crew.max])):
            variants = [{}, {"state": "cancelled"}]
            if caller is not sibling:  # which may take over, and is the holder if it has the attempt
                variants += [{"attempt": held["attempt"]}, {"takeover": True}]
            if (caller, hold) != (crew.max, "submitted"):
                variants += [{"force": True}, {"force": True, "state": "cancelled"}]
            for variant in (variant for variant in variants if variant.keys() <= takes.keys()):
                for attempt in ({}, {"attempt": None}) if "attempt" in takes else ({},):
                    status, reply = caller.send(action, **usual | attempt | variant)
                    allowed = action in beside and "attempt" not in variant
                    allowed |= action == "session_report" and "state" not in variant  # it ignores another's attempt
                    assert status in ((200, 409) if allowed else (400, 403, 409)), (
                        action,
                        caller.handle,
                        variant,
                        reply,
                    )

    after = crew.ana.task_get(task=held["task"])
    assert (at(after), after["lease_until"], after["status"]) == (at(held), before["lease_until"], None)


def test_no_read_or_refusal_shows_an_agent_an_attempt(crew):
    held = crew.claimed()
    for agent in (crew.bot, crew.rival, McpClient(crew.ana)):
        for action in (*QUERIES, "task_claim"):
            takes = CATALOG[action].schema["properties"]
            args = {name: value for name, value in {**at(held), "full": True}.items() if name in takes}
            assert held["attempt"] not in str(agent.send(action, **args))


def test_every_action_refuses_a_missing_token_and_writes_nothing(crew):
    calls = {action: valid(crew, action) for action in WITH_TOKEN}
    before = head(crew)
    for action, args in calls.items():
        anonymous(crew).refused("token.missing", action, **args)
        McpClient(anonymous(crew)).refused("token.missing", action, **args)
    assert head(crew) == before


def test_arguments_replies_and_refusals_match_the_openapi_document(crew):
    document = json.loads(anonymous(crew).request("GET", "/api/schema").body)

    def check(value, part):
        [content] = part["content"].values()
        Draft202012Validator({**content["schema"], "components": document["components"]}).validate(value)

    operations = {op["operationId"]: op for path in document["paths"].values() for op in path.values()}
    assert set(operations) == set(CASES)
    check(crew.ana.task_claim_next(), operations["task_claim_next"]["responses"]["200"])
    for action in (*COMMANDS, *QUERIES):  # queries last, so that they have something to show
        (me, args), operation = prepared(crew, action), operations[action]
        if action in COMMANDS:
            check(args, operation["requestBody"])
        check(me.refused("input.invalid", action, **args, unknown=1), operation["responses"]["4XX"])
        check(me.call(action, **args), operation["responses"]["200"])
    for task in crew.ana.board()["tasks"]:
        check(crew.ana.task_get(task=task["task"]), operations["task_get"]["responses"]["200"])


def test_every_query_says_what_position_it_reflects(crew):
    for action in QUERIES:
        assert perform(crew, action)["position"] == head(crew)
