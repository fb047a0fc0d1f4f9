"""Lessons and notes in a browser."""

from playwright.sync_api import expect

from tests.support.lessons import done


def fill(page, opener, submit, **fields):
    page.locator("summary", has_text=opener).click()
    form = page.locator("details[open] form")
    for label, value in fields.items():
        form.get_by_label(label.replace("_", " ")).fill(value)
    form.get_by_role("button", name=submit).click()


def test_a_lesson_goes_from_a_finished_task_to_a_playbook_and_back(crew, tab):
    page, watcher = tab(crew.max, f"/tasks/{done(crew)}"), tab(crew.vic, "/lessons")
    fill(page, "Write a lesson", "Save", Lesson="Warm the cache", Applies_when="Deploying", Limitations="None")
    page.get_by_role("button", name="Publish").click()
    expect(watcher.locator("#lessons")).to_contain_text("Warm the cache")
    fill(page, "Adopt as a playbook", "Adopt", Steps="Build\nWarm")
    expect(watcher.locator("#playbooks .steps li")).to_have_text(["Build", "Warm"])
    fill(page, "Edit", "Save as a draft", Lesson="Do not")
    expect(page.locator("#said-lesson")).to_contain_text("Do not")
    expect(watcher.locator(".lesson")).to_have_count(0)
    fill(page, "Delete", "Delete for good")
    expect(page.get_by_text("No lessons yet")).to_be_visible()


def test_a_note_is_written_and_a_field_left_empty_is_taken_out(crew, tab):
    page = tab(crew.mia, "/notes")
    fill(page, "New note", "Save note", Title="Queue", Decisions="Use one")
    page.locator("#notes a.key").click()
    fill(page, "Edit", "Save note", Decisions="", Outcomes="Faster")
    expect(page.locator(".said h2")).to_have_text(["Title", "Outcomes"])
