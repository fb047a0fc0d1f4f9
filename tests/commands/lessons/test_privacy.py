"""Private text is planted, and then looked for by every route, as everyone else."""

import itertools
from urllib.parse import urlencode

import psycopg
import pytest

from api.web.pages import all_pages
from commands.catalog import CATALOG
from tests.ops.admin.test_auditors import VIEWS
from tests.support.actions import QUERIES, head, valid
from tests.support.browser import Visitor
from tests.support.crew import Client, Crew, Run, at
from tests.support.feed import Feed
from tests.support.lessons import adopted, drafted, of, published
from tests.support.logs import audit, exported, ok
from tests.support.mcp import McpClient

SECRET = "zebrafish"
# Each shares a word with the task that is claimed, so that it would rank if it could be seen.
WORDS = f"Webhook {SECRET}"


def plant(crew, by):
    """Returns the ids of what is private."""
    every_part = {"lesson": WORDS, "applies_when": WORDS, "limitations": WORDS}
    lessons = [drafted(crew, by, **every_part)]
    for action in ("learning_unshare", "learning_edit", "learning_delete"):
        adopted(crew, lesson := published(crew, by, **every_part))
        lessons.append(by.call(action, **lesson))
    parts = dict.fromkeys(("title", "decisions", "attempts", "outcomes", "next_steps"), WORDS)
    note = by.note_save(**parts, task=crew.open, session_ref="s1")
    by.refused("version.stale", "note_save", **note | {"version": 9}, **parts)
    return {"learning": [each["learning"] for each in lessons], "note": [note["note"]]}


def token(crew, minter, agent):
    return Client(crew.server, minter.token_create(agent=agent, projects=["*"])["token"])


def give(crew, agent, owner):
    crew.ana.agent_update(handle=agent, version=1, owner=owner)


@pytest.fixture(scope="module")
def planted(server):
    """Mia, who is an admin, has secrets, and so did the Lee who left."""
    crew = Crew(server)
    crew.open = crew.task(title="Webhook")["task"]
    crew.ana.team_member(handle=crew.mia.handle, role="admin")
    lee, lent = crew.person("lee", project_role="member"), crew.agent("lent", crew.mia)
    found = [plant(crew, by) for by in (crew.bot, lee, lent)]
    crew.ids = {kind: [id for each in found for id in each[kind]] for kind in found[0]}
    crew.mia.chat_post(to=crew.person("pal", project_role="member").handle, text=WORDS)
    # Only the edited wording was ever published.
    edited = crew.bot.learning_edit(**drafted(crew, crew.bot, WORDS), lesson="Webhook, in the open")
    crew.ids["learning"].append(crew.bot.learning_publish(**of(edited))["learning"])

    crew.ana.team_member(handle="lee", role="remove")
    give(crew, "lent", crew.max.handle)
    inherited = token(crew, crew.mia, crew.rival.handle)  # Max has it, and then the agent becomes Mia's
    give(crew, "rival", "mia")
    crew.mia.task_assign(**at(crew.task()), assignee="bot")
    crew.others = {
        "admin": crew.ana,
        "maintainer": crew.max,
        "viewer": crew.vic,
        "auditor": crew.aud,
        "outsider": crew.person("oli"),
        "same handle": crew.person("lee", project_role="member"),
        "other team": Client(server, crew.ana.team_create(name="Other")["token"]),
        "other's agent": crew.ace,
        "over MCP": McpClient(crew.max),
        "agent given away": token(crew, crew.max, "lent"),
        "minted by an admin": token(crew, crew.ana, "bot"),
        "minted before it was hers": inherited,
        "minted by its last owner": crew.rival,
        "her own agent's run": Run(crew.bot),
    }
    crew.usual = {action: valid(crew, action) for action in QUERIES}
    return crew


