"""Cards, on a Linear comment unless a test says otherwise."""

import json
import os
import signal
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from commands.outside.effects import Effects
from domain.agents import SCOPES
from tests.support.crew import Run, at
from tests.support.process import server_processes
from tests.support.races import eventually, together

COMMENT = "integration:linear:comment"
ACT = {"item": "ENG-1", "act": "comment", "text": "Fixed"}


@pytest.fixture
def asked(crew):
    """Mia's run of the team's agent has asked, and has ended."""
    crew.vendor.add(crew.ana, "linear")
    crew.on = crew.task()["task"]
    assert crew.envoy
    crew.mia.comment_create(task=crew.on, text="@envoy hello")
    crew.run = Run(crew.envoy)
    card = crew.run.outside_act(**ACT)
    assert (card["pending"], crew.run.outside_act(**ACT)["approval"]) == (True, card["approval"])
    crew.run.finish()
    return {"approval": card["approval"]}


def woken(crew):
    """The state of each card that wakes the agent, as the woken run reads it."""
    states = []
    while (wake := crew.envoy.wake_next())["wake"]:
        assert (wake["kind"], wake["requester"]) == ("approval", "mia")
        states.append(type(crew.ana)(crew.server, wake["token"]).approval_wait(approval=wake["approval"])["state"])
        crew.envoy.wake_finish(wake=wake["wake"])
    return states


def inbox(person):
    return [item["kind"] for item in person.inbox()["items"] if "approval" in item]


def test_a_card_shows_the_exact_call_in_the_inbox_and_the_conversation(crew, asked):
    [card] = crew.mia.approvals(task=crew.on, pending=True)["approvals"]

    assert json.loads(card["arguments"]["text"]) == ACT | {"project": "WEB"}
    assert [card[name] for name in ("ability", "level", "person", "connection")] == [COMMENT, "ask", "mia", "(team)"]
    assert (inbox(crew.mia), inbox(crew.ana), crew.vendor.seen) == (["approval"], [], [])
    assert crew.mia.comments(task=crew.on)["comments"][-1]["approval"] == asked["approval"]
    assert crew.mia.approvals(person="ana")["approvals"] == []


def test_a_card_spells_out_hidden_characters_and_allow_sends_them_as_given(crew):
    crew.vendor.add(crew.ana, "linear")
    card = crew.envoy.outside_act(**ACT | {"text": (text := "é\u202e\U000e0041\x7f")})
    shown = crew.ana.approval_allow(approval=card["approval"])["arguments"]["text"]

    assert r"é\u202e\udb40\udc41\u007f" in shown
    assert crew.vendor.writes[0].body["variables"]["input"]["body"].startswith(text)


def test_two_allows_at_once_run_it_once_and_wake_the_agent_once(crew, asked, other_server):
    people = (crew.mia, crew.ana.on(other_server))
    replies = together([lambda who=who: who.send("approval_allow", **asked)[1] for who in people])

    assert sorted(reply.get("rule") or reply["state"] for reply in replies) == ["approval.closed", "done"]
    assert len(crew.vendor.writes) == 1
    assert (woken(crew), inbox(crew.mia)) == (["done"], [])


def test_the_decision_is_the_persons_and_the_call_is_the_agents_on_their_behalf(crew, asked):
    first = crew.ana.approval_allow(**asked, idempotency_key="k")

    assert crew.ana.approval_allow(**asked, idempotency_key="k") == first
    [sent] = crew.vendor.writes
    assert sent.body["variables"]["input"]["body"] == (
        f"Fixed\n\nBy envoy for mia, allowed by ana, from Crewlog: https://crew.example/tasks/{crew.on}"
    )
    origins = [(e["actor"], e["on_behalf_of"]) for t in ("approval.allowed", "effect.finished") for e in crew.events(t)]
    assert origins == [("ana", None), ("envoy", "ana")]


def test_a_grant_fits_its_exact_arguments_and_works_once(crew, asked):
    crew.mia.approval_allow(**asked)
    run = Run(crew.envoy)
    assert [run.outside_act(**args)["pending"] for args in (ACT, ACT | {"text": "Other"})] == [True, True]
    assert len(crew.vendor.writes) == 1


def test_a_denial_wakes_the_agent_once(crew, asked):
    crew.mia.approval_deny(**asked, note="Too early")
    crew.mia.refused("approval.closed", "approval_allow", **asked)
    assert (woken(crew), crew.vendor.seen) == (["denied"], [])


def test_a_card_expires_with_no_sweeper_and_wakes_the_agent_once(crew, asked):
    assert crew.envoy.wake_next()["retry_at"] == crew.mia.approval_wait(**asked)["retry_at"]
    crew.clock.advance(hours=24)

    assert (crew.mia.approval_wait(**asked)["state"], inbox(crew.mia)) == ("expired", [])
    crew.mia.refused("approval.closed", "approval_allow", **asked)
    assert (woken(crew), crew.vendor.seen) == (["expired"], [])


