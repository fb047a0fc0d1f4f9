import json

from tests.support.crew import at


def test_history_keeps_every_checkpoint_and_shows_no_attempt(crew):
    held = crew.claimed()
    for number in range(3):
        held |= at(crew.bot.task_checkpoint(**held, checkpoint=f"Step {number}", next_step="Go on"))
    crew.bot.task_release(**held)

    first = crew.rival.task_history(task="WEB-1", limit=4)
    rest = crew.rival.task_history(task="WEB-1", cursor=first["cursor"])

    assert [step["version"] for step in first["steps"] + rest["steps"]] == [6, 5, 4, 3, 2, 1]
    assert [step["text"] and step["text"]["text"] for step in first["steps"]] == [None, "Step 2", "Step 1", "Step 0"]
    assert held["attempt"] not in json.dumps([first, rest])
    crew.rival.refused("task.not_found", "task_history", task="WEB-2")


def test_the_graph_reaches_two_steps_each_way(crew):
    crew.task()
    for number in range(1, 7):
        crew.task(dependencies=[f"WEB-{number}"])

    graph = crew.vic.task_graph(task="WEB-4")

    assert [(node["task"], node["level"], node["dependencies"]) for node in graph["tasks"]] == [
        ("WEB-2", -2, []),
        ("WEB-3", -1, ["WEB-2"]),
        ("WEB-4", 0, ["WEB-3"]),
        ("WEB-5", 1, ["WEB-4"]),
        ("WEB-6", 2, ["WEB-5"]),
    ]
    crew.vic.refused("task.not_found", "task_graph", task="WEB-99")


def test_a_wide_graph_is_cut_and_says_so(crew):
    crew.task()
    for _ in range(12):
        crew.task(dependencies=["WEB-1"])

    graph = crew.ana.task_graph(task="WEB-1")

    assert (len(graph["tasks"]), graph["truncated"]) == (9, True)
