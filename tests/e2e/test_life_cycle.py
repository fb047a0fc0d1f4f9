from tests.support.crew import REVISION, at, passing


def test_an_agent_works_a_task_and_a_person_approves_it(crew):
    first = crew.task(title="Ship the form", description="All of it")
    second = crew.task(dependencies=[first["task"]], priority=0)

    claim = crew.bot.task_claim_next()
    held = {**at(claim), "attempt": claim["attempt"]}
    held |= at(crew.bot.task_checkpoint(**held, checkpoint="Half done", next_step="Test it", branch="form"))
    submitted = crew.bot.task_submit(**held, revision=REVISION, evidence=passing())
    crew.mia.refused("access.role", "task_approve", **at(submitted), revision=REVISION)
    assert [(item["kind"], item["task"]) for item in crew.ana.inbox()["items"]] == [("review", "WEB-1")]
    assert crew.bot.task_claim_next()["waiting"] == [second["task"]]
    done = crew.ana.task_approve(**at(submitted), revision=REVISION)

    assert done == {"task": "WEB-1", "version": 5, "state": "done"}
    assert claim["title"]["text"] == "Ship the form"
    assert crew.bot.task_get(task="web-1")["checkpoint"]["kind"] == "agent_text"
    assert [(task["task"], task["claimable"]) for task in crew.bot.board()["tasks"]] == [
        ("WEB-2", True),
        ("WEB-1", False),
    ]
    assert [event["type"] for event in crew.aud.audit(task="WEB-1", since="2020-01-01")["events"]] == [
        "task.created",
        "task.claimed",
        "task.checkpointed",
        "task.submitted",
        "call.refused",
        "task.approved",
    ]
