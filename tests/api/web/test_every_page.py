"""Rules for every page in `all_pages()`. One with a parameter in its path needs addresses in `variants`."""

from pathlib import Path
from urllib.parse import urlencode

import pytest

from api.web.pages import all_pages
from commands.catalog import CATALOG
from projections.audit_search import FILTERS
from tests.api.web.team import populate
from tests.support import npm
from tests.support.crew import Client, Crew
from tests.support.lessons import adopted, drafted, published

MARKUP = """"'></textarea></title><xss onx=1 data-xss>{{7*7}} ![i](https://evil.test/i) [a](javascript:x)"""
PARAMETERS = """project state holder claimable cursor task actor type rule since until token_id
    days channel to next code as_of query kind label milestone archived parent"""
ODD = [MARKUP, "\0", b"\xff", "-1", "9" * 30, "9999-12-31T23:59", "x" * 5000]

every_page = pytest.mark.parametrize("path", [page.path for page in all_pages()])


def variants(team):
    tasks, then = team.tasks, team.ana.task_history(task=team.tasks["review"])["steps"][0]["position"]
    return {
        "/board": ["/board", "/board?state=done&project=WEB", f"/board?as_of={then}"],
        "/agents/tokens": ["/agents/tokens", "/agents/tokens?agent=bot&action=task_approve"],
        "/tasks/{task:str}/at/{position:str}": [f"/tasks/{tasks['review']}/at/{then}"],
        "/tasks/{task:str}/report": [f"/tasks/{tasks['review']}/report"],
        "/tasks/{task:str}": [f"/tasks/{task}" for name, task in tasks.items() if name not in ("stale", "waiting")],
        "/abilities/{agent:str}": ["/abilities/atlas"],
        "/approvals/{approval:str}": [f"/approvals/{card}" for card in team.cards],
        "/search": ["/search", "/search?query=xss"],
        "/lessons": ["/lessons", "/lessons?query=cache"],
        "/lessons/{learning:str}": [f"/lessons/{id}" for id in team.lessons],
        "/notes/{note:str}": [f"/notes/{team.note}"],
        "/tokens/{handle:str}": ["/tokens/ana"],
    }


def addresses(team, path):
    found = variants(team).get(path, [path])
    assert "{" not in found[0], f"add addresses for {path} to `variants`"
    return found


def every_address(team):
    return [address for page in all_pages() for address in addresses(team, page.path)]


def with_markup(action, args):
    fields = CATALOG[action].schema["properties"]
    texts = [name for name in args if fields[name].get("items", fields[name]).get("x-text")]
    marked = {name: [each + MARKUP for each in args[name]] for name in texts if isinstance(args[name], list)}
    return args | {name: marked.get(name) or args[name] + MARKUP for name in texts}


def marked_team(server):
    """A busy team, with markup in every text."""
    crew, send = Crew(server), Client.send
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Client, "send", lambda me, action, /, **args: send(me, action, **with_markup(action, args)))
        crew.tasks = populate(crew, days=1).tasks
        crew.tasks["mine"] = crew.claimed(crew.ana)["task"]
        task = crew.tasks["review"]
        crew.bot.comment_create(task=task, text="@ana " + "long" * 40)
        crew.bot.ask_human(task=task, question="Which?", choices=["This", "That"])
        crew.bot.chat_post(project="WEB", text="@ana hello")
        crew.bot.session_report(session="one", state="working", title="Busy", task=task)
        crew.vendor.add(crew.ana, "linear")
        crew.ana.connector_add(connector="tools", url=crew.tool_server.url)
        act = {"item": "ENG-1", "act": "comment", "task": task, "project": "WEB"}
        crew.cards = [crew.envoy.outside_act(**act, text=text)["approval"] for text in ("Fixed", "Again")]
        crew.ana.approval_deny(approval=crew.cards[1], note="No")
        crew.bot.ability_request(connector="jira", reason="Tickets", project="WEB")
        crew.ana.label_save(project="WEB", name="it's & so", description="A label")
        crew.ana.milestone_save(project="WEB", name="v1", description="A milestone", due="2020-01-01")
        mine = crew.tasks["mine"]
        planned = crew.claimed(crew.ana, parent=mine, labels=["it's & so"], milestone="v1", due="2020-01-01")
        crew.ana.task_plan(**planned, plan="A plan", checklist=[{"text": MARKUP}, {"text": "b", "parent": "1"}])
        crew.tasks["planned"] = planned["task"]
        crew.finished = crew.tasks["done"]
        adopted(crew, shared := published(crew, crew.bot))
        crew.lessons = [drafted(crew, crew.ana)["learning"], shared["learning"]]
        crew.note = crew.ana.note_save(title="Why", decisions="So", task=task, session_ref="one")["note"]
    return crew


