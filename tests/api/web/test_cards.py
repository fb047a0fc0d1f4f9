from pathlib import Path
from typing import get_args

from playwright.sync_api import expect

from api import web
from domain.agents import SCOPES
from projections.inbox import AlertKind
from tests.support.crew import Run

ACT = {"item": "ENG-1", "act": "comment"}


def test_every_kind_of_alert_has_a_row():
    assert set(get_args(AlertKind)) <= {each.stem for each in Path(web.__file__).parent.glob("templates/inbox/*")}


def test_the_inbox_shows_cards_and_an_outcome_that_is_unknown(crew, visit):
    crew.vendor.add(crew.ana, "linear")
    crew.vendor.answer = lambda seen: (502, {}, {})
    cards = [crew.envoy.outside_act(item="ENG-1", act="comment", text=text)["approval"] for text in "ab"]
    crew.ana.approval_allow(approval=cards[0])
    cards.append(crew.bot.ability_request(connector="jira", reason="Tickets")["approval"])
    crew.set(
        asker := crew.agent("asker", crew.ana, capabilities=SCOPES),
        {"integration:linear:read": {"credentials": "asker"}},
    )
    cards.append(asker.outside_lookup(item="ENG-1")["approval"])

    page = visit(crew.ana).get("/")
    assert [card for card in cards if card not in page.text] == []


def test_a_card_appears_live_in_the_inbox_and_allow_runs_it_once(crew, tab):
    crew.vendor.add(crew.ana, "linear")
    page = tab(crew.ana)
    id = crew.envoy.outside_act(**ACT, text="Fixed")["approval"]
    for shown in ("outside_act", "ana, in WEB", "integration:linear:comment=ask", "linear:ENG-1", "Fixed"):
        expect(page.locator(f"#card-{id}")).to_contain_text(shown)
    assert crew.vendor.seen == []

    page.get_by_role("button", name="Allow").dblclick()

    expect(page.locator(f"#outcome-{id}")).to_contain_text("Allowed by ana")
    expect(page.locator(f"#outcome-{id}")).to_contain_text("https://linear.app/c/1")
    assert (len(crew.vendor.writes), page.locator("main button, #outcome").count()) == (1, 0)


def test_a_card_in_a_task_shows_its_text_as_typed_and_deny_runs_nothing(crew, tab):
    crew.vendor.add(crew.ana, "linear")
    task = crew.task()["task"]
    page = tab(crew.ana, f"/tasks/{task}")
    typed = "\n<b>a</b> **b** [c](https://example.com)\n  d"
    id = crew.envoy.outside_act(**ACT, task=task, text=typed + "\u202ee\U000e0041\ufe0f")["approval"]
    shown = page.locator(f"#arguments-{id}")
    assert shown.locator("pre").last.text_content() == typed + "U+202EeU+E0041 U+FE0F"
    assert shown.locator("b, strong, a").count() == 0

    page.click(f"#deny-{id}-reveal summary")
    page.fill(f"#deny-{id}-note", "Too early")
    page.click(f"#deny-{id} button")

    expect(page.locator(f"#outcome-{id}")).to_contain_text("Denied by ana")
    assert (crew.envoy.approval_wait(approval=id)["note"]["text"], crew.vendor.seen) == ("Too early", [])


def test_a_card_in_a_chat_is_decided_there_and_only_by_those_who_may(crew, visit):
    crew.ana.connector_add(connector="tools", url=crew.tool_server.url)
    assert crew.envoy
    crew.mia.chat_post(text="@envoy hello", channel="ops")
    id = Run(crew.envoy).connector_call(tool="tools__send_mail", arguments={"text": "Hi"})["approval"]
    chat, mia = "/chat?project=WEB&channel=ops", visit(crew.mia)
    other = visit(crew.max).get(chat)
    assert ('"text": "Hi"' in other.text, f"allow-{id}" in other.forms) == (True, False)
    form = mia.get(chat).forms[f"allow-{id}"]
    assert crew.tool_server.calls == []

    assert [mia.submit(form).status for _ in range(2)] == [303, 303]

    assert "got Hi" in mia.get(chat).text
    assert crew.tool_server.calls == [("sendMail", {"text": "Hi"})]


def test_allow_is_never_beside_less_than_the_whole_card(crew, visit):
    crew.vendor.add(crew.ana, "linear")
    ana = visit(crew.ana)
    for length, in_the_inbox in ((1000, True), (50_000, False)):
        id = crew.envoy.outside_act(**ACT, text=(text := "x" * length + " the end"))["approval"]
        for path, whole in (("/", in_the_inbox), (f"/approvals/{id}", True)):
            page = ana.get(path)
            assert (text in page.text, f"allow-{id}" in page.forms) == (whole, whole)


def test_a_card_that_was_erased_or_is_no_longer_readable_breaks_no_page(crew, visit):
    ada = crew.person("ada", "admin", "member")
    id = crew.bot.ability_request(connector="jira", reason="Tickets")["approval"]
    crew.ana.team_member(handle="ada", role="member")
    crew.ana.text_redact(position=crew.events("approval.requested")[0]["position"], reason="A secret")
    for page in (visit(person).get("/") for person in (ada, crew.ana)):
        assert (page.status, f"allow-{id}" in page.forms) == (200, False)
