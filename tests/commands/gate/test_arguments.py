"""Arguments are taken as models, shells and forms really send them."""

import json

import pytest

from tests.support.crew import REVISION, at, passing


def test_keys_handles_and_choices_ignore_case(crew):
    task = crew.task(project="web")
    claim = crew.bot.task_claim(task=" web-1 ", version=task["version"])
    crew.bot.task_state(**at(claim), attempt=claim["attempt"], state="BLOCKED", next_step="Help")
    assert [task["task"] for task in crew.ana.board(state="Blocked", holder="BOT")["tasks"]] == ["WEB-1"]


def test_numbers_lists_and_objects_may_come_as_json_strings(crew):
    task = crew.task(priority="0", criteria='["One", "Two"]', allow_duplicate="true")
    claim = crew.bot.task_claim(task=task["task"], version="1")
    evidence = json.dumps([json.dumps(item) for item in passing(2)])
    crew.bot.task_submit(**at(claim), attempt=claim["attempt"], revision=REVISION, evidence=evidence)
    assert (claim["priority"], crew.ana.task_get(task=task["task"])["missing_criteria"]) == (0, [])


def test_one_text_for_a_list_is_one_item_and_is_kept_as_written(crew):
    text = "[ ] Red, green\r\n  and blue "
    packet = crew.ana.task_get(task=crew.task(criteria=text, title=404)["task"])
    assert ([item["text"] for item in packet["criteria"]], packet["title"]["text"]) == ([text], "404")


@pytest.mark.parametrize("blank", [None, "", "null"])
def test_a_blank_option_is_absent(crew, blank):
    task = crew.task(project=blank, priority=blank, dependencies=blank, idempotency_key=blank)
    assert crew.ana.task_get(task=task["task"])["priority"] == 2


def test_project_may_be_left_out_only_while_the_caller_has_one(crew):
    assert crew.task(project=None)["task"] == "WEB-1"
    crew.ana.project_create(key="API", name="API")
    refusal = crew.ana.refused("input.invalid", "task_create", title="T", criteria=["C"])
    assert (refusal["field"], "API, WEB" in refusal["next"]) == ("project", True)


def test_an_unknown_argument_is_refused_with_the_nearest_known_one(crew):
    refusal = crew.ana.refused("input.invalid", "task_create", title="T", criteria=["C"], prority=1)
    assert (refusal["field"], refusal["next"]) == ("prority", "Did you mean `priority`?")


def test_access_is_judged_before_arguments(crew):
    crew.vic.refused("access.role", "task_create", title=[])


def test_text_that_holds_a_token_is_refused(crew):
    refusal = crew.ana.refused("input.secret", "task_create", title="T", criteria=["C", f"use {crew.ana.token}"])
    assert refusal["field"] == "criteria[1]"


@pytest.mark.parametrize(
    ("field", "most", "unit"), [("title", 500, "😀"), ("description", 100_000, "é"), ("criteria", 100, ["C"])]
)
def test_a_limit_is_allowed_and_one_more_is_not(crew, field, most, unit):
    crew.task(**{field: unit * most})
    args = {"title": "T", "criteria": ["C"], field: unit * (most + 1)}
    assert f"{most:,}" in crew.ana.refused("input.invalid", "task_create", **args)["reason"]
