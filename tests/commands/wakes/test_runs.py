"""What a run leaves behind."""

import pytest

from tests.model.batches import assert_views_equal_a_rebuild, in_one_batch
from tests.support.crew import REVISION, Run, at, kinds, passing


def asking(crew):
    run = crew.assigned()
    held = run.take()
    return run, held, run.ask_human(task="WEB-1", question="Which?", attempt=held["attempt"])["question"]


def parked(crew):
    run, _, question = asking(crew)
    assert run.finish()["tasks"] == {"WEB-1": "blocked"}
    return question


@pytest.mark.parametrize("why", ["run_ended", "run_ended_without_checkpoint"])
def test_finishing_releases_only_that_runs_claim(crew, why):
    run = crew.assigned()
    held, elsewhere = run.take(), crew.claimed(crew.ace)
    if why == "run_ended":
        run.task_checkpoint(**held, checkpoint="Half", next_step="Test")

    assert run.finish()["tasks"] == {"WEB-1": "ready"}

    assert crew.ana.task_get(task="WEB-1")["attempts"][0]["outcome"] == why
    assert crew.ana.task_get(task=elsewhere["task"])["state"] == "active"
    run.refused("token.revoked", "whoami")


def test_a_run_that_ends_well_without_claiming_its_assignment_is_reported_to_its_requester(crew):
    crew.assigned().finish()

    [item] = crew.ana.inbox()["items"]
    assert (item["kind"], item["task"], item["by"]) == ("unclaimed", "WEB-1", "ace")
    assert_views_equal_a_rebuild(crew)
    crew.ana.inbox_dismiss(item=item["item"])
    assert kinds(crew.ana.inbox()) == []


@pytest.mark.parametrize(
    "meanwhile",
    [
        lambda crew, run: run.take(),
        lambda crew, run: run.ask_human(task="WEB-1", question="Which?"),
        lambda crew, run: crew.ana.question_answer(
            question=run.ask_human(task="WEB-1", question="Which?")["question"], answer="This"
        ),
        lambda crew, run: crew.ana.task_assign(task="WEB-1", assignee=crew.mia.handle),
        lambda crew, run: (crew.set(crew.ace, {"crewlog:task_get": "ask"}), run.task_get(task="WEB-1")),
    ],
    ids=["claimed", "asked", "answered", "reassigned", "card"],
)
def test_nobody_is_told_of_an_unclaimed_task_that_is_not_stuck(crew, meanwhile):
    run = crew.assigned()
    meanwhile(crew, run)
    run.finish()
    assert crew.events("alarm.raised") == []


def test_a_parked_task_is_reserved_and_is_one_inbox_item_and_not_stale(crew):
    parked(crew)
    crew.clock.advance(days=3)

    for shown in (crew.ana.task_get(task="WEB-1"), *crew.ana.board()["tasks"]):
        assert (shown["state"], shown["stale"], shown["parked"]) == ("blocked", False, True)
    crew.bot.refused("task.assigned", "task_claim", **at(shown))
    assert crew.bot.task_claim_next()["stale"] == []
    assert kinds(crew.ana.inbox()) == kinds(crew.ana.whose_turn()) == ["question"]
    assert [(item["kind"], item["stale"]) for item in crew.mia.inbox()["items"]] == [("blocked", False)]
    assert crew.ace.wake_next()["wake"] is None
    assert_views_equal_a_rebuild(crew)


@pytest.mark.parametrize("when", ["before", "together", "after"])
def test_an_answer_as_the_asking_run_ends_is_not_lost(crew, when):
    run, _, question = asking(crew)
    answer = crew.ana, "question_answer", {"question": question, "answer": "Blue"}
    finish = crew.ace, "wake_finish", {"wake": run.woken["wake"]}
    if when == "before":
        in_one_batch(crew, answer)
        assert crew.ace.wake_next()["wake"] is None
    for batch in {"before": [[finish]], "together": [[answer, finish]], "after": [[finish], [answer]]}[when]:
        in_one_batch(crew, *batch)

    assert crew.bot.task_claim_next()["task"] is None
    again = Run(crew.ace)
    assert (again.woken["question"], again.take()["task"]) == (question, "WEB-1")


def test_an_answer_that_the_asking_run_used_starts_no_other(crew):
    run, held, question = asking(crew)
    crew.ana.question_answer(question=question, answer="Blue")
    run.task_submit(**held, revision=REVISION, evidence=passing())
    assert run.finish()["tasks"] == {}
    assert crew.ace.wake_next()["wake"] is None


