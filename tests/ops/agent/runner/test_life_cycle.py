"""Real runners, and scripted agents that use a real MCP client."""

import sys

import pytest

from domain.wakes import DEEPEST
from tests.ops.agent.runner.probe import reach, states
from tests.support.crew import at
from tests.support.process import server_processes
from tests.support.races import eventually
from tests.support.runner import CREWLOG, scripted
from tests.support.server import new_database, serving


@pytest.fixture(scope="module")
def pair(cluster):
    """Two server processes, and a third server through which the test sets things up."""
    with serving(new_database(cluster)) as server, server_processes(server.database, 2) as processes:
        yield server, processes


class TestTwoRunnersOnTwoServers:
    @pytest.fixture
    def server(self, pair):
        return pair[0]

    @pytest.fixture
    def both(self, pair, runners):
        def start(agent, *argv):
            started = [runners(agent.on(process), "--", *argv, ready=False) for process in pair[1]]
            for runner in started:
                runner.says("is waiting for wakes")
            return started

        return start

    def test_a_mention_gets_one_reply_and_the_reply_wakes_nobody(self, crew, both):
        started = both(crew.bot, *scripted("reply", "@bot here"))
        asked = [crew.mia.chat_post(text="@bot @bot hello")["message"] for _ in range(2)]
        reach(crew, "done", "done")

        texts = sorted(message["text"]["text"] for message in crew.mia.chat_read()["messages"])
        assert texts == ["@bot @bot hello"] * 2 + sorted(f"@bot here (to {message})" for message in asked)
        assert sum(len(runner.logs) for runner in started) == 2

    def test_each_of_many_wakes_is_launched_once_and_nothing_else_is(self, crew, both, probe):
        both(crew.bot, probe.program)
        task = crew.task()["task"]
        crew.bot.comment_create(task=task, text="@bot a note to myself")
        crew.mia.comment_create(task=task, text="`@bot` is only code")
        for _ in range(10):
            crew.mia.chat_post(text="@bot hello")
        reach(crew, *["done"] * 10)
        assert len({launch["env"]["CREWLOG_WAKE"] for launch in probe.launches}) == len(probe.launches) == 10

    def test_two_agents_stop_mentioning_each_other_and_a_person_is_told_once(self, crew, pair, runners):
        twin = crew.agent("twin", crew.mia)
        for agent, other, process in zip((crew.bot, twin), ("twin", "bot"), pair[1], strict=True):
            runners(agent.on(process), "--", CREWLOG, "chat", "post", f"@{other} your turn", ready=False)
        crew.mia.chat_post(text="@bot begin")
        reach(crew, *["done"] * (DEEPEST + 1))
        assert [item["kind"] for item in crew.mia.inbox()["items"]].count("loop") == 1

    def test_an_answer_and_a_request_for_changes_each_wait_for_a_runner_and_wake_once(self, crew, both):
        question = crew.bot.ask_human(task=crew.task()["task"], question="Why?")["question"]
        crew.mia.question_answer(question=question, answer="No.")
        crew.mia.agent_update(handle="bot", version=1, open=True)
        crew.ana.task_request_changes(**at(crew.submitted()), note="Again.")
        assert states(crew) == ["pending", "pending"]

        started = both(crew.bot, sys.executable, "-c", "")
        reach(crew, "done", "done")
        said = "".join(runner.said for runner in started)
        assert (said.count("started for answer"), said.count("started for changes requested")) == (1, 1)

    def test_the_days_budget_is_shared_by_both_runners(self, crew, both, probe):
        started = both(crew.bot, probe.program)
        crew.mia.agent_update(handle="bot", version=1, runs_per_day=2)
        for _ in range(3):
            crew.mia.chat_post(text="@bot hello")
        reach(crew, "done", "done", "pending")
        eventually(lambda: "budget" in [item["kind"] for item in crew.mia.inbox()["items"]])
        assert len(probe.launches) == sum(len(runner.logs) for runner in started) == 2