@pytest.fixture(scope="module")
def team(server):
    return marked_team(server)


@pytest.fixture(scope="module")
def everyone(team):
    limited = Client(team.server, team.ana.token_create(projects=["WEB"])["token"], "ana, for one project")
    return [team.ana, team.max, team.mia, team.vic, team.aud, team.person("root", "admin"), team.person("new"), limited]


def assert_inert(page, where):
    assert page.status < 500, where
    for tag, given in page.tags:
        assert not {tag, *given} & {"xss", "onx", "data-xss", "style"}, where
        assert given.get("src", "/static/").startswith("/static/"), where
        assert not given.get("href", "").startswith("javascript:"), where


@every_page
def test_a_page_needs_a_session_and_sends_strict_headers(team, visit, path):
    address = addresses(team, path)[0]
    assert visit().get(address).headers["location"].startswith("/signin")
    headers = visit(team.ana).get(address).headers
    assert "default-src 'none'" in headers["content-security-policy"]
    assert "unsafe" not in headers["content-security-policy"]
    assert (headers["cache-control"], headers["x-frame-options"]) == ("no-store", "DENY")


@every_page
def test_stored_markup_stays_text_and_ids_are_unique(team, visit, path):
    ana = visit(team.ana)
    for address in addresses(team, path):
        page = ana.get(address)
        assert page.status == 200
        assert_inert(page, address)
        ids = [given["id"] for _, given in page.tags if "id" in given]
        assert [each for each in ids if ids.count(each) > 1] == []
        # The newest events need not hold any text.
        shows_it = path.startswith(("/board", "/tasks/{", "/people", "/audit")) and address != "/audit"
        assert "<xss" in page.text or not shows_it


def test_no_role_is_offered_a_link_that_is_refused(team, everyone, visit):
    """Each person follows a link of every shape that they are shown."""
    visitors, refusals = [visit(person) for person in everyone], team.events("call.refused")
    for person, visitor in zip(everyone, visitors, strict=True):
        queue, shapes = ["/"], set()
        for address in queue:
            page = visitor.get(address)
            assert page.status == 200, (person.handle, address)
            for link in (given["href"].partition("#")[0] for tag, given in page.tags if tag == "a"):
                where, _, query = link.partition("?")
                shape = where.rstrip("0123456789"), query.partition("=")[0]
                if link.startswith("/") and shape not in shapes:
                    shapes.add(shape)
                    queue.append(link)
    assert team.events("call.refused") == refusals


def test_any_role_may_type_any_address(team, everyone, visit):
    for person in everyone[3:]:
        visitor = visit(person)
        for page in all_pages():
            assert visitor.get(addresses(team, page.path)[0]).status in (200, 403, 404), (person.handle, page.path)


@every_page
def test_an_odd_address_is_answered_and_stays_text(team, visit, path):
    ana, address, names = visit(team.ana), addresses(team, path)[0], PARAMETERS.split()
    tried = [{name: value} for value in ODD for name in read_by(path, names)]
    for query in [*tried, dict.fromkeys(names, MARKUP), {"_do": MARKUP, "self": "x", MARKUP: "x"}]:
        assert_inert(ana.get(f"{address}?{urlencode(query)}"), query)
    for tail in ("%00", "%ff", "%3Cxss%3E", "-" + "9" * 30):
        assert_inert(ana.get(address + tail), tail)