def asks(crew):
    """Every query: as the table has it, and aimed at what was planted."""
    aims = crew.ids | {"task": [crew.open, crew.finished], "query": [SECRET, "webhook"], "to": ["mia", "pal"]}
    for action in QUERIES:
        takes = CATALOG[action].schema["properties"]
        most = {name: value for name, value in {"full": True, "limit": 200}.items() if name in takes}
        yield action, crew.usual[action] | most
        for name in aims.keys() & takes.keys():
            yield from ((action, crew.usual[action] | most | {name: value}) for value in aims[name])


def said(client, action, args):
    """Every page of a reply."""
    pages = [client.send(action, **args)[1]]
    while pages[-1].get("cursor"):
        pages.append(client.send(action, **args | {"cursor": pages[-1]["cursor"]})[1])
    return str(pages)


def test_the_search_for_it_works_for_its_author(planted):
    finds = {action for action, args in asks(planted) if SECRET in said(planted.mia, action, args)}
    assert finds == {"lessons", "learnings", "learning_get", "notes", "note_get", "chat_read"}


def test_no_query_or_claim_shows_it_to_anyone_else(planted):
    for who, client in planted.others.items():
        for action, args in asks(planted):
            reply = said(client, action, args)
            assert SECRET not in reply, (who, action, args)
            if args.get("query") == SECRET:  # a match would give the word away
                assert not [id for ids in planted.ids.values() for id in ids if id in reply], (who, action)
        claim = client.send("task_claim", **at(planted.task(title=f"Webhook for {who}")))[1]
        assert SECRET not in str(claim), who
        assert "rule" in claim or len(claim["lessons"]) == 1


def test_the_feed_does_not_even_say_that_it_was_written(planted):
    def heard(client):
        with Feed(client, after=0) as feed:
            return {change["type"] for change in feed.until(last)}

    planted.task()
    last, private = head(planted), {"note.saved", "learning.edited"}
    assert private <= heard(planted.mia)
    for who in ("viewer", "auditor", "same handle", "minted by an admin", "her own agent's run"):
        assert heard(planted.others[who]) & {*private, "learning.published"} == {"learning.published"}, who


def test_no_page_shows_it(planted):
    paths = [page.path for page in all_pages()]
    addresses = [path + "?" + urlencode({"project": "WEB"}) for path in paths if "{" not in path]
    addresses += [
        f"/tasks/{planted.open}",
        f"/tasks/{planted.finished}",
        "/lessons?query=webhook",
        "/search?query=webhook",
        "/chat?to=mia",
    ]
    addresses += [f"/audit?type={type}" for type in ("note.saved", "learning.drafted", "learning.published")]
    addresses += [f"/lessons/{id}" for id in planted.ids["learning"][:4]] + [
        f"/notes/{id}" for id in planted.ids["note"]
    ]
    people = [Visitor(planted.server, planted.others[who]) for who in ("admin", "viewer", "auditor", "same handle")]
    for visitor, address in itertools.product(people, addresses):
        page = visitor.get(address)
        assert (page.status < 500, SECRET in page.text) == (True, False), address
    assert SECRET in Visitor(planted.server, planted.mia).get("/notes").text


def test_neither_the_audit_schema_nor_an_export_holds_it_and_the_export_verifies(planted, tmp_path):
    with psycopg.connect(planted.server.database) as conn:  # as the owner, who sees the most through these views
        rows = [
            conn.execute(f"SELECT v::text FROM audit.{view} v WHERE team = %s", [planted.team]).fetchall()
            for (view,) in conn.execute(VIEWS).fetchall()
        ]
    export = exported(planted, tmp_path / "log.jsonl")
    for everything in (str(rows), export.read_text()):
        assert (SECRET in everything, "in the open" in everything) == (False, True)
    ok(audit("verify", export))


@pytest.mark.parametrize("action", ["note_save", "learning_draft", "learning_edit"])
def test_it_cannot_be_put_on_a_card_for_others_to_read(crew, action):
    agent = {"handle": crew.bot.handle, "version": 1}
    for level in ("ask", "asked"):
        crew.ana.refused("input.invalid", "agent_update", **agent, abilities={f"crewlog:{action}": level})
    crew.set(crew.bot, {f"crewlog:{action}": "never", "crewlog:learning_publish": "ask"})
