from functools import partial

from tests.model.batches import assert_views_equal_a_rebuild
from tests.support.crew import at, kinds
from tests.support.races import together


def test_a_question_is_one_record_in_three_places(crew):
    held = crew.claimed()
    id = crew.bot.ask_human(task="WEB-1", question="Which?", choices=["Red", "Blue"])["question"]
    assert [item["question"] for item in crew.mia.inbox()["items"]] == [id]
    assert kinds(crew.ana.inbox()) == []

    crew.mia.question_answer(question=id.lower(), answer="Blue")

    packet, [post] = crew.ana.task_get(task="WEB-1"), crew.ana.chat_read(channel="agent-questions")["messages"]
    assert packet["questions"] == [post["question"]] == crew.ana.questions()["questions"]
    assert (post["question"]["answer"]["text"], at(packet), kinds(crew.mia.inbox())) == ("Blue", at(held), [])


def test_the_first_answer_wins(crew, other_server):
    id = crew.ace.ask_human(task=crew.claimed(crew.ace)["task"], question="Which?")["question"]
    people = [person.on(server) for person in (crew.ana, crew.mia, crew.max) for server in (crew.server, other_server)]

    replies = together([partial(p.send, "question_answer", question=id, answer=f"A{n}") for n, p in enumerate(people)])

    rules = [reply.get("rule") for _, reply in replies]
    assert rules.count("question.answered") == 5
    assert crew.ace.wait_for_answer(question=id)["answer"]["text"] == f"A{rules.index(None)}"
    assert len(crew.events("wake.raised")) == 1


def test_closing_a_task_takes_its_questions_out_of_the_inbox(crew):
    task = crew.task()
    crew.bot.ask_human(task="WEB-1", question="Which?")
    crew.ana.task_state(**at(task), state="cancelled")
    assert kinds(crew.mia.inbox()) == kinds(crew.bot.whose_turn()) == []
    assert_views_equal_a_rebuild(crew)


def test_an_agent_without_a_runner_learns_of_an_answer_whether_or_not_it_was_woken(crew):
    crew.claimed()
    ids = [crew.bot.ask_human(task="WEB-1", question="Which?")["question"] for _ in range(2)]
    assert kinds(crew.bot.whose_turn()) == ["holding", "asked", "asked"]

    assert crew.mia.question_answer(question=ids[0], answer="Red")["woke"] == ["bot"]
    assert crew.ana.question_answer(question=ids[1], answer="Blue")["woke"] == []

    assert [(item["kind"], item["question"]) for item in crew.bot.whose_turn()["items"][1:]] == [
        ("answer", id) for id in ids
    ]
    assert kinds(crew.mia.inbox()) == ["not_woken"]
