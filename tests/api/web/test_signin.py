"""Getting in and out, and what keeps other sites from acting as a person."""

import pytest

from api.changes import COOKIE
from tests.support.feed import Feed

TASK = {"title": "Forged", "criteria:lines": "Works"}


def sign_in(visitor, path="/signin", headers=None, **fields):
    return visitor.submit(visitor.get(path).forms[None], headers, **fields)


def test_a_link_works_once_and_opening_it_does_not_spend_it(crew, visit):
    link = "/signin?code=" + crew.mia.signin_link()["secret"]
    scanner, mia = visit(), visit()
    scanner.get(link)
    assert scanner.get("/").status == 303
    assert sign_in(mia, link).headers["location"] == "/"
    assert "Member in Acme" in mia.get("/account").text
    assert sign_in(scanner, link).status == 401


def test_a_link_expires(crew, visit):
    link = "/signin?code=" + crew.mia.signin_link()["secret"]
    crew.clock.advance(minutes=61)
    assert sign_in(visit(), link).status == 401


@pytest.mark.parametrize("pasted", ["{}", " {}\r\n", "https://crew.example.com/signin?code={}"])
def test_a_pasted_token_signs_in_and_returns_to_the_page_that_was_asked_for(crew, visit, pasted):
    ana = visit()
    reply = sign_in(ana, ana.get("/board?project=WEB").headers["location"], secret=pasted.format(crew.ana.token))
    assert reply.headers["location"] == "/board?project=WEB"
    assert ana.get("/board?project=WEB").status == 200


def test_a_wrong_secret_or_an_agents_token_is_refused_and_not_echoed(crew, visit):
    for secret in (crew.bot.token, crew.ana.token[:-1], " ", "é\0x", "x" * 100_000):
        visitor = visit()
        reply = sign_in(visitor, secret=secret)
        assert 400 <= reply.status < 500
        assert 'role="alert"' in reply.source
        assert COOKIE not in visitor.cookies
        assert not secret.strip() or secret not in reply.source


@pytest.mark.parametrize("scheme", ["http", "https"])
def test_the_cookie_is_hidden_from_scripts_and_other_sites_and_secure_over_https(crew, visit, scheme):
    origin = {"Origin": f"{scheme}://127.0.0.1:{crew.server.port}"}
    cookie = sign_in(visit(), headers=origin, secret=crew.ana.token).headers["set-cookie"]
    flags = set(cookie.lower().split("; "))
    assert flags >= {"httponly", "samesite=lax"}
    assert ("secure" in flags) == (scheme == "https")
    assert crew.ana.token not in cookie


def test_a_session_is_no_use_to_the_api(crew, visit):
    ana = visit(crew.ana)
    assert ana.request("POST", "/api/commands/signin_link", "{}").status == 401
    bearer = {"Authorization": f"Bearer {ana.cookies[COOKIE]}"}
    assert ana.request("GET", "/api/queries/whoami", headers=bearer).status in (401, 403)


def test_no_redirect_leaves_the_site(crew, visit):
    ana = visit(crew.ana)
    for target in ("//evil.test", "/\\evil.test", "https://evil.test", "/\t/evil.test", "/\r\nX: y", "javascript:1"):
        assert sign_in(visit(), secret=crew.ana.token, next=target).headers["location"] == "/"
        form = ana.get("/tasks/new").forms["create"]
        assert ana.submit(form, **TASK, allow_duplicate="true", _next=target).headers["location"] == "/tasks/new"


def test_a_form_from_elsewhere_changes_nothing(crew, visit):
    ana = visit(crew.ana)
    form, theirs = (each.get("/tasks/new").forms["create"] for each in (ana, visit(crew.mia)))
    before = crew.events()
    replies = [
        ana.submit(form, **TASK, _csrf=""),
        ana.submit(form, **TASK, _csrf="é"),
        ana.submit(theirs, **TASK),
        ana.submit(form, {"Origin": "http://evil.test"}, **TASK),
        ana.submit(form, {"Origin": "null"}, **TASK),
        ana.submit(form, {"Sec-Fetch-Site": "same-site"}, **TASK),
        visit().submit(form, **TASK),
        sign_in(visit(), secret=crew.ana.token, _csrf=""),
        sign_in(visit(), headers={"Origin": "http://evil.test"}, secret=crew.ana.token),
    ]
    assert {reply.status for reply in replies} == {403}
    ana.get(form.action + "&project=WEB&title=Forged&criteria=Works")
    assert crew.events() == before


def test_signing_out_ends_the_session_on_the_server(crew, visit):
    aud = visit(crew.aud)
    session = aud.cookies[COOKIE]
    assert aud.submit(aud.get("/account").forms["signout"]).headers["location"] == "/signin"
    assert not aud.cookies[COOKIE]
    aud.cookies[COOKIE] = session
    assert aud.get("/").headers["location"] == "/signin"


@pytest.mark.parametrize("how", ["revoked", "removed"])
def test_losing_access_ends_the_session_and_its_stream(crew, visit, how):
    mia = visit(crew.mia)
    with Feed(mia.client, Cookie=f"{COOKIE}={mia.cookies[COOKIE]}") as feed:
        assert feed.response.status == 200
        if how == "revoked":
            crew.ana.token_revoke(token_id=crew.mia.whoami()["token_id"])
        else:
            crew.ana.team_member(handle="mia", role="remove")
        assert list(feed)[-1]["rule"].startswith("token.")
    assert mia.get("/").headers["location"] == "/signin"
