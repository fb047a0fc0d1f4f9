from tests.support.actions.case import WEB, Case, name, words
from tests.support.crew import at


def _edit(crew, me):
    """Anyone who may work may send criteria back as they are."""
    criteria = [words()]
    tags = {"labels": [_label(crew, me)["name"]], "milestone": _milestone(crew, me)["name"]}
    task = crew.task(criteria=criteria, parent=crew.task()["task"])
    texts = {"title": words(), "description": words(), "criteria": criteria}
    return {**at(task), **texts, **tags, "due": "2030-01-31", "dependencies": [crew.task()["task"]]}


def _label(crew, me):
    return crew.ana.label_save(**WEB, name=name())


def _milestone(crew, me):
    return crew.ana.milestone_save(**WEB, name=name())


def _saved(crew, me):
    return {**WEB, "name": name(), "description": words()}


def _plan(crew, me):
    held = crew.claimed(me)
    return {"task": held["task"], "attempt": held["attempt"], "plan": words(), "checklist": [{"text": words()}]}


CASES = {
    "task_plan": Case("work", _plan),
    "roadmap": Case("view", lambda crew, me: WEB),
    "search": Case("view", lambda crew, me: {**WEB, "query": "works"}),
    "task_edit": Case("work", _edit),
    "task_archive": Case("own", lambda crew, me: at(crew.ana.task_state(**at(crew.task()), state="cancelled"))),
    "label_save": Case("plan", _saved),
    "milestone_save": Case("plan", _saved),
    "label_remove": Case("own", _label),
    "milestone_remove": Case("own", _milestone),
}