def read_by(path, names):
    """The parameters that the page's function names."""
    load = next(page.load for page in all_pages() if page.path == path)
    named = {*load.__code__.co_consts, *(FILTERS if path == "/audit" else ())}
    return [name for name in names if name in named]


def test_markup_or_nonsense_in_any_form_is_answered_and_stays_text(server, visit):
    team, seen = marked_team(server), set()
    ana = visit(team.ana)
    for address in every_address(team):
        for form in ana.get(address).forms.values():
            action = form.action.partition("_do=")[2]
            if not action or (action, *form.typed) in seen:
                continue
            seen.add((action, *form.typed))
            every = {name: MARKUP for name, _ in form.fields if name not in ("_csrf", "_form", "idempotency_key")}
            tries = [every, dict.fromkeys(every, (b"\xff", "\0"))] if action != "browser_signout" else []
            for fields in tries + [dict.fromkeys(form.typed, MARKUP)] * bool(form.typed):
                assert_inert(ana.submit(form, **fields), (address, action))
    assert len(seen) > 15


def test_an_oversized_or_malformed_form_is_refused(crew, visit):
    ana = visit(crew.ana)
    form = ana.get("/tasks/new").forms["create"]
    start = urlencode([tuple(each) for each in form.fields if each[0] == "_csrf"]) + "&"
    bodies = ["title=" + "x" * 3_000_000, "a=1&" * 5000, "%=%ff&=&:=:", "criteria.0.x:as=&title:list=", "{}"]
    for action in ("task_create", "board", "nothing", "%ff", ""):
        for body in bodies:
            assert 400 <= ana.request("POST", f"/tasks/new?_do={action}", start + body).status < 500, (action, body[:9])
    assert crew.events("task.created") == []


@pytest.fixture(scope="module")
def axe():
    modules = npm.installed(Path(__file__).parent / "axe", "to check the pages' accessibility")
    return modules / "axe-core" / "axe.min.js"


SERIOUS = """async (options) => (await axe.run({resultTypes: ["violations"], ...options})).violations
    .filter(({impact}) => impact === "serious" || impact === "critical")
    .flatMap(({id, nodes}) => nodes.slice(0, 3).map((node) => `${id}: ${node.target}: ${node.failureSummary}`))"""


def faults(page):
    """Every rule wide and light, then what colour and width change, narrow and dark, then the floating forms."""
    page.evaluate("for (const each of document.querySelectorAll('.reveal:not(.floating)')) each.open = true")
    page.emulate_media(color_scheme="light", reduced_motion="reduce")
    page.set_viewport_size({"width": 1280, "height": 800})
    found = page.evaluate(SERIOUS, {})
    page.emulate_media(color_scheme="dark")
    page.set_viewport_size({"width": 375, "height": 760})
    rules = ["color-contrast", "link-in-text-block", "scrollable-region-focusable", "link-name", "button-name"]
    found += page.evaluate(SERIOUS, {"runOnly": rules})
    found += ["it overflows"] * page.evaluate("document.documentElement.scrollWidth > 375")
    if page.evaluate("[...document.querySelectorAll('.floating')].map((each) => (each.open = true)).length"):
        found += page.evaluate(SERIOUS, {"runOnly": ["label", "select-name", "button-name"]})
    return found


def test_every_page_is_accessible_in_both_themes_and_fits_a_phone(team, tab, axe):
    page, found = tab(team.ana, "/signin"), []
    page.add_init_script(path=axe)
    for address in [*every_address(team), "/signin", "/nowhere"]:
        page.goto(address)
        found += [f"{address}: {fault}" for fault in faults(page)]
    assert not found, "\n".join(found)