def test_a_wait_ends_with_the_decision(crew, asked):
    with ThreadPoolExecutor() as pool:
        waiting = pool.submit(crew.mia.approval_wait, **asked, wait_seconds=30)
        crew.mia.approval_allow(**asked)
        assert waiting.result(10)["state"] == "done"


def test_only_that_person_or_an_admin_with_the_access_allows(crew, asked):
    ada = crew.person("ada", "admin")
    crew.max.refused("access.role", "approval_allow", **asked)
    crew.envoy.refused("access.person_only", "approval_allow", **asked)
    ada.refused("approval.not_found", "approval_allow", **asked)
    crew.ana.project_member(project="WEB", handle="ada", role="viewer")
    ada.refused("access.role", "approval_allow", **asked)
    assert (crew.mia.approval_wait(**asked)["state"], crew.vendor.seen) == ("pending", [])


def test_another_persons_run_does_not_read_the_card(crew, asked):
    crew.max.comment_create(task=crew.on, text="@envoy hello")
    Run(crew.envoy).refused("approval.not_found", "approval_wait", **asked)


def _revoke(crew):
    crew.ana.token_revoke(token_id=crew.ana.tokens(handle="envoy")["tokens"][0]["token_id"])


CHANGES = {
    "lowered": lambda crew: [crew.set(crew.envoy, {COMMENT: level}) for level in ("never", "ask")],
    "paused": lambda crew: [crew.set(crew.envoy, paused=paused) for paused in (True, False)],
    "revoked": _revoke,
    "credentials": lambda crew: crew.set(crew.envoy, {COMMENT: {"credentials": "asker"}}),
    "capability": lambda crew: crew.set(crew.envoy, capabilities=["tasks:read"]),
    "demoted": lambda crew: crew.ana.project_member(project="WEB", handle="mia", role="viewer"),
    "replaced": lambda crew: (crew.ana.connector_remove(connector="linear"), crew.vendor.add(crew.ana, "linear")),
}


@pytest.mark.parametrize("change", CHANGES)
def test_a_change_of_terms_voids_a_card_for_good(crew, asked, change):
    CHANGES[change](crew)
    assert crew.ana.refused("approval.closed", "approval_allow", **asked)["state"] == "void"
    assert (inbox(crew.mia), crew.vendor.seen) == ([], [])


def test_stopping_a_run_voids_its_card(crew):
    crew.vendor.add(crew.ana, "linear")
    assert crew.envoy
    crew.mia.chat_post(text="@envoy hello")
    card = (run := Run(crew.envoy)).outside_act(**ACT)
    crew.mia.wake_stop(wake=run.woken["wake"])
    assert crew.mia.approval_wait(approval=card["approval"])["state"] == "void"


def test_a_chat_run_is_woken_where_it_asked_and_can_answer(crew):
    crew.vendor.add(crew.ana, "linear")
    assert crew.envoy
    crew.mia.chat_post(text="@envoy hello", channel="ops")
    card = (run := Run(crew.envoy)).outside_act(**ACT)
    run.finish()
    crew.mia.approval_allow(approval=card["approval"])

    assert Run(crew.envoy).chat_post(text="Done")["channel"] == "ops"
    assert len(crew.mia.approvals(channel="ops")["approvals"]) == 1


@pytest.mark.parametrize("sent", [False, True])
def test_a_crash_after_allow_neither_repeats_nor_hides_the_call(crew, asked, other_server, monkeypatch, sent):
    perform = Effects._perform

    async def crash(*args):
        if sent:
            await perform(*args)
        raise OSError("the process ends here, with nothing more written")

    with monkeypatch.context() as patch:
        patch.setattr(Effects, "_perform", crash)
        crew.mia.refused("server.error", "approval_allow", **asked, idempotency_key="k")
    mia = crew.mia.on(other_server)
    assert mia.approval_allow(**asked, idempotency_key="k")["state"] == "running"
    crew.clock.advance(seconds=61)

    assert mia.approval_allow(**asked, idempotency_key="k")["state"] == "unknown"
    mia.refused("approval.closed", "approval_allow", **asked)
    assert (inbox(mia), woken(crew), len(crew.vendor.writes)) == (["outcome_unknown"], ["unknown"], sent)


