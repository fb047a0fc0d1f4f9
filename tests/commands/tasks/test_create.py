from tests.support.crew import at

FORM = {"project": "WEB", "title": "Fix the form", "criteria": ["Works"]}


def test_dependencies_are_existing_uncancelled_tasks_of_the_project(crew):
    crew.ana.project_create(key="API", name="API")
    crew.task(project="API")
    crew.ana.task_state(**at(crew.task()), state="cancelled")
    for key, rule in {"API-1": "input.invalid", "WEB-1": "task.dependencies", "WEB-2": "task.not_found"}.items():
        crew.ana.refused(rule, "task_create", **FORM, dependencies=[key])
    assert crew.task() == {"task": "WEB-2", "version": 1, "state": "ready"}
    assert crew.ana.task_get(task=crew.task(dependencies=["web-2", "WEB-2"])["task"])["dependencies"] == ["WEB-2"]


def test_a_caller_that_repeats_a_title_within_ten_minutes_hears_the_first_key(crew):
    crew.bot.task_create(**FORM)
    crew.clock.advance(minutes=9)
    reworded = FORM | {"title": " fix  THE form", "criteria": ["It works"]}
    assert crew.bot.refused("task.duplicate", "task_create", **reworded)["task"] == "WEB-1"
    assert crew.ana.task_create(**FORM)["task"] == "WEB-2"
    crew.clock.advance(minutes=1)
    assert crew.bot.task_create(**FORM)["task"] == "WEB-3"


def test_a_title_is_a_duplicate_while_any_of_its_recent_tasks_is_open(crew):
    first, second = crew.ana.task_create(**FORM), crew.ana.task_create(**FORM, allow_duplicate=True)
    assert crew.ana.refused("task.duplicate", "task_create", **FORM)["task"] == first["task"]
    crew.ana.task_state(**at(second), state="cancelled")
    crew.ana.refused("task.duplicate", "task_create", **FORM)
    crew.ana.task_state(**at(first), state="cancelled")
    assert crew.ana.task_create(**FORM)["task"] == "WEB-3"