def test_a_parked_task_is_freed_if_the_answers_run_never_takes_it_up(crew):
    crew.ana.question_answer(question=parked(crew), answer="Blue")
    assert Run(crew.ace).finish("interrupted")["tasks"] == {}
    assert Run(crew.ace).finish("failed")["tasks"] == {"WEB-1": "ready"}
    assert crew.bot.task_claim_next()["task"] == "WEB-1"


def test_assigning_twice_does_not_disturb_a_parked_task(crew):
    task = crew.task()["task"]
    for _ in range(2):
        crew.ana.task_assign(task=task, assignee=crew.ace.handle)
    run = Run(crew.ace)
    run.take(), run.ask_human(task=task, question="Which?"), run.finish()
    assert crew.ace.wake_next()["wake"] is None


@pytest.mark.parametrize("how", ["force", "leave"])
def test_a_parked_task_can_be_taken_back(crew, how):
    question, _ = parked(crew), crew.max
    if how == "force":
        crew.max.task_release(**at(crew.max.task_get(task="WEB-1")), force=True)
    else:
        crew.ana.project_member(handle="ana", role="viewer")
    assert crew.rival.task_claim_next()["task"] == "WEB-1"
    crew.max.question_answer(question=question, answer="Blue")
    assert crew.ace.wake_next()["wake"] is None


@pytest.mark.parametrize("whose", ["ace", "bot"])
def test_a_mention_on_work_in_review_can_talk_and_ask_but_not_undo_it(crew, whose):
    handle, task = crew.ace.handle, crew.submitted(getattr(crew, whose))
    crew.clock.advance(hours=1)
    crew.ana.comment_create(task="WEB-1", text=f"@{handle} why?")
    run = Run(crew.ace)

    run.refused("access.run" if whose == "ace" else "task.claimed", "task_claim", **at(task))
    question = run.ask_human(task="WEB-1", question="Why what?")["question"]
    assert run.finish()["tasks"] == {}
    crew.ana.question_answer(question=question, answer="Why blue")

    assert crew.ace.wake_next()["question"] == question
    assert crew.ana.task_approve(**at(task), revision=REVISION)["state"] == "done"


@pytest.mark.parametrize("stop", ["stopped", "cancelled", "taken_over"])
def test_a_runner_hears_why_a_run_must_stop(crew, stop):
    run = crew.assigned()
    held, wake = at(run.take()), run.woken["wake"]
    assert crew.ace.wake_renew(wake=wake)["stop"] is None
    if stop == "stopped":
        crew.mia.refused("access.role", "wake_stop", wake=wake)
        crew.ana.wake_stop(wake=wake)
        run.refused("token.revoked", "whoami")
    elif stop == "cancelled":
        crew.ana.task_state(**held, state="cancelled")
    else:
        crew.ana.task_release(**held, force=True)
    assert crew.ace.wake_renew(wake=wake)["stop"] == stop


def test_a_runners_heartbeat_keeps_the_claim_without_changing_its_version(crew):
    run = crew.assigned()
    held = run.take()
    for _ in range(2):
        crew.clock.advance(minutes=20)
        crew.ace.wake_renew(wake=run.woken["wake"]), crew.ace.wake_renew(wake=run.woken["wake"])
    assert len(crew.events("lease.renewed")) == 2
    assert run.task_submit(**held, revision=REVISION, evidence=passing())["state"] == "review"


def test_a_run_cannot_take_over_its_agents_other_work(crew):
    run, elsewhere = crew.assigned(), crew.claimed(crew.ace)
    run.refused("task.claimed", "task_claim", **at(elsewhere), takeover=True)
    assert run.task_claim(**at(run.take()), takeover=True)["state"] == "active"


def test_an_agent_is_offline_then_online_then_working(crew):
    def presence():
        return crew.ana.agents()["agents"][0]["presence"]

    crew.ace.whoami()
    assert presence() == "offline"
    crew.ace.wake_next()
    assert presence() == "online"
    run = crew.assigned()
    assert presence() == "working"
    run.finish()
    crew.clock.advance(minutes=2)
    assert presence() == "offline"


def test_a_live_run_is_found_behind_any_number_of_finished_ones(crew):
    crew.assigned()
    for _ in range(3):
        crew.assigned().finish()

    assert [wake["task"] for wake in crew.vic.wakes(live=True, limit=1)["wakes"]] == ["WEB-1"]
    assert [wake["state"] for wake in crew.vic.wakes(task="WEB-3")["wakes"]] == ["done"]


def test_only_its_sender_and_the_owner_see_a_direct_messages_wake(crew):
    crew.agent("shared", crew.ana)
    crew.mia.chat_post(to="shared", text="Hello")

    assert [len(person.wakes()["wakes"]) for person in (crew.mia, crew.ana, crew.max)] == [1, 1, 0]
