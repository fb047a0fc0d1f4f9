"""The queue of wakes: redelivery, budgets and what a run's token reaches."""

from tests.model.batches import assert_views_equal_a_rebuild, in_one_batch
from tests.support.crew import Run, at, kinds


def abandoned(crew):
    crew.ana.task_assign(**at(crew.task()), assignee=crew.ace.handle)
    runs = []
    for _ in range(3):
        runs.append(Run(crew.ace, lease_seconds=60))
        runs[-1].take()
        assert kinds(crew.ana.inbox()) == []
        crew.clock.advance(seconds=61)
    return runs


def test_an_abandoned_wake_is_delivered_three_times_and_then_goes_to_the_owner(crew):
    first, _, last = runs = abandoned(crew)

    assert [run.woken["delivery"] for run in runs] == [1, 2, 3]
    first.refused("token.revoked", "whoami")
    crew.ace.refused("wake.superseded", "wake_finish", wake=first.woken["wake"], delivery=1)
    assert kinds(crew.ana.inbox()) == ["run_failed"]
    assert crew.ace.wake_next()["wake"] is None
    last.refused("token.revoked", "whoami")
    assert (crew.ana.task_get(task="WEB-1")["state"], crew.ana.wakes()["wakes"][0]["state"]) == ("ready", "abandoned")
    assert kinds(crew.ana.inbox()) == ["run_failed"]
    assert_views_equal_a_rebuild(crew)


def test_a_dismissed_failure_stays_dismissed(crew):
    last = abandoned(crew)[-1]
    crew.ana.inbox_dismiss(item=last.woken["wake"])
    last.finish("failed")
    assert kinds(crew.ana.inbox()) == []


def test_a_chat_wake_gets_one_reply_even_if_its_runner_dies(crew):
    message = crew.ana.chat_post(channel="dev", text=f"@{crew.ace.handle}")["message"]
    run = Run(crew.ace, lease_seconds=60)
    run.refused("access.run", "chat_post", channel="general", text="Elsewhere")
    run.refused("access.run", "chat_post", reply_to=1, text="Another")
    replies = in_one_batch(crew, *[(run, "chat_post", {"text": "Here"})] * 3)
    crew.clock.advance(seconds=61)

    assert sorted(reply.get("rule", "") for reply in replies) == ["", "wake.answered", "wake.answered"]
    assert crew.ace.wake_next()["wake"] is None
    assert [post.get("reply_to") for post in crew.ana.chat_read(channel="dev")["messages"]] == [None, message]


def test_a_chat_run_is_given_the_50_messages_up_to_its_own(crew):
    in_one_batch(crew, *[(crew.ana, "chat_post", {"text": f"m{n}"}) for n in range(60)])
    crew.ana.chat_post(text=f"@{crew.ace.handle}")
    crew.ana.chat_post(text="Later")
    said = [post["text"]["text"] for post in Run(crew.ace).wake_get()["messages"]]
    assert said == [*(f"m{n}" for n in range(11, 60)), "@ace"]


def test_wakes_for_a_busy_task_do_not_hold_up_the_rest(crew):
    run = crew.assigned()
    in_one_batch(crew, *[(crew.ana, "comment_create", {"task": "WEB-1", "text": "@ace"})] * 120)
    crew.ana.chat_post(text="@ace")
    assert [crew.ace.wake_next().get("kind") for _ in range(2)] == ["chat_mention", None]
    run.finish()
    assert crew.ace.wake_next()["kind"] == "comment_mention"


def test_outdated_wakes_do_not_hold_up_the_rest(crew):
    task, handle = crew.task()["task"], crew.ace.handle
    in_one_batch(crew, *[(crew.ana, "task_assign", {"task": task, "assignee": handle})] * 220)
    crew.ana.task_assign(task=task, assignee="none")
    crew.ana.chat_post(text="@ace")
    assert "Call again" in crew.ace.wake_next()["reason"]
    assert crew.ace.wake_next(wait_seconds=20)["kind"] == "chat_mention"


def test_runs_a_day_are_bounded_and_the_owner_is_told_once(crew, other_server):
    crew.clock.advance(hours=24 - crew.clock.now().hour)  # well clear of midnight
    crew.ana.agent_update(handle=crew.ace.handle, version=1, runs_per_day=2)
    for _ in range(4):
        crew.mia.chat_post(text="@ace")
    woken = [reply["wake"] for reply in in_one_batch(crew, *[(crew.ace, "wake_next", {})] * 4) if reply["wake"]]

    assert len(woken) == 2
    assert "2 runs" in crew.ace.on(other_server).wake_next()["reason"]
    assert kinds(crew.ana.inbox()) == ["budget"]
    crew.clock.advance(days=1)
    assert crew.ace.wake_next()["wake"]


def test_a_run_past_its_minutes_is_told_to_stop_and_loses_its_token(crew):
    crew.ana.agent_update(handle=crew.ace.handle, version=1, minutes_per_run=5)
    run = crew.assigned()
    crew.clock.advance(minutes=5)
    assert crew.ace.wake_renew(wake=run.woken["wake"])["stop"] == "budget"
    run.whoami()
    crew.clock.advance(minutes=1)
    run.refused("token.expired", "whoami")
    run.finish("stopped")
    assert (crew.ana.wakes()["wakes"][0]["state"], kinds(crew.ana.inbox())) == ("over_budget", ["run_failed"])


def test_a_run_reaches_one_project_and_no_further_than_its_requester(crew):
    crew.ana.project_create(key="API", name="API")
    secret = crew.task(project="API")["task"]
    crew.mia.task_assign(**at(crew.task()), assignee=crew.ace.handle)
    run = Run(crew.ace)

    assert list(run.whoami()["projects"]) == ["WEB"]
    run.refused("task.not_found", "task_get", task=secret)
    crew.ana.project_member(project="WEB", handle="mia", role="viewer")
    run.refused("access.role", "task_claim_next")
    crew.ana.team_member(handle="mia", role="remove")
    run.refused("token.revoked", "board")


def test_revoking_a_runners_token_ends_its_runs(crew):
    run = crew.assigned()
    crew.ana.token_revoke(token_id=crew.ana.tokens(handle="ace")["tokens"][0]["token_id"])
    run.refused("token.revoked", "whoami")
