from datetime import timedelta

import pytest

from tests.support.crew import REVISION, at, passing


def test_flow_sums_what_happened_in_the_callers_projects(crew):
    crew.clock.advance(hours=24 - crew.clock.now().hour)  # so that it all falls on one day
    crew.ana.project_create(key="HR", name="Private")
    crew.task(project="HR")
    quick, sent_back = crew.submitted(), crew.submitted(crew.rival)
    crew.clock.advance(minutes=5)
    crew.bot.refused("access.person_only", "task_approve", **at(quick), revision=REVISION)
    crew.ana.task_approve(**at(quick), revision=REVISION)
    crew.clock.advance(minutes=115)
    again = crew.bot.task_claim(**at(crew.ana.task_request_changes(**at(sent_back), note="Again")))
    again = crew.bot.task_submit(**at(again), attempt=again["attempt"], revision=REVISION, evidence=passing())
    crew.ana.task_approve(**at(again), revision=REVISION)
    crew.ana.task_state(**at(crew.task()), state="cancelled")

    flow = crew.bot.flow()

    assert len(flow["days"]) == 30
    assert flow["days"][-1] == {"day": flow["until"], "created": 3, "done": 2, "cancelled": 1}
    assert {row["state"]: row["stays"] for row in flow["time_in_state"]} == {
        "ready": 4,
        "active": 3,
        "blocked": 0,
        "review": 3,
    }
    assert flow["review_wait"]["mean_seconds"] == pytest.approx(125 * 60 / 3, abs=30)
    assert flow["review_wait"]["within"] == {"10 minutes": 2, "1 hour": 0, "4 hours": 1, "1 day": 0, "longer": 0}
    assert flow["first_pass"] == [
        {"agent": "bot", "reviewed": 1, "accepted": 1, "rate": 1},
        {"agent": "rival", "reviewed": 1, "accepted": 0, "rate": 0},
    ]
    assert flow["refusals"] == [{"rule": "access.person_only", "count": 1}]


def test_a_span_covers_whole_days_and_stops_before_until(crew):
    crew.clock.advance(hours=24 - crew.clock.now().hour)
    crew.task()
    today = crew.clock.now().date()
    yesterday, tomorrow = today - timedelta(days=1), today + timedelta(days=1)

    assert [day["created"] for day in crew.ana.flow(since=yesterday, until=tomorrow)["days"]] == [0, 1]
    assert [day["created"] for day in crew.ana.flow(since=yesterday, until=today)["days"]] == [0]


@pytest.mark.parametrize(
    ("span", "field"),
    [
        ({"since": "2030-01-02", "until": "2030-01-01"}, "since"),
        ({"since": "2001-01-01"}, "since"),
        ({"until": "0001-01-01"}, "until"),
    ],
)
def test_an_impossible_span_is_refused(crew, span, field):
    assert crew.ana.refused("input.invalid", "flow", **span)["field"] == field
