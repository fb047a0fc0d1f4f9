import pytest

from domain.tasks.events import TaskCreated
from domain.tasks.state import Task
from projections.search.query import SAMPLE
from tests.model.batches import assert_views_equal_a_rebuild, in_one_batch
from tests.support.actions import head, stored
from tests.support.crew import Crew, at

TEXTS = [
    "Retrying webhooks",
    "Crash in get_user_name() of api/web/forms.py",
    "Rename parseHTTPHeader, see GitHub",
    "修复登录页面的错误。",
    "ユーザー認証を追加するAPI",
    "Überprüfung «ОШИБКА» in commands.log.writer",
    "Name the user, and get going after WEB-1",
]


def found(client, query, **args):
    return [hit["task"] for hit in client.search(query=query, **args)["results"]]


@pytest.fixture(scope="module")
def shelf(server):
    crew = Crew(server)
    for text in TEXTS:
        crew.task(title=text)
    return crew


@pytest.mark.parametrize(
    ("query", "numbers"),
    [
        ("retry webhook", [1]),
        ("retry zebra", []),
        ("web-1", [1, 7]),
        ("get_user_name", [2, 7]),
        ("getUserName", [2, 7]),
        ("forms.py", [2]),
        ("http header", [3]),
        ("parse_http_header", [3]),
        ("github", [3]),
        ("WebHooks", [1]),
        ("登录", [4]),
        ("错", [4]),
        ("录登", []),
        ("認証 api", [5]),
        ("ﾕｰｻﾞｰ", [5]),
        ("überprüfung ошибка", [6]),
        ("log.writer", [6]),
        ("the", []),
        ("' & !(\\ :* <->", []),
    ],
)
def test_words_keys_identifiers_and_unspaced_scripts_are_found(shelf, query, numbers):
    assert found(shelf.ana, query) == [f"WEB-{number}" for number in numbers]


def test_search_keeps_to_the_callers_projects_and_scopes(crew):
    crew.ana.project_create(key="API", name="Api")
    crew.task(project="API", title="Walrus")
    crew.ana.comment_create(task=crew.task()["task"], text="word " * 100 + "a walrus here")
    Crew(crew.server).task(title="Walrus")

    assert found(crew.ana, "walrus") == found(crew.aud, "walrus") == ["API-1", "WEB-1"]
    assert found(crew.ana, "walrus", kind="task") == found(crew.ana, "walrus", project="API") == ["API-1"]
    [hit] = crew.bot.search(query="walrus")["results"]
    assert (hit["kind"], hit["excerpt"]["kind"], hit["excerpt"]["text"][-11:]) == (
        "comment",
        "human_text",
        "walrus here",
    )
    assert found(crew.bot, "API-1") == found(crew.person("oli"), "walrus") == []
    assert found(crew.agent("dash", crew.mia, capabilities=["tasks:read"]), "walrus") == []


def test_replaced_erased_and_private_text_is_not_in_the_index(crew):
    def private(tx):
        tx.create(Task, "WEB-2", TaskCreated(tx.text("Open"), (tx.text("okapi", private=True),), 2), "WEB")

    task, created = crew.task(title="aardvark", description="hunter2"), head(crew)
    crew.ana.task_edit(**at(task), title="zebra")
    comment = crew.ana.comment_create(task="WEB-1", text="swordfish")["message"]
    crew.server.wait(crew.server.gate.operate(crew.team, private))
    assert [found(crew.ana, word) for word in ("aardvark", "hunter2", "swordfish")] == [[], ["WEB-1"], ["WEB-1"]]

    for position in (created, comment):
        crew.ana.text_redact(position=position, reason="A secret")

    assert found(crew.ana, "zebra") == ["WEB-1"]
    views = str(stored(crew, "views"))
    assert [word for word in ("aardvark", "hunter2", "swordfish", "okapi") if word in views] == []
    assert_views_equal_a_rebuild(crew)


def test_an_old_title_leads_more_matches_than_are_ranked(crew):
    crew.task(title="Cache")
    many = [{"title": f"Task {n}", "criteria": ["Uses the cache"]} for n in range(SAMPLE + 5)]
    in_one_batch(crew, *((crew.ana, "task_create", args) for args in many))

    first = crew.ana.search(query="cache")
    shown = [hit["task"] for hit in first["results"]]
    assert (shown[0], len(shown), first["partial"]) == ("WEB-1", 10, True)
    assert shown + found(crew.ana, "cache", cursor=first["cursor"]) == found(crew.ana, "cache", limit=20)


def test_the_longest_texts_are_indexed(crew):
    distinct = "".join(chr(0x20000 + n * n % 40_009) for n in range(50_000))
    crew.task(description="walrus " + distinct, criteria=["x" * 100_000])
    crew.task(description="walrus " + " ".join(f"a{n:x}_b{n:x}" for n in range(7000)))
    assert sorted(found(crew.ana, "walrus")) == ["WEB-1", "WEB-2"]
