import pytest

from tests.projections.pages import LONGEST_TITLE, many, walk
from tests.support.crew import REVISION, at


def keys(rows):
    return [row["task"] for row in rows]


def test_the_board_and_inbox_sort_work_by_what_it_needs(crew):
    crew.claimed()
    crew.submitted()
    crew.clock.advance(minutes=30)
    crew.rival.task_state(**crew.claimed(crew.rival), state="blocked", next_step="Need a key")
    crew.claimed(crew.rival)
    crew.ana.task_approve(**at(crew.submitted()), revision=REVISION)
    crew.task(dependencies=["WEB-5"])
    crew.task(dependencies=["WEB-5", "WEB-1"])

    def numbers(client, **filters):
        return [int(key[4:]) for key in keys(client.board(**filters)["tasks"])]

    assert numbers(crew.rival) == [1, 2, 3, 4, 6, 7, 5]
    assert numbers(crew.rival, claimable=True) == [1, 6]
    assert numbers(crew.bot, claimable=True) == [1, 2, 6]
    assert numbers(crew.rival, claimable=False) == [2, 3, 4, 7, 5]
    assert numbers(crew.rival, state="READY") == [6, 7]
    assert numbers(crew.rival, holder="Bot") == [1, 2]
    assert numbers(crew.rival, holder="rival", state="active", claimable=False) == [4]
    assert {item["task"]: (item["kind"], item["stale"]) for item in crew.vic.inbox()["items"]} == {
        "WEB-1": ("stale", True),
        "WEB-2": ("review", True),
        "WEB-3": ("blocked", False),
    }


def test_the_board_and_inbox_cover_only_the_callers_projects(crew):
    crew.ana.project_create(key="API", name="API")
    crew.submitted(crew.ana, project="API")
    crew.submitted(crew.ana)
    for client, visible in [(crew.bot, ["WEB-1"]), (crew.aud, ["API-1", "WEB-1"]), (crew.person("zoe"), [])]:
        board, inbox = client.board(), client.inbox()
        assert keys(board["tasks"]) == keys(inbox["items"]) == visible
        assert board["counts"]["review"] == inbox["count"] == len(visible)
    assert keys(crew.aud.board(project="api")["tasks"]) == keys(crew.aud.inbox(project="api")["items"]) == ["API-1"]
    crew.bot.refused("access.project", "inbox", project="API")


@pytest.mark.parametrize("paging", [{}, {"limit": 7}])
def test_walking_the_board_or_inbox_gives_each_task_once_in_small_pages(crew, paging):
    crew.ana.project_create(key="API", name="API")
    same = {"title": LONGEST_TITLE, "criteria": ["Works"], "allow_duplicate": True}
    tasks = many(
        crew, "task_create", [{**same, "project": ("API", "WEB")[n % 2], "priority": n % 5} for n in range(60)]
    )
    many(crew, "task_state", [{**at(task), "state": "cancelled"} for task in tasks[:10]])
    claims = many(crew, "task_claim", map(at, tasks[10:40]))
    block = {"state": "blocked", "next_step": "\x01" * 9000}
    many(crew, "task_state", [{**at(claim), "attempt": claim["attempt"], **block} for claim in claims[:10]])
    crew.clock.advance(minutes=30)

    cards = walk(crew.ana, "board", "tasks", **paging)
    assert sorted(keys(cards)) == sorted(keys(tasks))
    assert [card["priority"] for card in cards[:50]] == sorted(n % 5 for n in range(10, 60))
    assert sorted(keys(walk(crew.ana, "inbox", "items", **paging))) == sorted(keys(claims))
