"""What the pages of conversation show, and to whom."""

import re
from importlib.resources import files
from typing import get_args

import pytest

from domain.wakes import DEEPEST
from projections.inbox import Kind
from tests.support.crew import Run, at

MARKUP = '"><img id=planted src=x></textarea><script>alert(1)</script>'
PAGES = [
    "/",
    "/board",
    "/tasks/WEB-1",
    "/chat",
    "/chat?channel=agent-questions",
    "/chat?to=bot",
    "/chat/new",
    "/agents",
]


def links(page, test=lambda attributes: True):
    return [given["href"] for tag, given in page.tags if tag == "a" and test(given)]


def everywhere(crew, text):
    """A running task of Ace's, with this text wherever text can go."""
    run = crew.assigned()
    run.task_status(task="WEB-1", attempt=run.take()["attempt"], status=f"status {text}")
    run.comment_create(task="WEB-1", text=f"comment @ana {text}")
    for _ in range(2):
        run.ask_human(task="WEB-1", question=f"question {text}", choices=[f"choice {text}"])
    crew.ana.question_answer(question="WEB-1-Q1", answer=f"answer {text}")
    crew.mia.chat_post(text=f"chat @ana @bot {text}")
    crew.bot.chat_post(text=f"direct {text}", to="ana")
    crew.bot.session_report(session="one", state="needs_you", title=f"title {text}", task="WEB-1")


def test_markup_stays_text_wherever_it_is_said(crew, visit):
    _ = crew.bot
    everywhere(crew, MARKUP)
    shown = {
        "/": ["comment @ana", "question", "choice", "chat @ana @bot", "direct"],
        "/board": ["status"],
        "/tasks/WEB-1": ["status", "comment @ana", "question", "choice", "answer"],
        "/chat": ["chat @ana @bot"],
        "/chat?channel=agent-questions": ["question", "choice", "answer"],
        "/chat?to=bot": ["direct"],
        "/agents": ["title"],
    }
    ana = visit(crew.ana)
    for path, labels in shown.items():
        page = ana.get(path)
        assert [label for label in labels if f"{label} {MARKUP}" not in page.text] == [], path
        planted = [tag for tag, given in page.tags if given.get("id") == "planted" or (tag, given) == ("script", {})]
        assert planted == [], path


def test_no_role_is_refused_anything_by_looking(crew, visit):
    _ = crew.bot
    everywhere(crew, "hello")
    visitors = {who.handle: visit(who) for who in (crew.ana, crew.max, crew.mia, crew.vic, crew.aud)}
    outsider, offered = visit(crew.person("out")), {}
    for handle, visitor in visitors.items():
        pages = [visitor.get(path) for path in PAGES]
        assert {page.status for page in pages} == {200}, handle
        offered[handle] = {re.split("[-/]", id)[0] for page in pages for id in page.forms}
    assert {outsider.get(path).status for path in PAGES if "tasks" not in path} == {200}
    assert crew.events("call.refused") == []

    writes = {"comment", "answer", "choice", "post", "stop", "dismiss"}
    assert writes <= offered["max"]
    assert writes & (offered["vic"] | offered["aud"]) == set()
    assert "stop" not in "".join(visitors["mia"].get("/tasks/WEB-1").forms)


def test_a_direct_conversation_is_out_of_everyone_elses_reach(crew, visit):
    crew.mia.chat_post(to=crew.max.handle, text="Between us")
    crew.mia.chat_post(to=crew.bot.handle, text="Between us")
    assert "Between us" in visit(crew.max).get("/chat?to=mia").text
    tried = ["to=mia", "to=max", "to=bot", "to=max%2Bmia", "channel=%40max%2Bmia", "to=mia&cursor=99999"]
    for other in map(visit, (crew.ana, crew.aud, crew.vic)):
        for path in ("/", "/agents", "/audit", *(f"/chat?{query}" for query in tried)):
            assert "Between us" not in other.get(path).text, path
        assert [link for path in ("/chat", "/agents") for link in links(other.get(path)) if "to=" in link] == []


