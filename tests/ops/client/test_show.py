import json
import os
import re

import pytest

from ops.client.show.replies import show_reply
from ops.client.show.screen import Screen
from ops.client.show.values import width_of

HOSTILE = (
    '[red]x[/red] :smile: [/oops] \x1b]0;title\x07\x1b[2J\x9b2J\u202e\u2066\U000e0041\x08" FORGED'
    "\nFORGED\rFORGED\u2028FORGED\x85FORGED\x0bFORGED " + "FORGED " * 20
)
UNSAFE = re.compile("[\0-\t\x0b-\x1f\x7f-\x9f\u2028\u202e\u2066\U000e0041]")


@pytest.mark.parametrize("where", ["ok", "on_terminal"])
def test_free_text_stays_inside_its_marks(crew, shell, where):
    task = crew.submitted(title=HOSTILE, description=HOSTILE, criteria=[HOSTILE])["task"]
    run = getattr(shell(crew.ana), where)

    packet, *lists = [run(*command) for command in (["task", "get", task], ["board"], ["inbox"], ["audit"])]

    for printed in (packet, *lists):
        assert not UNSAFE.search(printed)
        assert "[red]x[/red]" in printed
        assert ":smile:" in printed
        assert not re.search("^FORGED", printed, re.M)
        assert where == "ok" or max(len(line) for line in printed.splitlines() if "FORGED" in line) <= 80
    assert all(line.lstrip().startswith("| ") for line in packet.splitlines() if "FORGED" in line)
    if where == "ok":
        for printed in lists:
            assert "FORGED" not in re.sub(r'human_text\(ana\) "(\\.|[^"\\\n])*"', "", printed)


def test_text_that_looks_narrow_cannot_overflow_a_terminal(crew, shell):
    task = crew.task(title="a\u200d" * 100 + "\U0001f3fd" * 100 + "界" * 90)["task"]

    for command in (["task", "get", task], ["board"]):
        assert max(map(width_of, shell(crew.ana).on_terminal(*command, columns=60).splitlines())) <= 60


def test_json_is_the_reply_itself_and_cannot_drive_a_terminal(crew, shell):
    task = crew.task(title=HOSTILE)["task"]

    printed = shell(crew.ana).ok("task", "get", task, "--json")

    assert json.loads(printed) == crew.ana.task_get(task=task)
    assert not UNSAFE.search(printed)


def test_a_list_says_how_to_get_its_next_page(crew, shell):
    crew.task(), crew.task()
    ana = shell(crew.ana)

    first = ana.ok("board", "--limit", "1")
    second = ana.ok("board", "--limit", "1", *re.search("(--cursor) (.+)", first).groups())

    assert [re.findall(r"WEB-\d", page) for page in (first, second)] == [["WEB-1"], ["WEB-2"]]
    assert "--cursor" not in second


def test_a_reply_never_seen_before_shows_all_that_it_holds(capsys):
    said = {"kind": "agent_text", "by": "bot", "text": "one\ntwo"}
    reply = {"count": 0, "rows": [{"id": 7, "body": said}], "deep": {"inner": [said, 5, {"more": [{"n": 9}]}]}}

    show_reply(Screen(), "unheard_of", reply | {"odd\x1b": ["a", None, ["b\x07"]]})

    printed = capsys.readouterr().out
    for shown in ("count  0", '7   agent_text(bot) "one\\ntwo"', "[agent_text by bot]", "| two", "5", "9", "a, -, b"):
        assert shown in printed
    assert not UNSAFE.search(printed)


def test_a_locale_that_lacks_a_character_gets_an_escape(crew, shell):
    crew.task(title="Snow ☃")
    ascii_only = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}

    assert "Snow \\u2603" in shell(crew.ana).ok("board", env={"PYTHONIOENCODING": "latin-1"})
    assert "Snow " in shell(crew.ana).ok("board", env=ascii_only)
    assert shell(crew.ana).json("board", env=ascii_only)["tasks"][0]["title"]["text"] == "Snow ☃"


@pytest.mark.parametrize("command", [["board"], ["board", "--json"], ["--help"]])
def test_a_closed_pipe_is_not_an_error_to_report(crew, shell, command):
    reader, writer = os.pipe()
    os.close(reader)
    process = shell(crew.ana).start(*command, stdout=writer)
    os.close(writer)

    assert process.communicate()[1] == b""


@pytest.mark.parametrize("where", ["ok", "on_terminal"])
def test_conversation_is_readable_and_stays_inside_its_marks(crew, shell, where):
    task = crew.task()["task"]
    crew.mia.comment_create(task=task, text=f"@ana @{crew.ace.handle} {HOSTILE}")
    crew.mia.chat_post(text=f"@ana {HOSTILE}")
    crew.ace.ask_human(task=task, question=HOSTILE, choices=[HOSTILE[:200]])
    expected = {
        "whose turn": "WEB #general  mention",
        "inbox": "WEB-1  question",
        "comments WEB-1": "| @ana @ace [red]",
        "chat read": "| @ana [red]",
        "chat read agent-questions": "WEB-1-Q1  open, for ana",
        "task get WEB-1": "Comments (the latest 1 of 1)",
        "wakes": "comment_mention",
    }
    for command, shown in expected.items():
        printed = getattr(shell(crew.ana), where)(*command.split())
        assert shown in printed
        assert not UNSAFE.search(printed)
        assert not re.search("^FORGED", printed, re.M)
