import pytest

from tests.projections.pages import LONGEST_TITLE, many
from tests.support.actions import head, stored
from tests.support.crew import Client, at
from tests.support.feed import Feed
from tests.support.mcp import McpClient

GROUPS = ("needs_you", "working", "idle")


def groups(client, **args):
    reply = client.sessions(**args)
    return {group: [each["session"] for each in reply[group]] for group in GROUPS if reply[group]}


def only(client):
    reply = client.sessions()
    [session] = [each for group in GROUPS for each in reply[group]]
    return session


def holding(held):
    return {"session": "s", "task": held["task"], "attempt": held["attempt"]}


def test_only_a_change_is_an_event_and_a_heartbeat_writes_nothing(crew):
    report = {"session": "s", "state": "working", "title": "Tests", "sequence": 1}
    assert crew.bot.session_report(**report)["changed"]
    before = head(crew), stored(crew, "views"), stored(crew, "crewlog")["crewlog.memos"]

    for beat in (report, report | {"tool_open": True}, report | {"title": None}):
        reply = crew.bot.session_report(**beat)
        assert (reply["changed"], "notice" in reply) == (False, False)

    assert (head(crew), stored(crew, "views"), stored(crew, "crewlog")["crewlog.memos"]) == before
    for change in ({"title": "Docs"}, {"task": crew.task()["task"]}, {"state": "needs_you"}, {"need": "form"}):
        report |= change
        assert crew.bot.session_report(**report)["changed"]
    assert len(crew.events("session.reported")) == 5
    crew.bot.session_report(session="s", state="idle")
    session = only(crew.mia)
    assert (session["title"]["text"], session["task"], session["need"]) == ("Docs", "WEB-1", None)


def test_a_session_belongs_to_its_reporter(crew):
    for reporter, state in ((crew.bot, "working"), (crew.rival, "finished"), (crew.mia, "needs_you")):
        reporter.session_report(session="same", state=state)

    reply = crew.vic.sessions()
    assert [reply[group][0]["reporter"] for group in GROUPS] == ["mia", "bot", "rival"]
    assert "bot" in crew.max.refused("input.invalid", "session_dismiss", session="same")["next"]
    crew.max.session_dismiss(session="same", reporter="bot")
    assert set(groups(crew.vic)) == {"needs_you", "idle"}


def test_a_report_that_was_overtaken_is_ignored_even_by_one_that_changed_nothing(crew, other_server):
    crew.bot.session_report(session="s", state="working", sequence=1)
    crew.bot.session_report(session="s", state="working", sequence=3)

    late = crew.bot.on(other_server).session_report(session="s", state="needs_you", sequence=2)

    assert (late["outdated"], late["state"], groups(crew.mia)) == (True, "working", {"working": ["s"]})


def test_ten_silent_minutes_need_you_unless_a_tool_call_is_open(crew, other_server):
    for session, tool_open in (("quiet", True), ("quiet", False), ("alive", False), ("building", True)):
        crew.bot.session_report(session=session, state="working", tool_open=tool_open)
    crew.clock.advance(minutes=9)
    crew.bot.session_report(session="alive", state="working")
    assert set(groups(crew.mia)) == {"working"}

    crew.clock.advance(minutes=2)
    crew.server.wait(crew.server.gate._credentials.save_seen())

    for mia in (crew.mia, crew.mia.on(other_server)):
        assert groups(mia) == {"needs_you": ["quiet"], "working": ["building", "alive"]}
    [quiet] = crew.mia.sessions(group="needs_you")["needs_you"]
    assert (quiet["state"], quiet["need"], quiet["silent"]) == ("working", "attention", True)


def test_liveness_is_forgotten_after_a_silent_day(crew):
    for session in ("old", "new"):
        crew.clock.advance(hours=25)
        crew.bot.session_report(session=session, state="working", tool_open=True)
        crew.server.wait(crew.server.gate._credentials.save_seen())

    keys = crew.server.sql("SELECT key FROM crewlog.last_seen WHERE team = %s AND key ^@ 'session'", crew.team)
    assert keys == [("session:tool:bot/new",)]
    assert groups(crew.mia) == {"needs_you": ["old"], "working": ["new"]}


def test_only_the_holders_working_session_renews_its_lease(crew):
    held = crew.claimed()
    first = crew.bot.task_get(task=held["task"])["lease_until"]
    crew.clock.advance(minutes=15)

    assert crew.bot.session_report(**holding(held), state="idle")["lease_until"] == first
    assert crew.rival.session_report(**holding(held), state="working")["not_renewed"] == "task.claimed"
    assert not crew.events("lease.renewed")
    renewed = [crew.bot.session_report(**holding(held), state="working")["lease_until"] for _ in range(2)]

    task = crew.bot.task_get(task=held["task"])
    assert first < renewed[0] == renewed[1] == task["lease_until"]
    assert (at(task), len(crew.events("lease.renewed"))) == (at(held), 1)


