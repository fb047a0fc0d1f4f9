from pathlib import Path
from typing import get_args

from api import web
from domain.agents import SCOPES
from projections.inbox import AlertKind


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