@pytest.mark.parametrize("place", ["task", "chat"])
def test_older_pages_hold_every_message_once_and_whole(crew, visit, place):
    task, padding = crew.task()["task"], "x" * 2100
    for number in range(45):
        if place == "chat":
            crew.ana.chat_post(text=f"{padding} said-{number}")
        elif number % 10:
            crew.ana.comment_create(task=task, text=f"{padding} said-{number}")
        else:
            question = crew.ace.ask_human(task=task, question=f"{padding} said-{number}")["question"]
            crew.ana.question_answer(question=question, answer="Yes")
    ana, heard, paths = visit(crew.ana), [], [f"/tasks/{task}" if place == "task" else "/chat"]
    while paths:
        page = ana.get(paths[0].partition("#")[0])
        heard[:0] = map(int, re.findall(r"said-(\d+)", page.text))
        paths = links(page, lambda given: re.search("[?&](comments|cursor)=", given["href"]))
    assert heard == list(range(45))


def test_each_item_in_the_inbox_leads_to_its_place_and_can_be_dismissed(crew, visit):
    crew.assigned().finish("failed")
    crew.mia.comment_create(task="WEB-1", text="@ana look")
    crew.mia.chat_post(text="@ana look", channel="ops")
    crew.mia.chat_post(text="Look", to="ana")
    crew.ace.ask_human(task="WEB-1", question="Which?")
    mine = crew.agent("mine", crew.mia)
    crew.ana.task_request_changes(**at(crew.submitted(mine)), note="Again.")
    twin = crew.agent("twin", crew.ana)
    crew.assigned().finish()
    crew.ana.chat_post(text="@ace begin")
    for turn in range(DEEPEST + 1):
        run = Run((crew.ace, twin)[turn % 2])
        run.chat_post(text="@ace @twin your turn")
        run.finish()
    crew.ana.agent_update(handle="ace", version=1, runs_per_day=1)
    crew.ana.chat_post(text="@ace again")
    crew.ace.wake_next()

    ana, mia = visit(crew.ana), visit(crew.mia)
    found = [
        (given["id"].split("-")[1], given["href"])
        for page in (ana.get("/"), mia.get("/"))
        for _, given in page.tags
        if given.get("id", "").startswith("open-")
    ]
    assert found == [
        ("run_failed", "/tasks/WEB-1"),
        ("mention", "/tasks/WEB-1#comments"),
        ("mention", "/chat?project=WEB&channel=ops"),
        ("message", "/chat?project=WEB&to=mia"),
        ("question", "/tasks/WEB-1#question-WEB-1-Q1"),
        ("unclaimed", "/tasks/WEB-3#comments"),
        ("loop", "/chat?project=WEB&channel=general"),
        ("budget", "/agents#runs"),
        ("not_woken", "/tasks/WEB-2#comments"),
    ]
    for id, form in ana.get("/").forms.items():
        if id.startswith("dismiss-"):
            ana.submit(form)
    assert "Nothing needs you" in ana.get("/").text


def test_every_kind_of_inbox_item_has_a_template():
    kinds = {kind for group in get_args(Kind) for kind in get_args(group)}
    assert len(kinds) >= 10
    assert kinds <= {path.name.removesuffix(".html") for path in (files("api.web") / "templates/inbox").iterdir()}


def test_a_card_shows_its_assignee_and_a_parked_one_is_not_stale(crew, visit):
    run = crew.assigned()
    run.take()
    run.ask_human(task="WEB-1", question="Which?")
    run.finish()
    crew.ana.task_assign(task=crew.task()["task"], assignee=crew.mia.handle)
    ana = visit(crew.ana)
    board = ana.get("/board").text
    assert ("Waiting for an answer" in board, "Stale" in board, "Assigned toMmia" in board) == (True, False, True)

    ana.submit(ana.get("/tasks/WEB-2").forms["unassign"])
    assert "Assigned to" not in ana.get("/board").text
    assert "lifted its assignment" in ana.get("/tasks/WEB-2").text


def test_a_long_run_stays_on_its_task_behind_newer_wakes(crew, visit):
    run = crew.assigned()
    run.take()
    _ = crew.bot
    for _ in range(25):
        crew.mia.chat_post(text="@bot hello")
    assert f"stop-{run.woken['wake']}" in visit(crew.ana).get("/tasks/WEB-1").forms
