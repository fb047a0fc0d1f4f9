"""Forms as a browser without the script posts them."""

import re

from tests.api.web.team import resubmit
from tests.support.crew import Client, at

TASK = {"title": "Ship it", "criteria:lines": "Works\r\n\r\n Is fast "}


def secret_in(page):
    return re.search(r'<pre id="secret-\w+">([^<]+)', page.source)[1]


def test_a_task_is_created_once_however_often_its_form_is_sent(crew, visit):
    mia = visit(crew.mia)
    form = mia.get("/tasks/new").forms["create"]
    assert [mia.submit(form, **TASK).headers["location"] for _ in range(2)] == ["/tasks/WEB-1"] * 2
    assert [each["text"] for each in crew.ana.task_get(task="WEB-1")["criteria"]] == ["Works", "Is fast"]


def test_a_refused_form_keeps_what_was_typed_and_can_be_sent_again(crew, visit):
    crew.mia.task_create(title="Ship it", criteria=["Works"])
    mia = visit(crew.mia)
    page = mia.submit(mia.get("/tasks/new").forms["create"], **TASK, description="A long story")
    assert page.status == 409
    assert "A long story" in page.text
    again = mia.submit(page.forms["create"], **TASK, allow_duplicate="true", dependencies="web-1, WEB-1")
    assert again.headers["location"] == "/tasks/WEB-2"


def test_an_agents_token_is_shown_once_works_and_can_be_revoked(crew, visit):
    mia = visit(crew.mia)
    assert mia.submit(mia.get("/agents/tokens").forms["new-agent"], handle="scout").status == 303
    form = mia.get("/agents/tokens").forms["mint-scout"]
    scout = Client(crew.server, secret_in(mia.submit(form, **{"projects:list": "WEB"})))
    me = scout.whoami()
    assert me["handle"] == "scout"
    assert scout.token not in mia.submit(form, **{"projects:list": "WEB"}).source + mia.get("/agents/tokens").source
    mia.submit(mia.get("/agents/tokens").forms["revoke-" + me["token_id"]])
    assert scout.send("whoami")[0] == 401


def test_an_owner_sets_budgets_and_opens_a_personal_agent(crew, visit):
    form, mia, ana = "edit-" + crew.bot.handle, visit(crew.mia), visit(crew.ana)
    assert "open" not in dict(ana.get("/agents/tokens").forms[form].fields)
    mia.submit(mia.get("/agents/tokens").forms[form], open="true", runs_per_day="7", minutes_per_run="90")
    assert ana.submit(ana.get("/agents/tokens").forms[form]).status == 303
    text = mia.get("/agents/tokens").text
    assert "open to others · 7 runs a day, up to 1h 30m each" in text
    assert "Offline" in text
    assert "A worker’s capabilities" in text


def test_an_agent_with_many_tokens_links_to_the_rest(crew, visit):
    for _ in range(10):
        crew.mia.token_create(agent=crew.bot.handle, projects=["WEB"])
    mia = visit(crew.mia)
    assert 'href="/tokens/bot"' in mia.get("/agents/tokens").source
    assert len(mia.get("/tokens/bot").forms) == 11


def test_a_personal_token_expires_on_the_chosen_day_and_a_browser_is_listed_as_one(crew, visit):
    mia = visit(crew.mia)
    page = mia.submit(mia.get("/account").forms["mint"], expires_at="2099-01-31")
    assert Client(crew.server, secret_in(page)).whoami()["handle"] == "mia"
    assert "2099-01-31" in page.text
    assert page.text.count("Browser session") == 1


def test_an_admin_invites_a_person_into_a_new_project(crew, visit):
    ana, noor = visit(crew.ana), visit()
    link = secret_in(ana.submit(ana.get("/people").forms["invite"], handle="noor"))
    ana.submit(ana.get("/projects").forms["new-project"], key="API", name="Public API")
    ana.submit(ana.get("/projects").forms["member-API"], handle="noor", role="viewer")
    noor.submit(noor.get(link.removeprefix(crew.server.url)).forms[None])
    assert noor.get("/board?project=API").status == 200
    assert "You cannot create tasks yet" in noor.get("/tasks/new").text
    ana.submit(ana.get("/people").forms["remove-noor"])
    assert noor.get("/").status == 303


def test_a_forbidden_button_says_why(crew, visit):
    good, held = crew.submitted(), crew.claimed()
    evidence = [{"criterion": 0, "check": "pytest", "status": "fail", "revision": "a1b2c3d"}]
    crew.bot.task_submit(**held, revision="a1b2c3d", evidence=evidence)
    for person, task, why in ((crew.vic, good, "maintainer"), (crew.ana, held, "passing evidence")):
        page = visit(person).get("/tasks/" + task["task"])
        assert "approve" not in page.forms
        assert why in re.search(r'id="approve-why">(.*)', page.source)[1]


def test_a_late_approval_is_refused_and_not_offered_again_on_unread_work(crew, visit):
    sent, ana = crew.submitted(), visit(crew.ana)
    form = ana.get("/tasks/WEB-1").forms["approve"]
    resubmit(crew, sent)
    page = ana.submit(form)
    assert (page.status, "approve" in page.forms) == (409, False)
    assert crew.ana.task_get(task="WEB-1")["state"] == "review"


def test_a_note_whose_form_has_gone_is_handed_back(crew, visit):
    sent, ana = crew.submitted(), visit(crew.ana)
    form = ana.get("/tasks/WEB-1").forms["request-changes"]
    crew.max.task_request_changes(**at(sent), note="First")
    assert "My careful note" in ana.submit(form, note="My careful note").text


def test_a_long_column_is_paged_and_keeps_its_filters(crew, visit):
    made = [crew.task()["task"] for _ in range(62)]
    ana, seen, path = visit(crew.ana), [], "/board?project=WEB&state=ready"
    while path:
        assert "project=WEB" in path
        page = ana.get(path)
        seen.append(re.findall(r'id="card-([^"]+)', page.source))
        path = next((given["href"] for _, given in page.tags if given.get("rel") == "next"), None)
    assert seen == [made[:60], made[60:]]
