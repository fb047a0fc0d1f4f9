import json
from urllib.parse import quote

from tests.support.crew import REVISION, at, passing
from tests.support.logs import audit, exported, ok


def links(page):
    return [given["href"] for tag, given in page.tags if tag == "a"]


def is_live(page):
    return any("data-position" in given for _, given in page.tags)


def test_history_leads_to_each_past_state_which_is_still_and_read_only(crew, visit):
    crew.ana.task_approve(**at(crew.submitted()), revision=REVISION)
    ana = visit(crew.ana)
    pages = [ana.get(link) for link in links(ana.get("/tasks/WEB-1")) if "/at/" in link]
    states = [page.source.partition('id="task-title"')[2].partition("</header>")[0] for page in pages]
    assert all(state in shown for state, shown in zip(("Done", "In review", "Active", "Ready"), states, strict=True))
    for page in pages:
        assert "WEB-1 as it was at position" in page.text
        assert "/tasks/WEB-1" in links(page)
        assert not is_live(page)
        assert [form.action for form in page.forms.values() if "task_" in form.action] == []
        assert {given["data-time"] for tag, given in page.tags if tag == "time"} == {"local"}


def test_the_board_goes_back_to_a_position_or_a_time_and_returns(crew, tab):
    crew.submitted()
    claim = crew.events("task.claimed")[0]
    page = tab(crew.vic, "/board")
    page.fill("[name=as_of]", str(claim["position"]))
    page.keyboard.press("Enter")
    page.click("#column-active #card-WEB-1")
    page.wait_for_url(f"**/tasks/WEB-1/at/{claim['position']}")
    page.goto(f"/board?as_of={quote(claim['at'])}")
    assert f"at position {claim['position']}." in page.inner_text("#past")
    page.click("text=Back to now")
    page.wait_for_selector("[data-position] #column-review #card-WEB-1")


def test_a_report_is_read_in_pages_and_downloaded_whole(crew, visit):
    held = crew.claimed()
    attempt = held["attempt"]
    for number in range(205):
        held |= crew.bot.task_checkpoint(**at(held), attempt=attempt, checkpoint=f"Step {number}.", next_step="More")
    vic = visit(crew.vic)
    page = vic.get("/tasks/WEB-1/report")
    assert ("Step 0." in page.text, "Step 204." in page.text) == (True, False)
    assert "Step 50." in vic.get(next(link for link in links(page) if "cursor=" in link)).text
    file = vic.get("/tasks/web-1/report.md")
    assert file.headers["content-disposition"] == 'attachment; filename="WEB-1.md"'
    assert (file.source.count("# Chain of custody"), file.source.count("\n### ")) == (1, 207)
    assert visit(crew.person("new")).get("/tasks/WEB-1/report.md").status in (403, 404)
    assert visit().get("/tasks/WEB-1/report.md").headers["location"].startswith("/signin")


def test_an_admin_redacts_an_event_after_reading_what_that_cannot_reach(crew, tab, visit):
    crew.task(title="hunter2")
    position = crew.events("task.created")[0]["position"]
    assert not [id for id in visit(crew.aud).get("/audit").forms if id.startswith("redact")]
    page = tab(crew.ana, "/audit")
    page.click(f"#event-{position} summary")
    page.click(f"#redact-{position}-reveal summary")
    assert "does not reach backups" in page.inner_text(f"#redact-{position}")
    page.fill(f"#redact-{position}-reason", "A password")
    page.click(f"#redact-{position} button")
    page.wait_for_selector(f"#event-{position} :text('Erased')")
    assert "hunter2" not in page.content()
    assert page.locator(f"#redact-{position}").count() == 0
    assert "hunter2" not in visit(crew.ana).get(f"/tasks/WEB-1/at/{position}").source


def test_the_head_on_the_audit_page_checks_an_export(crew, tab, tmp_path):
    shown = tab(crew.aud, "/audit").text_content("#head-json")
    assert json.loads(shown)["public_key"] == crew.aud.audit_head()["public_key"]
    (tmp_path / "head.json").write_text(shown)
    ok(audit("verify", exported(crew, tmp_path / "log"), "--head", tmp_path / "head.json"))


def test_the_agents_page_says_why_an_agent_can_or_cannot(crew, visit):
    assert crew.bot
    ana = visit(crew.ana)
    link = next(link for link in links(ana.get("/agents/tokens")) if link.endswith("agent=bot"))
    assert "bot can call task_claim" in ana.get(link).text
    page = ana.get(link + "&action=task_approve&project=WEB")
    assert "bot cannot call task_approve in WEB" in page.text
    assert "access.person_only" in page.text
    assert link not in links(visit(crew.vic).get("/agents/tokens"))


def test_an_erased_link_to_the_work_is_no_link(crew, visit):
    held = crew.claimed()
    work = {"revision": REVISION, "evidence": passing(), "artifact": "https://example.com/secret"}
    crew.bot.task_submit(**at(held), attempt=held["attempt"], **work)
    crew.ana.text_redact(position=crew.events("task.submitted")[0]["position"], reason="A secret")
    assert [link for link in links(visit(crew.ana).get("/tasks/WEB-1")) if link[0] not in "/#"] == []
