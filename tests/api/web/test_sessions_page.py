"""The Agents page."""

import pytest
from playwright.sync_api import expect

from tests.support.server import new_database, serving


def test_without_sessions_it_says_how_to_get_some(crew, visit):
    text = visit(crew.ana).get("/agents").text
    assert "crewlog hooks install" in text
    assert "crewlog runner --preset claude" in text


def test_a_session_moves_between_the_groups_until_a_member_dismisses_it(crew, tab):
    task = crew.task()["task"]
    page = tab(crew.max, "/agents")
    for group, words, report in (
        ("working", task, {"state": "working", "task": task}),
        ("needs_you", "Needs permission", {"state": "needs_you", "need": "permission"}),
        ("idle", "Finished", {"state": "finished"}),
    ):
        crew.bot.session_report(session="a/b#1", **report)
        expect(page.locator(f"#{group} li")).to_contain_text(words)
        expect(page.locator(".session")).to_have_count(1)
    page.get_by_role("button", name="Dismiss").click()
    expect(page.locator("#setup")).to_be_visible()


class TestAsTimePasses:
    @pytest.fixture
    def server(self, cluster):
        with serving(new_database(cluster)) as server:
            yield server

    def test_silence_shows_although_it_is_no_event(self, crew, tab):
        crew.bot.session_report(session="one", state="working")
        crew.bot.wake_next()
        page = tab(crew.mia, "/agents")
        page.clock.install()
        page.reload()
        expect(page.locator("#working li")).to_have_count(1)
        expect(page.locator("#presence-bot")).to_contain_text("Online")
        logged = len(crew.events())

        crew.clock.advance(minutes=11)
        page.clock.fast_forward(31_000)
        expect(page.locator("#needs_you li")).to_contain_text("Gone quiet")
        expect(page.locator("#presence-bot")).to_contain_text("Offline")
        assert len(crew.events()) == logged
