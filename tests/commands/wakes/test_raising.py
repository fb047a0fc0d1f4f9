"""Who is woken, by what, and where a chain of agents ends."""

from functools import partial

import pytest

from tests.model.batches import assert_views_equal_a_rebuild, in_one_batch
from tests.support.actions import head
from tests.support.crew import REVISION, Run, at, kinds
from tests.support.races import together
from tests.support.server import serving


def answer(crew):
    held = crew.claimed(crew.ace)
    crew.ana.question_answer(question=crew.ace.ask_human(task=held["task"], question="?")["question"], answer="Yes")


CAUSES = {
    "assignment": ("task", lambda crew: crew.ana.task_assign(**at(crew.task()), assignee="ace")),
    "comment_mention": ("task", lambda crew: crew.ana.comment_create(task=crew.task()["task"], text="@ace @Ace")),
    "chat_mention": ("chat", lambda crew: crew.ana.chat_post(text="@ace, and again @ace")),
    "direct_message": ("chat", lambda crew: crew.ana.chat_post(to="ace", text="@ace hello")),
    "answer": ("task", answer),
    "changes_requested": (
        "task",
        lambda crew: crew.ana.task_request_changes(**at(crew.submitted(crew.ace)), note="No"),
    ),
}


@pytest.mark.parametrize("kind", CAUSES)
def test_each_cause_waits_for_a_runner_and_wakes_one_of_them_once(crew, other_server, kind):
    runners, (run, cause) = [crew.ace, crew.ace.on(other_server)] * 3, CAUSES[kind]
    cause(crew)
    crew.clock.advance(days=2)

    [wake] = [reply for reply in together([runner.wake_next for runner in runners]) if reply["wake"]]

    assert (wake["kind"], wake["run"], wake["requester"], wake["depth"]) == (kind, run, "ana", 0)
    assert "_text" not in str(wake)
    crew.ace.wake_finish(wake=wake["wake"])
    assert crew.ace.wake_next()["wake"] is None


def test_competing_runners_share_out_the_wakes(crew, other_server):
    runners = [crew.ace, crew.ace.on(other_server)] * 8
    posted = [crew.ana.chat_post(text="@ace")["message"] for _ in range(10)]
    replies = together([runner.wake_next for runner in runners])
    assert sorted(reply["message"] for reply in replies if reply["wake"]) == posted


def test_no_event_wakes_its_author(crew):
    task = crew.task()
    crew.ace.comment_create(task=task["task"], text="@ace")
    crew.ace.chat_post(text="@ace")
    crew.ace.task_assign(**at(task), assignee="ace")
    assert crew.events("wake.raised") == []


def test_an_idle_day_launches_nothing_and_writes_nothing(crew):
    crew.claimed(crew.ace), crew.task()
    before = head(crew)
    for _ in range(24):
        crew.clock.advance(hours=1)
        assert crew.ace.wake_next(idempotency_key="same")["wake"] is None
    assert head(crew) == before


@pytest.mark.parametrize("size", [2, 3])
@pytest.mark.parametrize("with_run_tokens", [True, False])
def test_a_ring_of_agents_stops_and_a_person_is_told_once_despite_a_restart(crew, size, with_run_tokens):
    ring, task = [crew.agent(f"a{n}", crew.ana) for n in range(size)], crew.task()["task"]
    crew.mia.comment_create(task=task, text="@a0")

    def hop(n, server):
        agent = ring[n % size].on(server)
        run = Run(agent)
        assert (run.woken["depth"], run.woken["requester"]) == (n, "mia" if with_run_tokens or not n else "ana")
        say = partial((run if with_run_tokens else agent).comment_create, task=task, text=f"@a{(n + 1) % size}")
        replies = [say() for _ in range(2 if n == 4 else 1)]
        run.finish()
        return replies

    for n in range(3):
        hop(n, crew.server)
    with serving(crew.server.database, clock=crew.clock) as restarted:
        hop(3, restarted)
        assert [(reply["woke"], len(reply["not_woken"])) for reply in hop(4, restarted)] == [([], 1)] * 2

    assert [agent.wake_next()["wake"] for agent in ring] == [None] * size
    assert kinds((crew.mia if with_run_tokens else crew.ana).inbox()) == ["loop"]
    assert crew.mia.comment_create(task=task, text="@a0")["woke"] == ["a0"]


def test_a_personal_agent_is_woken_only_for_its_owner_until_opened(crew):
    sibling, _, _ = crew.agent("sib", crew.mia), crew.bot, crew.ace
    assert [who.chat_post(text="@bot")["woke"] for who in (crew.mia, sibling, crew.ana, crew.ace)] == [
        *(["bot"], ["bot"], [], [])
    ]
    crew.ana.refused("access.role", "agent_update", handle="bot", version=1, open=True)
    crew.mia.agent_update(handle="bot", version=1, open=True)
    assert crew.ana.chat_post(text="@bot")["woke"] == ["bot"]


def test_an_open_agent_cannot_be_used_to_wake_a_closed_one(crew):
    crew.agent("sib", crew.mia)
    crew.mia.agent_update(handle=crew.bot.handle, version=1, open=True)
    crew.ana.chat_post(text="@bot")
    assert list(Run(crew.bot).chat_post(text="@sib")["not_woken"]) == ["sib"]


def test_an_agent_is_woken_only_where_it_has_access_and_can_act(crew):
    crew.ana.project_create(key="API", name="API")
    narrow, _ = crew.agent("narrow", crew.ana, ["WEB"]), crew.bot
    crew.agent("mute", crew.ana, capabilities=["wakes:run", "tasks:read"])
    assert set(crew.ana.chat_post(project="API", text="@bot @narrow @mute")["not_woken"]) == {"bot", "mute"}
    assert narrow.wake_next()["wake"] is None


@pytest.mark.parametrize("change", [{"capabilities": ["wakes:run", "tasks:read"]}, {"owner": "max"}])
def test_a_wake_that_is_no_longer_allowed_is_dropped_and_the_owner_told(crew, change):
    crew.mia.task_assign(**at(crew.task()), assignee=crew.bot.handle)
    owner = crew.max if "owner" in change else crew.mia
    crew.ana.agent_update(handle="bot", version=1, **change)
    assert crew.bot.wake_next()["wake"] is None
    assert kinds(owner.inbox()) == ["not_woken"]


def test_an_assignment_wakes_once_its_last_dependency_is_done(crew):
    needs = [crew.submitted(), crew.submitted()]
    task, doomed = (crew.task(dependencies=[each["task"] for each in needs]) for _ in range(2))
    crew.ana.task_assign(**at(task), assignee=crew.ace.handle)
    crew.ana.task_state(**at(crew.ana.task_assign(**at(doomed), assignee="ace")), state="cancelled")
    assert crew.ace.wake_next()["wake"] is None

    in_one_batch(crew, *[(crew.ana, "task_approve", {**at(each), "revision": REVISION}) for each in needs])

    assert crew.ace.wake_next()["task"] == task["task"]
    assert [wake["state"] for wake in crew.ana.wakes()["wakes"]] == ["dropped", "running"]
    assert_views_equal_a_rebuild(crew)


@pytest.mark.parametrize("order", [1, -1])
def test_an_assignment_made_as_its_dependency_is_approved_wakes(crew, order):
    first = crew.submitted()
    assignment = {**at(crew.task(dependencies=[first["task"]])), "assignee": crew.ace.handle}
    calls = [(crew.ana, "task_assign", assignment), (crew.ana, "task_approve", {**at(first), "revision": REVISION})]
    in_one_batch(crew, *calls[::order])
    assert crew.ace.wake_next()["task"] == assignment["task"]
