"""What the script adds, in Chromium."""

import re

import httpx2
import pytest
from mcp import Client
from mcp.client.streamable_http import streamable_http_client
from playwright.sync_api import expect

from tests.api.web.team import resubmit
from tests.support.crew import at

expect.set_options(timeout=10_000)


def state(crew, task="WEB-1"):
    return crew.ana.task_get(task=task)["state"]


def after_an_update(crew, page):
    """Make a change, and wait until the page has taken it in."""
    crew.task()
    position = crew.ana.whoami()["position"]
    expect(page.locator("#page")).to_have_attribute("data-position", str(position))


def send(page, form, **fields):
    page.click(f"#{form}-reveal > summary")
    for name, value in fields.items():
        page.fill(f"#{form}-{name}", value)
    page.click(f"#{form} button")


async def claim_next(agent):
    async with (
        httpx2.AsyncClient(headers={"Authorization": f"Bearer {agent.token}"}, trust_env=False) as http,
        Client(streamable_http_client(f"{agent.server.url}/mcp", http_client=http)) as client,
    ):
        await client.call_tool("task_claim_next", {})


def test_a_person_signs_in_and_watches_an_mcp_claim_arrive(crew, tab):
    crew.task()
    page = tab(None, "/signin?next=/board&code=" + crew.ana.signin_link()["secret"])
    page.get_by_role("button", name="Continue").click()
    expect(page.locator("#column-ready #card-WEB-1")).to_be_visible()
    page.evaluate("window.same = true")
    page.focus("#card-WEB-1")
    crew.server.wait(claim_next(crew.bot))
    expect(page.locator("#column-active #card-WEB-1")).to_contain_text(re.compile(r"bot.*\dm left", re.S))
    expect(page.locator("#card-WEB-1")).to_be_focused()
    assert page.evaluate("window.same")


def test_a_reviewer_requests_changes_and_then_approves(crew, tab):
    crew.submitted()
    page = tab(crew.ana, "/tasks/WEB-1")
    expect(page).to_have_title(re.compile(r"^\(1\) WEB-1"))
    send(page, "request-changes", note="Cover the *empty* case")
    expect(page.locator("#said-changes-requested em")).to_have_text("empty")
    expect(page).to_have_title(re.compile("^WEB-1"))
    claim = crew.bot.task_claim(**at(crew.bot.task_get(task="WEB-1")))
    evidence = [{"criterion": 0, "check": "pytest", "status": "pass", "revision": "beef123"}]
    crew.bot.task_submit(**at(claim), attempt=claim["attempt"], revision="beef123", evidence=evidence)
    expect(page).to_have_title(re.compile(r"^\(1\) "))
    page.click("#approve button")
    expect(page.locator("#accepted")).to_contain_text("beef123")
    assert state(crew) == "done"


def test_approve_stays_bound_to_what_was_on_screen(crew, tab):
    sent = crew.submitted()
    page = tab(crew.ana, "/tasks/WEB-1")
    resubmit(crew, sent)
    after_an_update(crew, page)
    expect(page.locator("#changed")).to_be_visible()
    for _ in range(2):
        with page.expect_response(lambda response: response.request.method == "POST"):
            page.click("#approve button")
        expect(page.locator("#approve .refusal")).to_be_visible()
        assert state(crew) == "review"
    expect(page.locator("#decision")).to_contain_text("a1b2c3d")
    page.click("[data-unpin]")
    expect(page.locator("#decision")).to_contain_text("beef123")
    page.click("#approve button")
    expect(page.locator("#accepted")).to_contain_text("beef123")


def test_a_note_survives_the_task_moving_on(crew, tab):
    sent = crew.submitted()
    page = tab(crew.ana, "/tasks/WEB-1")
    page.click("#request-changes-reveal > summary")
    page.fill("#request-changes-note", "Half a thought")
    resubmit(crew, sent)
    after_an_update(crew, page)
    page.click("[data-unpin]")
    expect(page.locator("#decision")).to_contain_text("beef123")
    expect(page.locator("#request-changes-note")).to_have_value("Half a thought")
    page.click("#request-changes button")
    expect(page.locator("#said-changes-requested")).to_contain_text("Half a thought")


def test_typing_focus_and_open_menus_survive_live_updates(crew, tab):
    crew.agent("scout", crew.ana)
    page = tab(crew.ana, "/agents/tokens")
    page.click("#edit-scout-reveal > summary")
    page.fill("#edit-scout-runs_per_day", "4")
    crew.agent("first", crew.ana)
    after_an_update(crew, page)
    page.keyboard.type("2")
    expect(page.locator("#edit-scout-runs_per_day")).to_have_value("42")
    expect(page.locator("#edit-scout")).to_be_visible()
    page.goto("/board")
    page.fill("[name=holder]", "sco")
    page.click("[popovertarget=help] >> nth=0")
    after_an_update(crew, page)
    expect(page.locator("#help")).to_be_visible()
    expect(page.locator("[name=holder]")).to_have_value("sco")


