"""The server against the model, one call at a time and in shared batches."""

import copy
from collections import Counter

from hypothesis import HealthCheck, Phase, seed, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, rule, run_state_machine_as_test

from tests.model.batches import assert_views_equal_a_rebuild, in_one_batch
from tests.model.moves import move
from tests.model.rules import Model, Refused
from tests.support.actions import head, since
from tests.support.crew import Crew
from tests.support.server import new_database, serving

ROLES = {"ana": "maintainer", "max": "maintainer", "mia": "member", "vic": "viewer"}
OWNERS = {"bot": "mia", "rival": "max", "ace": "ana"}
STATES = ("ready", "active", "blocked", "review", "done", "cancelled")
dice = st.randoms(use_true_random=True)  # from a seed that Hypothesis draws


class Board(RuleBasedStateMachine):
    def __init__(self, server, seen):
        super().__init__()
        self.crew, self.model, self.seen = Crew(server), Model(ROLES, OWNERS), seen
        self.clients = {who: getattr(self.crew, who) for who in (*ROLES, "aud")}
        self.clients |= {agent: self.crew.agent(agent, self.clients[owner]) for agent, owner in OWNERS.items()}
        self.send(*[(who, "whoami", {}) for who in self.clients])

    def send(self, *calls):
        return in_one_batch(self.crew, *[(self.clients[who], action, args) for who, action, args in calls])

    @rule(rng=dice)
    def calls_come_one_at_a_time(self, rng):
        for _ in range(6):
            call = move(rng, self.model)
            self.judge(call, *self.send(call))
        self.check_views(rng)

    @rule(rng=dice)
    def calls_come_together(self, rng):
        """The log gives their order. A claim-next that found nothing is not in it, and must fit somewhere."""
        calls = list({call[0]: call for call in [move(rng, self.model) for _ in range(8)]}.values())
        before = head(self.crew)
        answered = {call[0]: (call, reply) for call, reply in zip(calls, self.send(*calls), strict=True)}
        moments = [copy.deepcopy(self.model)]
        for who in dict.fromkeys(event["actor"] for event in since(self.crew, before)):
            self.judge(*answered.pop(who))
            moments.append(copy.deepcopy(self.model))
        for (who, action, _), reply in answered.values():
            assert (action, reply["task"]) == ("task_claim_next", None)
            assert any(model.level(who) >= 2 and not model.next_in_line(who) for model in moments)
        self.check_views(rng)

    @rule(rng=dice)
    def time_passes(self, rng):
        seconds = rng.choice([500, 1000])  # never within 200 s of a lease's end, as the real clock also runs
        self.crew.clock.advance(seconds=seconds)
        self.model.now += seconds
        self.calls_come_one_at_a_time(rng)

    def judge(self, call, reply):
        try:
            expected = self.model.call(*call, reply.get("attempt"))
        except Refused as refused:
            expected, rules = {}, refused.rules
        else:
            rules = {None}
        assert reply.get("rule") in rules, (call, reply)
        assert {name: reply[name] for name in expected} == expected, call
        self.seen[reply.get("rule") or call[1]] += 1

    def check_views(self, rng):
        model, tasks = self.model, list(self.model.tasks.values())
        who = rng.choice(["aud", *(who for who in (*ROLES, *OWNERS) if model.level(who))])
        sample = rng.sample(tasks, min(len(tasks), 2))
        reads = [(who, "board", {"limit": 200}), (who, "inbox", {"limit": 200})]
        board, inbox, *packets = self.send(*reads, *[(who, "task_get", {"task": task.key}) for task in sample])

        assert board["counts"] == {state: sum(task.state == state for task in tasks) for state in STATES}
        columns = ("task", "version", "state", "holder", "stale", "claimable")
        assert sorted(tuple(card[name] for name in columns) for card in board["tasks"]) == sorted(
            (t.key, t.version, t.state, t.holder, model.stale(t), model.shown_free_for(who, t)) for t in tasks
        )
        in_line = [task.key for task in sorted(tasks, key=lambda task: task.priority) if not task.closed]
        assert [card["task"] for card in board["tasks"][: len(in_line)]] == in_line
        assert sorted((item["task"], item["kind"]) for item in inbox["items"] if "item" not in item) == sorted(
            (t.key, "stale" if t.state == "active" else t.state)
            for t in tasks
            if t.state in ("blocked", "review") or model.stale(t)
        )
        [turn] = self.send((who, "whose_turn", {}))
        if "reviews" not in turn["more"]:
            reviews = {item["task"] for item in turn["items"] if item["kind"] == "review"}
            assert reviews == {t.key for t in tasks if t.state == "review" and who in model.approvers(t)}
        for task, packet in zip(sample, packets, strict=True):
            shown = packet["owner"], packet["revision"], packet["approvers"], len(packet["evidence"])
            assert shown == (task.owner, task.revision, model.approvers(task), len(task.results))
            assert (packet["checkpoint"] or {}).get("by") == task.noted_by

    def teardown(self):
        assert_views_equal_a_rebuild(self.crew)


def test_the_server_does_what_the_model_predicts(cluster):
    seen = Counter()
    options = settings(
        max_examples=30,
        stateful_step_count=30,
        deadline=None,
        database=None,
        phases=[Phase.generate],
        suppress_health_check=list(HealthCheck),
    )
    with serving(new_database(cluster)) as server:
        run_state_machine_as_test(seed(1)(lambda: Board(server, seen)), settings=options)

    assert seen["task_approve"] >= 20, seen
    assert set(seen) >= {
        *("task_claim_next", "task_release", "task_request_changes", "task_transfer", "agent_update", "member.last"),
        *("access.project", "access.role", "access.person_only", "task.not_found", "version.stale", "task.claimed"),
        *("task.closed", "task.state", "task.dependencies", "task.dependents", "task.no_checkpoint", "lease.expired"),
        *("attempt.superseded", "review.contributor", "review.revision", "review.evidence", "review.guidance"),
    }, seen
