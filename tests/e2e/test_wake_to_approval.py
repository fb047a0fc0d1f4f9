"""People in browsers, the real runner, and a scripted agent in a process of its own."""

from playwright.sync_api import expect

from tests.api.web.conftest import chromium, tab
from tests.support.runner import runners, scripted
from tests.support.scripted_agent import QUESTION

__all__ = ["chromium", "runners", "tab"]


def test_an_assigned_agent_wakes_asks_sleeps_and_submits_once_it_is_answered(crew, runners, tab):
    task = crew.task()["task"]
    runner = runners(crew.bot, "--", *scripted("ask_then_submit"))
    owner, inbox, reviewer = tab(crew.mia, f"/tasks/{task}"), tab(crew.mia), tab(crew.ana)

    owner.click("#assign-reveal summary")
    owner.get_by_label("Person or agent").fill("bot")
    owner.get_by_role("button", name="Assign it").click()
    runner.says("done after")

    expect(owner.locator("#task-title")).to_contain_text("Waiting for an answer")
    expect(owner.locator("#task")).not_to_contain_text("Stale")
    expect(owner.locator("#said-checkpoint")).to_contain_text("All but the colour is done.")
    assert [wake["state"] for wake in crew.mia.wakes()["wakes"]] == ["done"]

    expect(inbox.locator("#items")).to_contain_text(QUESTION)
    inbox.get_by_role("button", name="Green").click()
    runner.says("done after", 2)

    reviewer.click(f"#open-review-{task}")
    expect(reviewer.locator("#said-summary")).to_contain_text("Green")
    reviewer.get_by_role("button", name="Approve").click()
    expect(reviewer.locator("#accepted")).to_contain_text("Approved by ana")

    steps = [(step["actor"], step["type"]) for step in reversed(crew.ana.task_history(task=task)["steps"])]
    assert steps == [
        ("ana", "task.created"),
        ("mia", "task.assigned"),
        *(("bot", f"task.{step}") for step in ("claimed", "checkpointed", "parked", "claimed", "submitted")),
        ("ana", "task.approved"),
    ]
    assert [wake["kind"] for wake in crew.mia.wakes()["wakes"]] == ["answer", "assignment"]
    assert (len(runner.logs), crew.events("call.refused")) == (2, [])