def test_killing_the_server_while_the_vendor_holds_the_call_neither_repeats_nor_hides_it(crew, asked):
    arrived, go = threading.Event(), threading.Event()
    crew.vendor.answer = lambda seen: arrived.set() or (go.wait(20) and None)
    vendor = crew.vendor.origin.removeprefix("http://")
    with server_processes(crew.server.database, 1, vendor) as [doomed], ThreadPoolExecutor() as pool:
        crew.ana.on(doomed).connector_connect(connector="linear", key="under-its-key-file", credentials="team")
        allowing = pool.submit(crew.mia.on(doomed).approval_allow, **asked)
        assert arrived.wait(20)
        os.kill(doomed.pid, signal.SIGKILL)
        assert isinstance(allowing.exception(20), ConnectionError)
    go.set()
    crew.ana.connector_connect(connector="linear", key="under-our-key-file", credentials="team")
    assert crew.mia.refused("approval.closed", "approval_allow", **asked)["state"] == "running"
    crew.clock.advance(seconds=61)

    assert crew.mia.refused("approval.closed", "approval_allow", **asked)["state"] == "unknown"
    assert (inbox(crew.mia), woken(crew), len(crew.vendor.writes)) == (["outcome_unknown"], ["unknown"], 1)


def test_a_call_that_is_under_way_is_not_started_again(crew, asked):
    go = threading.Event()
    crew.vendor.answer = lambda seen: go.wait(20) and None
    with ThreadPoolExecutor() as pool:
        allowing = pool.submit(crew.mia.approval_allow, **asked)
        eventually(lambda: crew.vendor.seen)
        crew.mia.comment_create(task=crew.on, text="@envoy again")
        assert Run(crew.envoy).outside_act(**ACT)["state"] == "running"
        go.set()
    assert (allowing.result()["state"], len(crew.vendor.writes)) == ("done", 1)


def test_a_session_needs_approval_while_its_card_waits(crew):
    crew.vendor.add(crew.ana, "linear")
    crew.envoy.session_report(session="s1", state="working", project="WEB")
    card = crew.envoy.outside_act(**ACT)

    assert [each["need"] for each in crew.ana.sessions()["needs_you"]] == ["approval"]
    crew.ana.approval_deny(approval=card["approval"])
    assert crew.ana.sessions()["needs_you"] == []


def test_an_agent_has_at_most_twenty_cards_open(crew):
    crew.vendor.add(crew.ana, "linear")
    for number in range(20):
        crew.envoy.outside_act(**ACT | {"text": str(number)})
    crew.envoy.refused("approval.limit", "outside_act", **ACT)


def test_a_missing_personal_connection_posts_a_connect_card(crew):
    crew.vendor.add(crew.ana, "linear")
    own = crew.agent("own", crew.mia, capabilities=SCOPES)
    card = own.outside_lookup(item="ENG-1")
    assert (card["kind"], inbox(crew.mia), crew.vendor.seen) == ("connect", ["connect"], [])
    crew.mia.refused("input.invalid", "approval_allow", approval=card["approval"])

    crew.mia.connector_connect(connector="linear", key="mias-own-key")

    assert (own.wake_next()["approval"], inbox(crew.mia)) == (card["approval"], [])
    assert own.outside_lookup(item="ENG-1")["state"] == "done"
    assert crew.vendor.seen[0].headers["authorization"] == "mias-own-key"


def test_a_peers_agent_asks_before_it_uses_someones_own_connection(crew):
    crew.vendor.add(crew.ana, "linear")
    own = crew.agent("own", crew.mia, capabilities=SCOPES)
    crew.set(own, by=crew.mia, open=True)
    crew.max.connector_connect(connector="linear", key="maxs-own-key")
    crew.max.comment_create(task=at(crew.task())["task"], text="@own read ENG-1")

    card = Run(own).outside_lookup(item="ENG-1")
    assert (card["kind"], card["person"], crew.vendor.seen) == ("approval", "max", [])


def test_a_request_for_an_ability_reaches_every_admin_and_allow_grants_it(crew):
    ada, wanted = crew.person("ada", "admin"), {"ability": COMMENT, "level": "alone"}
    cards = {crew.bot.ability_request(**wanted, reason=reason)["approval"] for reason in ("Please", "Pretty please")}
    assert (inbox(ada), inbox(crew.ana), len(cards)) == (["ability_request"], ["ability_request"], 1)
    crew.mia.refused("access.role", "approval_allow", approval=min(cards))

    ada.approval_allow(approval=min(cards))

    [change] = crew.vic.ability_history(agent="bot")["changes"]
    assert (change["by"], change["abilities"]) == ("ada", [{**wanted, "credentials": None}])
    assert (inbox(crew.ana), crew.bot.wake_next()["kind"]) == ([], "approval")


def test_a_card_whose_arguments_were_erased_runs_nothing(crew, asked):
    crew.ana.text_redact(position=crew.events("approval.requested")[0]["position"], reason="A secret")
    assert (crew.mia.approval_allow(**asked)["state"], crew.vendor.seen) == ("void", [])
