"""However a run ends, none of its processes is left and the server hears the truth."""

import signal

import pytest

from tests.ops.agent.runner.probe import alive, assign, claim_as, reach, states
from tests.support.crew import at
from tests.support.races import eventually

STAY = {"PROBE": "stay"}


def cancel(crew, claim, launch):
    crew.mia.task_state(**at(claim), state="cancelled", force=True)


def take_over(crew, claim, launch):
    crew.bot.task_claim(**at(claim), takeover=True, session_ref="mine")


def stop(crew, claim, launch):
    crew.mia.wake_stop(wake=launch["env"]["CREWLOG_WAKE"])


def pass_the_budget(crew, claim, launch):
    crew.clock.advance(seconds=61)
    crew.mia.comment_create(task=claim["task"], text="News ends the wait, as the real time would.")


@pytest.mark.parametrize(
    ("act", "why", "state"),
    [
        (cancel, "its task was cancelled", "stopped"),
        (take_over, "its task was taken over", "stopped"),
        (stop, "a person stopped it", "stopped"),
        (pass_the_budget, "it ran past its budget", "over_budget"),
    ],
)
def test_a_run_is_stopped_politely_with_all_that_it_started(crew, runners, probe, act, why, state):
    runner = runners(crew.bot, "--", probe.program, env=STAY)
    crew.mia.agent_update(handle="bot", version=1, minutes_per_run=1)
    assign(crew)
    launch = probe.launch()
    assert len(alive(launch)) == 3

    act(crew, claim_as(crew, launch, session_ref="mine"), launch)
    runner.says(why)
    assert alive(launch) == []
    assert "asked to stop" in runner.logs[0].read_text()
    reach(crew, state)


def test_a_run_that_ignores_sigterm_is_killed(crew, runners, probe):
    runners(crew.bot, "--", probe.program, env={"PROBE": "stubborn"})
    assign(crew)
    stop(crew, None, probe.launch())
    reach(crew, "stopped")
    assert alive(probe.launch()) == []


def test_a_finished_run_leaves_no_process_behind(crew, runners, probe):
    runners(crew.bot, "--", probe.program, env={"PROBE": "litter"})
    assign(crew)
    reach(crew, "done")
    assert (len(probe.launch()["pids"]), alive(probe.launch())) == (2, [])


def test_a_non_zero_exit_is_a_failure_that_the_owner_hears_of(crew, runners, probe):
    runner = runners(crew.bot, "--", probe.program, env={"PROBE": "fail"})
    assign(crew)
    reach(crew, "failed")
    assert "exit status 3" in runner.said
    assert "run_failed" in [item["kind"] for item in crew.mia.inbox()["items"]]


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_gives_the_wake_and_its_claim_back(crew, runners, probe, number):
    runner = runners(crew.bot, "--", probe.program, env=STAY)
    task = assign(crew)
    claim_as(crew, probe.launch())
    runner.process.send_signal(number)

    assert (runner.exits(), alive(probe.launch())) == (0, [])
    assert [event["data"]["outcome"] for event in crew.events("wake.finished")] == ["interrupted"]
    assert (states(crew), crew.ana.task_get(task=task)["state"]) == (["pending"], "ready")


def test_a_killed_runners_run_ends_and_its_wake_is_delivered_again(crew, runners, probe):
    first = runners(crew.bot, "--lease-seconds", "2", "--", probe.program, env=STAY)
    assign(crew)
    claim_as(crew, probe.launch())
    runners(crew.bot, "--", probe.program, env=STAY)
    eventually(lambda: len(crew.events("wake.renewed")) >= 3)
    assert len(probe.launches) == 1

    first.process.kill()
    again = probe.launch(2)
    assert (alive(probe.launch()), again["env"]["CREWLOG_DELIVERY"]) == ([], "2")
    assert claim_as(crew, again)["state"] == "active"


def test_a_revoked_token_ends_the_runner_and_its_run(crew, runners, probe):
    runner = runners(crew.bot, "--", probe.program, env=STAY)
    assign(crew)
    probe.launch()
    crew.mia.token_revoke(token_id=crew.bot.whoami()["token_id"])
    assert (runner.exits(), alive(probe.launch())) == (1, [])
    assert "token.revoked" in runner.said


def test_a_pause_stops_the_run_and_the_runner_waits_without_filling_the_log(crew, runners, probe):
    runner = runners(crew.bot, "--", probe.program, env=STAY)
    assign(crew)
    probe.launch()
    crew.mia.agent_update(handle="bot", version=1, paused=True)
    runner.says("Waiting for it to be resumed")
    assert alive(probe.launch()) == []
    runners(crew.bot, "--", probe.program, env=STAY).says("Waiting for it to be resumed")

    crew.mia.agent_update(handle="bot", version=2, paused=False)
    assert probe.launch(2)["env"]["CREWLOG_DELIVERY"] == "2"
    assert len(crew.events("call.refused")) == 3  # a renewal, the finish, and the second runner's first call
