from tests.support.actions.case import WEB, Case, words
from tests.support.crew import REVISION, at


def _checkpointed(crew, me):
    held = crew.claimed(me)
    return held | at(me.task_checkpoint(**held, checkpoint="Half done", next_step="Finish"))


def _next(crew, me):
    crew.task()
    return {"project": "WEB", "agent": words()}


def _submission(crew, me):
    evidence = [{"criterion": 0, "check": words(), "status": "pass", "revision": REVISION}]
    return {**crew.claimed(me), "revision": REVISION, "evidence": evidence, **crew.artifact, "summary": words()}


def _any_task(crew, me):
    return {"task": crew.task()["task"]}


CASES = {
    "flow": Case("view", lambda crew, me: WEB),
    "whose_turn": Case("view", lambda crew, me: WEB),
    "task_history": Case("view", _any_task),
    "task_graph": Case("view", _any_task),
    "board": Case("view", lambda crew, me: WEB),
    "inbox": Case("view", lambda crew, me: WEB),
    "task_get": Case("view", _any_task),
    "task_create": Case(
        "work", lambda crew, me: {**WEB, "title": words(), "criteria": [words()], "description": words()}
    ),
    "task_claim": Case("work", lambda crew, me: {**at(crew.task()), "agent": words()}),
    "task_claim_next": Case("work", _next),
    "task_checkpoint": Case("work", lambda crew, me: {**crew.claimed(me), "checkpoint": words(), "next_step": words()}),
    "task_state": Case("work", lambda crew, me: {**crew.claimed(me), "state": "blocked", "next_step": words()}),
    "task_release": Case("work", _checkpointed),
    "task_submit": Case("work", _submission),
    "task_transfer": Case("own", lambda crew, me: {**at(crew.claimed(me)), "owner": crew.max.handle}),
    "task_approve": Case("review", lambda crew, me: {**at(crew.submitted()), "revision": REVISION}),
    "task_request_changes": Case("review", lambda crew, me: {**at(crew.submitted()), "note": words()}),
    "task_assign": Case("work", lambda crew, me: {**at(crew.task()), "assignee": crew.mia.handle}),
}
