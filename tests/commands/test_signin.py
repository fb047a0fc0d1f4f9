from datetime import timedelta

import pytest

from domain.refusals import Refusal
from tests.support.crew import Client


def in_browser(crew, secret, action="whoami", /, **args):
    return crew.server.wait(crew.server.gate.call(action, args, secret, "web"))


def sign_in(crew, secret):
    return in_browser(crew, None, "browser_signin", secret=secret).secret


def rule_of(call, *args, **named):
    with pytest.raises(Refusal) as caught:
        call(*args, **named)
    return caught.value.rule


def test_a_link_signs_in_once(crew):
    link = crew.mia.signin_link()["secret"]

    assert in_browser(crew, sign_in(crew, link)).handle == "mia"
    assert rule_of(sign_in, crew, link) == "token.revoked"


def test_a_link_lasts_an_hour_and_a_session_thirty_days(crew):
    link, session = crew.mia.signin_link()["secret"], sign_in(crew, crew.mia.token)
    crew.clock.advance(hours=1)
    assert rule_of(sign_in, crew, link) == "token.expired"
    assert in_browser(crew, session).handle == "mia"
    crew.clock.advance(days=30)
    assert rule_of(in_browser, crew, session) == "token.expired"


def test_an_invitation_signs_in_and_is_then_spent(crew):
    invite = crew.ana.team_member(handle="new", role="auditor")["invite"]

    assert in_browser(crew, sign_in(crew, invite)).handle == "new"
    Client(crew.server, None).refused("token.revoked", "invite_accept", invite=invite)
    assert crew.ana.team_member(handle="new", role="member")["invite"] is None


def test_neither_a_link_nor_a_session_is_an_api_token(crew):
    link, session = crew.mia.signin_link()["secret"], sign_in(crew, crew.mia.token)

    for secret in (link, session):
        Client(crew.server, secret).refused("token.unknown", "whoami")
        Client(crew.server, None).refused("token.unknown", "invite_accept", invite=secret)
    assert rule_of(sign_in, crew, session) == "token.unknown"


def test_only_a_persons_whole_token_signs_in(crew):
    narrowed = crew.mia.token_create(scopes=["tasks:read"])["token"]

    assert [rule_of(sign_in, crew, token) for token in (crew.bot.token, narrowed)] == ["access.person_only"] * 2


def test_a_session_reaches_no_further_than_its_token(crew):
    crew.ana.project_create(key="HR", name="Private")
    tomorrow = crew.clock.now() + timedelta(days=1)
    limited = Client(crew.server, crew.ana.token_create(projects=["WEB"], expires_at=tomorrow.isoformat())["token"])

    me = in_browser(crew, sign_in(crew, limited.signin_link()["secret"]))

    assert (me.projects, me.expires_at) == (["WEB"], tomorrow)


def test_revoking_a_token_ends_every_session_and_link_that_came_from_it(crew):
    unrelated = sign_in(crew, crew.mia.token_create()["token"])
    laptop = sign_in(crew, crew.mia.token)
    phone = sign_in(crew, in_browser(crew, laptop, "signin_link").secret)
    unused = crew.mia.signin_link()["secret"]

    crew.ana.token_revoke(token_id=crew.mia.whoami()["token_id"])

    assert [rule_of(in_browser, crew, session) for session in (laptop, phone)] == ["token.revoked"] * 2
    assert rule_of(sign_in, crew, unused) == "token.revoked"
    assert in_browser(crew, unrelated).handle == "mia"


def test_signing_out_ends_that_session_alone(crew):
    session = sign_in(crew, crew.aud.token)

    in_browser(crew, session, "browser_signout")

    assert rule_of(in_browser, crew, session) == "token.revoked"
    crew.aud.refused("input.invalid", "browser_signout")


def test_a_rehearsal_gives_the_refusal_and_writes_nothing(crew):
    task = {"task": crew.submitted()["task"], "version": 3}
    session, before = sign_in(crew, crew.max.token), crew.events()
    commands = {revision: ("task_approve", {**task, "revision": revision}) for revision in ("a1b2c3d", "other")}

    told = crew.server.wait(crew.server.gate.rehearse(session, "web", commands))

    assert (told["a1b2c3d"], told["other"].rule) == (None, "review.revision")
    assert crew.events() == before


def test_a_token_is_no_browser_session(crew):
    assert [rule_of(in_browser, crew, client.token) for client in (crew.ana, crew.bot)] == ["token.unknown"] * 2