def test_a_saved_form_shows_what_was_saved(crew, tab):
    page = tab(crew.mia, "/agents/tokens")
    send(page, "new-agent", handle="scout")
    for runs in ("5", "6"):
        send(page, "edit-scout", runs_per_day=runs)
        expect(page.locator("#agent-scout")).to_contain_text(f"{runs} runs a day")
        expect(page.locator("#edit-scout-runs_per_day")).to_have_value(runs)


def test_a_token_stays_on_screen_until_it_is_dismissed(crew, tab):
    crew.agent("scout", crew.ana)
    page = tab(crew.ana, "/agents/tokens", permissions=["clipboard-read", "clipboard-write"])
    page.click("#mint-scout-reveal > summary")
    page.click("#mint-scout button")
    expect(page.locator("#mint-scout .refusal")).to_contain_text("projects")
    page.check("#mint-scout [value=WEB]")
    page.click("#mint-scout button")
    token = page.inner_text("#secret-token")
    after_an_update(crew, page)
    page.click("#outcome [data-copy]")
    expect(page.locator("#toast")).to_have_text("Copied")
    assert page.evaluate("navigator.clipboard.readText()") == token
    expect(page.locator("#mint-scout .refusal")).to_have_count(0)
    page.click("[data-dismiss]")
    assert token not in page.content()


@pytest.mark.parametrize("script", [True, False])
def test_an_admin_sets_up_a_project_and_its_first_task(crew, tab, script):
    page = tab(crew.ana, "/people", java_script_enabled=script)
    send(page, "invite", handle="noor")
    expect(page.locator("#secret-invite")).to_contain_text(crew.server.url + "/signin?code=")
    page.goto("/projects")
    send(page, "new-project", key="API", name="Public API")
    send(page, "member-API", handle="noor")
    expect(page.locator("#project-API .members")).to_contain_text("noor")
    page.goto("/tasks/new?project=API")
    page.fill("#create-title", "Page through orders")
    page.fill("#create-criteria", "Works")
    page.click("#create button")
    expect(page).to_have_url("/tasks/API-1")


def test_inviting_a_handle_that_is_taken_changes_nobodys_role(crew, tab):
    crew.person("zed", "admin")
    page = tab(crew.ana, "/people")
    send(page, "invite", handle="Zed")
    expect(page.locator("#invite .refusal")).to_contain_text("member.exists")
    assert {each["role"] for each in crew.ana.people()["people"]} == {"admin"}


def test_a_revoked_session_leaves_the_page_unless_that_would_lose_typing(crew, tab):
    reading, typing = tab(crew.mia, "/board"), tab(crew.mia, "/tasks/new")
    typing.fill("#create-title", "Half a thought")
    crew.ana.token_revoke(token_id=crew.mia.whoami()["token_id"])
    expect(reading).to_have_url(re.compile(r"/signin\?next=%2Fboard"))
    expect(typing.locator("#ended")).to_be_visible()
    expect(typing.locator("#create-title")).to_have_value("Half a thought")


def test_signing_out_leads_to_the_sign_in_page(crew, tab):
    page = tab(crew.mia, "/account")
    page.click("#signout button")
    expect(page).to_have_url("/signin")
    assert "crewlog_session" not in [cookie["name"] for cookie in page.context.cookies()]


def test_the_keyboard_reaches_pages_items_filters_and_forms(crew, tab):
    crew.task(), crew.task()
    page = tab(crew.ana)

    def press(keys, leads_to):
        for key in keys.split():
            page.keyboard.press(key)
        page.wait_for_url(leads_to)

    press("g b", "/board")
    press("j j k j Enter", "/tasks/WEB-2")
    press("c", "/tasks/new")
    expect(page.locator("#create-title")).to_be_focused()
    press("c t Tab j Control+Enter", "/tasks/WEB-3")
    press("t g b", "/board")
    expect(page.locator("html")).to_have_attribute("data-theme", "dark")
    press("/ a n a Enter", "/board?holder=ana")
    page.select_option("[name=project]", "WEB")
    expect(page).to_have_url("/board?project=WEB&holder=ana")


def test_a_form_whose_answer_was_lost_writes_once_when_sent_again(crew, tab):
    page = tab(crew.ana, "/tasks/new")
    page.fill("#create-title", "Once")
    page.fill("#create-criteria", "Works")
    page.check("[name=allow_duplicate]")
    page.route("**/*_do=task_create", lambda route: (route.fetch(), route.abort()), times=1)
    page.click("#create button")
    expect(page.locator("#create .refusal")).to_contain_text("safe to try again")
    after_an_update(crew, page)
    page.click("#create button")
    expect(page).to_have_url("/tasks/WEB-1")
    assert "ERR_FAILED" in tab.errors.pop()
