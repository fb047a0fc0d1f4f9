import json

from tests.support.crew import at, kinds


def test_terminals_that_share_a_token_can_tell_their_tasks(crew):
    for n in "12":
        claim = crew.bot.task_claim(**at(crew.task()), session_ref=f"s{n}")
        crew.bot.task_checkpoint(**at(claim), attempt=claim["attempt"], checkpoint="A", next_step="B", branch=f"b{n}")
    assert [(item["session_ref"], item["branch"]) for item in crew.bot.whose_turn()["items"]] == [
        ("s1", "b1"),
        ("s2", "b2"),
    ]


def test_a_review_is_the_turn_only_of_those_who_can_approve_it(crew):
    crew.submitted(crew.rival)
    assert [kinds(who.whose_turn()) for who in (crew.ana, crew.max, crew.mia)] == [["review"], [], []]


def test_the_only_person_reviews_their_own_agents(crew):
    crew.submitted(crew.ace)
    assert kinds(crew.ana.whose_turn()) == ["review"]


def test_it_stays_small_and_says_what_it_left_out(crew):
    for n in range(8):
        task = crew.claimed(crew.ace, title=f"{n}" * 500)["task"]
        crew.ace.ask_human(task=task, question="Which?")
        crew.ana.comment_create(task=task, text="@ace")
        crew.ana.task_assign(**at(crew.task()), assignee="ace")
    turn = crew.ace.whose_turn()
    assert (turn["more"], len(json.dumps(turn)) < 10_000) == (["holding", "assigned", "wakes", "asked"], True)
