import asyncio
import contextlib
import json
from concurrent.futures import ThreadPoolExecutor

import pytest

from api import changes
from commands import feed
from commands.log import follower
from tests.support.crew import REVISION, Client, at
from tests.support.feed import Feed
from tests.support.server import serving


def head(crew):
    return crew.ana.whoami()["position"]


def test_a_change_holds_its_position_type_and_subject_only(crew):
    start = crew.bot.board()["position"]
    crew.task(title="Nothing of this is told")

    with Feed(crew.bot, start) as changes:
        assert changes.response.getheader("content-type") == "text/event-stream"
        assert changes.until(start + 1) == [{"position": start + 1, "type": "task.created", "subject": "WEB-1"}]


def test_with_no_position_the_feed_starts_from_now(crew):
    crew.task()
    with Feed(crew.ana) as changes:
        crew.task()
        assert [change["subject"] for change in changes.until(head(crew))] == ["WEB-2"]


def test_changes_from_two_servers_come_in_order_with_no_gap_or_repeat(crew, monkeypatch):
    monkeypatch.setattr(follower, "_RECENT", 7)  # so that the reader is served from memory and from the log
    monkeypatch.setattr(follower, "PAGE", 5)
    with serving(crew.server.database) as other, Feed(crew.aud, 0) as changes, ThreadPoolExecutor(8) as pool:
        writers = [crew.ana, crew.ana.on(other)]
        list(pool.map(lambda n: writers[n % 2].task_create(title=f"T{n}", criteria=["ok"]), range(120)))

        assert [change["position"] for change in changes.until(head(crew))] == list(range(1, head(crew) + 1))


def test_a_reader_resumes_on_another_server_after_its_own_stops(crew):
    with contextlib.ExitStack() as stack:
        with serving(crew.server.database) as doomed:
            first = stack.enter_context(Feed(crew.ana.on(doomed)))
            crew.task()
            [last] = first.until(head(crew))
        assert list(first) == []  # the stream ended cleanly, and did not hold the server up
    crew.task()
    crew.task()

    with Feed(crew.ana, 0, **{"Last-Event-ID": str(last["position"])}) as resumed:
        assert [change["subject"] for change in resumed.until(head(crew))] == ["WEB-2", "WEB-3"]


def test_a_caller_hears_only_what_it_could_read(crew):
    bot, mia, maintainer, admin = crew.bot, crew.mia, crew.max, crew.person("root", "admin")
    crew.ana.project_create(key="HR", name="Private")
    start = head(crew)
    crew.task(project="HR")
    bot.refused("access.person_only", "task_approve", **at(crew.task()), revision=REVISION)
    crew.ana.token_create()
    crew.ana.project_update(project="WEB", name="Site")

    def heard(client):
        with Feed(client, start) as changes:
            return [(change["type"], change["subject"][:3]) for change in changes.until(start + 5)]

    created, updated = ("task.created", "WEB"), ("project.updated", "WEB")
    assert heard(bot) == heard(mia) == [created, updated]
    assert heard(maintainer) == [created, ("call.refused", "WEB"), updated]
    assert heard(admin) == [("token.created", "tok"), updated]


def test_a_role_that_is_lost_or_gained_applies_to_an_open_feed(crew):
    crew.ana.project_create(key="API", name="API")
    with Feed(crew.bot) as changes:
        crew.ana.project_member(project="WEB", handle="mia", role="remove")
        crew.task()
        crew.ana.project_member(project="API", handle="mia", role="viewer")
        crew.task(project="API")

        assert [change["subject"] for change in changes.until(head(crew))] == ["mia", "API-1"]


@pytest.mark.parametrize("ending", ["token_revoke", "team_member", "agent_update"])
def test_the_feed_ends_with_its_callers_access(crew, ending):
    arguments, rule = {
        "token_revoke": ({"token_id": crew.bot.whoami()["token_id"]}, "token.revoked"),
        "team_member": ({"handle": "mia", "role": "remove"}, "token.revoked"),
        "agent_update": ({"handle": "bot", "version": 1, "paused": True}, "access.paused"),
    }[ending]
    with Feed(crew.bot) as changes:
        crew.ana.call(ending, **arguments)
        crew.task()

        assert [change.get("rule") for change in changes] == [rule]


def test_a_quiet_feed_ends_when_its_token_expires(crew, monkeypatch):
    monkeypatch.setattr(feed, "QUIET_SECONDS", 0.05)
    tomorrow = crew.clock.now().replace(year=crew.clock.now().year + 1, day=1)
    with Feed(Client(crew.server, crew.ana.token_create(expires_at=tomorrow.isoformat())["token"])) as changes:
        crew.clock.advance(days=367)

        assert [change["rule"] for change in changes] == ["token.expired"]


@pytest.mark.parametrize("after", ["-1", "soon", "9" * 30, "999999"])
def test_a_position_that_the_log_never_had_is_refused(crew, after):
    with Feed(crew.ana, after) as changes:
        assert (changes.response.status, json.load(changes.response)["field"]) == (400, "after")


def test_the_feed_needs_a_token_that_reads(crew):
    with Feed(Client(crew.server, None)) as stranger, Feed(crew.agent("w", crew.ana, capabilities=[])) as blind:
        assert (stranger.response.status, blind.response.status) == (401, 403)


def test_a_reader_that_takes_nothing_is_dropped(crew, monkeypatch):
    monkeypatch.setattr(changes, "SLOWEST_SEND", 0.05)
    sent = []

    async def full_after_the_greeting(message):
        sent.append(message)
        if len(sent) > 2:
            await asyncio.Event().wait()

    scope = {
        "type": "http",
        "method": "GET",
        "path": "/api/changes",
        "query_string": b"after=0",
        "headers": [(b"authorization", f"Bearer {crew.ana.token}".encode())],
    }
    crew.server.wait(crew.server.config.app(scope, asyncio.Event().wait, full_after_the_greeting))

    assert [message.get("more_body") for message in sent] == [None, True, True]
    assert crew.team not in crew.server.gate.follower._tails


def test_an_unchanged_reply_is_304_until_a_lease_expires(crew):
    crew.claimed()
    first = crew.ana.request("GET", "/api/queries/board")
    known = {"If-None-Match": first.getheader("etag")}

    unchanged = crew.ana.request("GET", "/api/queries/board", headers=known)
    crew.clock.advance(hours=1)
    expired = crew.ana.request("GET", "/api/queries/board", headers=known)

    assert (unchanged.status, unchanged.body) == (304, b"")
    assert (expired.status, json.loads(expired.body)["tasks"][0]["stale"]) == (200, True)
    assert Client(crew.server, None).request("GET", "/api/queries/board", headers=known).status == 401
