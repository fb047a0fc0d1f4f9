"""Comments, questions and chat, in Chromium."""

import pytest
from playwright.sync_api import expect

from tests.support.crew import at

PLACES = {"task": "/tasks/WEB-1", "inbox": "/", "channel": "/chat?channel=agent-questions"}


def ask(crew, **args):
    return crew.ace.ask_human(task=crew.task()["task"], question="Which one?", choices=["Green", "Blue"], **args)


def say(within, label, text):
    within.get_by_label(label).fill(text)
    within.get_by_label(label).press("Control+Enter")


def answer_of(crew):
    reply = crew.ace.wait_for_answer(question="WEB-1-Q1")
    return reply["author"], reply["answer"]["text"]


@pytest.mark.parametrize("place", PLACES)
def test_a_question_is_answered_in_any_of_its_places_and_the_first_answer_wins(crew, tab, place):
    ask(crew, mentions=["ana", crew.mia.handle])
    first, second = tab(crew.ana, PLACES[place]), tab(crew.mia, PLACES[place])
    second.get_by_label("Or write an answer").fill("Red, surely")

    first.get_by_role("button", name="Blue").click()
    expect(first.get_by_label("Or write an answer")).to_have_count(0)
    expect(second.locator("#sidebar .count")).to_have_count(0)  # it has heard
    second.get_by_role("button", name="Answer", exact=True).click()

    expect(second.locator(".refusal")).to_contain_text("WEB-1-Q1 has been answered")
    expect(second.get_by_label("Or write an answer")).to_have_value("Red, surely")
    assert answer_of(crew) == ("ana", "Blue")


def test_a_choice_that_came_second_says_so_after_the_question_has_left_the_inbox(crew, tab):
    ask(crew)
    page = tab(crew.ana)
    page.route("**/api/changes*", lambda route: None)  # so that it has yet to hear
    page.reload()
    crew.mia.question_answer(question="WEB-1-Q1", answer="Green")
    page.get_by_role("button", name="Blue").click()
    expect(page).to_have_title("Inbox · Crewlog")
    expect(page.locator(".refusal")).to_contain_text("has been answered")
    page.unroute_all(behavior="ignoreErrors")


def test_talk_never_trips_the_pin_and_carries_on_while_it_is_tripped(crew, tab):
    held = crew.submitted()
    for question in ("First?", "Second?"):
        crew.bot.ask_human(task="WEB-1", question=question)
    page = tab(crew.ana, "/tasks/WEB-1")

    def talk(number):
        crew.mia.comment_create(task="WEB-1", text=f"Theirs {number}")
        say(page, "Write a comment", f"Mine {number}")
        say(page.locator(f"#question-WEB-1-Q{number}"), "Write an answer", f"Answer {number}")
        for text in ("Theirs", "Mine", "Answer"):
            expect(page.locator("#posts")).to_contain_text(f"{text} {number}")

    talk(1)
    expect(page.locator("#changed")).to_be_hidden()
    crew.max.task_request_changes(**at(held), note="Again.")
    expect(page.locator("#changed")).to_be_visible()
    talk(2)
    expect(page.locator("#changed")).to_be_visible()
    expect(page.locator("#task-title")).to_contain_text("In review")


def test_typing_survives_an_incoming_comment(crew, tab):
    task = crew.task()["task"]
    page = tab(crew.ana, f"/tasks/{task}")
    page.get_by_label("Write a comment").fill("Half a")
    crew.mia.comment_create(task=task, text="Meanwhile")
    expect(page.locator("#posts")).to_contain_text("Meanwhile")
    page.keyboard.type(" thought")
    expect(page.get_by_label("Write a comment")).to_have_value("Half a thought")


def test_chat_stays_at_the_newest_message_and_keeps_what_is_being_typed(crew, tab):
    for number in range(20):
        crew.mia.chat_post(text=f"Old {number}")
    page = tab(crew.ana, "/chat", viewport={"width": 375, "height": 700})
    box = page.get_by_label("Message #general")
    box.fill("Half a")
    crew.mia.chat_post(text="Meanwhile")
    expect(page.get_by_text("Meanwhile")).to_be_in_viewport()
    page.keyboard.type(" thought")
    page.keyboard.press("Control+Enter")

    expect(page.locator("#posts > li").last).to_contain_text("Half a thought")
    expect(page.locator("#posts > li").last).to_be_in_viewport()
    expect(box).to_have_value("")
    expect(box).to_be_focused()
    expect(box).to_be_in_viewport()
    assert page.evaluate("document.documentElement.scrollWidth") == 375


@pytest.mark.parametrize(
    ("label", "typed", "place"),
    [("Channel name", "#Launch", {"channel": "launch"}), ("Person or agent", "Mia", {"to": "mia"})],
)
def test_a_conversation_begins_with_its_first_message(crew, tab, label, typed, place):
    _ = crew.mia
    page = tab(crew.ana, "/chat/new")
    page.get_by_label(label).fill(typed)
    page.keyboard.press("Enter")
    page.locator("#post-text").fill("Hello")
    page.get_by_role("button", name="Send").click()
    expect(page.locator("#channels [aria-current]")).to_contain_text(*place.values())
    assert [post["text"]["text"] for post in crew.ana.chat_read(**place)["messages"]] == ["Hello"]


def test_a_run_is_stopped_from_its_task(crew, tab):
    run = crew.assigned()
    page = tab(crew.ana, "/tasks/WEB-1")
    run.task_status(task="WEB-1", attempt=run.take()["attempt"], status="Halfway")
    expect(page.locator("#status")).to_contain_text("Halfway")
    page.get_by_role("button", name="Stop").click()
    expect(page.locator("#runs")).to_contain_text("Stopping")
    assert run.send("whoami")[0] == 401


@pytest.mark.parametrize(("path", "label"), [("/tasks/WEB-1", "Write a comment"), ("/chat", "Message #general")])
def test_a_writer_is_told_who_was_woken_and_why_the_others_were_not(crew, tab, path, label):
    _ = crew.task(), crew.ace, crew.bot
    page = tab(crew.ana, path)
    say(page, label, "@ace first")
    expect(page.locator(".woken")).to_contain_text("Woke ace.")
    say(page, label, "@bot second")
    told = page.locator(".woken:visible")
    expect(told).to_contain_text("bot was not woken. It is a personal agent, which only mia wakes.")
    crew.mia.comment_create(task="WEB-1", text="Later")
    crew.mia.chat_post(text="Later")
    expect(page.locator("#posts")).to_contain_text("Later")
    expect(told).to_have_count(1)
