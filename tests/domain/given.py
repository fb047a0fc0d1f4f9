"""Histories and callers for the pure rules."""

from datetime import UTC, datetime, timedelta

import pytest

from domain.access import Caller
from domain.agents import WORKER, Agent
from domain.aggregates import apply
from domain.events import Entry
from domain.people import Person
from domain.refusals import Refusal
from domain.tasks.events import Evidence, TaskCheckpointed, TaskClaimed, TaskCreated, TaskSubmitted
from domain.tasks.holding import Ask
from domain.text import Text
from domain.tokens import Token, TokenCreated

NOW = datetime(2027, 1, 1, 9, tzinfo=UTC)
LEASE_END = NOW + timedelta(minutes=30)
WORDS = Text(1, 0, "digest")


def person(handle, web=None, role="member", **grant):
    who = Person(role, {"WEB": web} if web else {}, id=handle)
    return Caller(Token(TokenCreated(holder=handle, minter=handle, **grant), NOW, id="tok"), "rest", who, None, who)


def agent(handle, owner, minter=None, capabilities=WORKER, paused=False, **grant):
    minter = minter or owner
    token = Token(TokenCreated(holder=handle, minter=minter.handle, for_agent=True, **grant), NOW, id="tok")
    itself = Agent("coding", owner.handle, True, capabilities, paused, id=handle)
    return Caller(token, "mcp", owner.person, itself, minter.person)


MAX, MEG, MIA = person("max", "maintainer"), person("meg", "maintainer"), person("mia", "member")
BOT, RIVAL = agent("bot", MIA), agent("rival", MAX)


def fold(stream, *history):
    state = None
    for version, (caller, event) in enumerate(history, 1):
        state = apply(state, Entry(stream, version, version, NOW, caller.origin, "WEB", None, event))
    return state


def given(*history):
    """WEB-1, which has two criteria, after these (caller, event) pairs."""
    return fold("task:WEB-1", (MAX, TaskCreated(WORDS, (WORDS, WORDS), 2)), *history)


def claimed(by=BOT, attempt="first", **more):
    return by, TaskClaimed(attempt, LEASE_END, **more)


def checkpointed(by=BOT, **more):
    return by, TaskCheckpointed(LEASE_END, WORDS, WORDS, **more)


def evidence(criterion, status="pass", revision="abc", at=NOW):
    return Evidence(criterion, WORDS, status, revision, at, "reported")


def submitted(by=BOT, items=None):
    return by, TaskSubmitted(LEASE_END, "abc", (evidence(0), evidence(1)) if items is None else items, 0)


def ask(task, by, attempt=None, now=NOW, behind=0):
    return Ask(by, now, task.version - behind, attempt)


def refused(decide, *args, **options):
    with pytest.raises(Refusal) as caught:
        decide(*args, **options)
    return caught.value


def outcome(decide, *args, **options):
    """The rule that refuses it, or else the decision."""
    try:
        return decide(*args, **options)
    except Refusal as refusal:
        return refusal.rule