def test_a_dead_attempt_renews_nothing_and_the_report_stands(crew):
    held = crew.claimed()
    crew.clock.advance(minutes=31)
    assert crew.bot.session_report(**holding(held), state="working")["not_renewed"] == "lease.expired"
    crew.bot.task_claim(**at(held))

    assert crew.bot.session_report(**holding(held), state="needs_you")["not_renewed"] == "attempt.superseded"
    assert (groups(crew.mia), crew.events("lease.renewed")) == ({"needs_you": ["s"]}, [])


@pytest.mark.parametrize(
    ("rule", "args"),
    [
        ("input.invalid", {"need": "form"}),
        ("input.invalid", {"attempt": "att_1"}),
        ("task.not_found", {"task": "WEB-9"}),
        ("access.project", {"project": "NOPE"}),
    ],
)
def test_a_report_that_makes_no_sense_is_refused(crew, rule, args):
    crew.bot.refused(rule, "session_report", session="s", state="working", **args)
    assert groups(crew.mia) == {}


def test_a_session_is_seen_by_its_person_auditors_and_its_projects_readers_by_every_route(crew):
    crew.ana.project_create(key="API", name="API")
    crew.ana.project_member(project="API", handle=crew.mia.handle, role="member")
    narrow = Client(crew.server, crew.mia.token_create(projects=["WEB"])["token"])
    task, start = crew.task()["task"], head(crew)
    crew.bot.session_report(session="loose", state="working", title="Hidden plan")
    crew.bot.session_report(session="api", state="working", project="API")
    crew.bot.session_report(session="web", state="working", task=task, project="API")
    crew.task()

    everything = {"loose", "api", "web"}
    sees = {crew.mia: everything, crew.aud: everything, crew.ana: {"api", "web"}, crew.vic: {"web"}, narrow: {"web"}}
    for client, expected in (sees | {crew.bot: set()}).items():
        with Feed(client, start) as feed:
            heard = {change["subject"] for change in feed.until(head(crew)) if "session" in change["type"]}
        assert heard == {f"bot/{session}" for session in expected}
        assert client is crew.bot or set(groups(client)["working"]) == expected
    assert groups(crew.mia, project="API") == {"working": ["api"]}
    assert "Hidden plan" in str(crew.aud.audit(type="session.reported"))
    assert [event["subject"] for event in crew.ana.audit(type="session.reported")["events"]] == ["bot/api", "bot/web"]
    crew.ana.refused("session.not_found", "session_dismiss", session="loose")
    for agent in (crew.bot, McpClient(crew.mia)):
        agent.refused("access.person_only", "sessions")


def test_a_session_leaves_a_project_that_its_reporter_has_lost(crew):
    crew.bot.session_report(session="s", state="working", task=crew.task()["task"])
    crew.ana.project_create(key="API", name="API")
    crew.ana.project_member(project="API", handle=crew.mia.handle, role="member")
    crew.ana.project_member(project="WEB", handle=crew.mia.handle, role="remove")

    crew.bot.session_report(session="s", state="working")

    assert (only(crew.mia)["task"], only(crew.mia)["project"], groups(crew.vic)) == (None, "API", {})


def test_a_member_dismisses_a_session_until_its_next_report(crew):
    crew.bot.session_report(session="s", state="working")
    crew.vic.refused("access.role", "session_dismiss", session="s")
    crew.max.session_dismiss(session="s")
    assert groups(crew.mia) == {}

    crew.bot.session_report(session="s", state="working")
    assert groups(crew.mia) == {"working": ["s"]}


@pytest.mark.parametrize("limit", [None, 7])
def test_pages_walk_the_groups_in_order_and_show_each_session_once(crew, limit):
    states = ["finished", "working", "needs_you", "idle"] * 10
    reports = [{"session": f"s{n}", "state": state, "title": LONGEST_TITLE} for n, state in enumerate(states)]
    many(crew, "session_report", reports)
    walked, cursor = [], None
    while not walked or cursor:
        page = crew.ana.sessions(limit=limit, cursor=cursor)
        shown = [each["session"] for group in GROUPS for each in page[group]]
        assert (len(shown) <= 7, page["counts"]) == (True, {"needs_you": 10, "working": 10})
        walked, cursor = walked + shown, page["cursor"]

    wanted = (["needs_you"], ["working"], ["idle", "finished"])
    assert walked == [each["session"] for group in wanted for each in reversed(reports) if each["state"] in group]
