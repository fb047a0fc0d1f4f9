from tests.model.batches import assert_views_equal_a_rebuild, in_one_batch
from tests.support.actions import head
from tests.support.crew import REVISION, Run, at


def keys(board):
    return [card["task"] for card in board["tasks"]]


def test_an_empty_value_changes_nothing_and_clear_empties(crew):
    crew.ana.label_save(name="bug")
    crew.ana.milestone_save(name="v1")
    filled = {"description": "Why", "labels": ["bug"], "milestone": "v1", "due": "2030-01-31"}
    filled |= {"dependencies": [crew.task()["task"]], "parent": crew.task()["task"]}
    task = at(crew.task(title="Same", **filled))

    blank = dict.fromkeys(filled, "") | {"labels": [], "dependencies": [], "criteria": [], "priority": None}
    assert at(crew.mia.task_edit(**task, **blank)) == task
    assert at(crew.mia.task_edit(**task, **filled, title="Same", criteria=["Works"])) == task
    crew.ana.refused("input.invalid", "task_edit", **task, due="2031-01-01", clear=["due"])
    crew.ana.task_edit(**task, clear=list(filled))

    packet = crew.ana.task_get(task=task["task"])
    assert [name for name in filled if packet[name]] == []
    assert set(crew.ana.task_history(task=task["task"])["steps"][0]["changed"]) == set(filled)
    crew.ana.refused("version.stale", "task_edit", **task, title="Late")


def test_only_a_maintainer_in_person_lowers_the_bar(crew):
    task = at(crew.task(dependencies=[crew.task()["task"]], parent=crew.task()["task"]))
    other = crew.task()["task"]
    for change in ({"criteria": ["Easy"]}, {"dependencies": [other]}, {"parent": other}, {"clear": ["parent"]}):
        crew.mia.refused("access.role", "task_edit", **task, **change)
        crew.ace.refused("access.person_only", "task_edit", **task, **change)
    assert crew.bot.task_edit(**task, dependencies=["WEB-1", other])["version"] == 2


def test_held_work_is_edited_by_its_holder_or_a_maintainer_and_keeps_its_lease(crew):
    held = crew.claimed()
    crew.mia.refused("task.claimed", "task_edit", **at(held), title="Mine")
    crew.bot.refused("task.state", "task_edit", **held, dependencies=[crew.task()["task"]])
    held |= at(crew.bot.task_edit(**held, title="Better"))
    crew.clock.advance(minutes=5)
    renewed = crew.bot.task_plan(**held, plan="Think")["lease_until"]

    assert crew.max.task_edit(**at(held), description="More")["lease_until"] == renewed
    crew.bot.refused("version.stale", "task_checkpoint", **held, checkpoint="Half", next_step="Rest")


def test_only_new_criteria_end_a_review(crew):
    task = crew.submitted()
    edited = crew.ana.task_edit(**at(task), priority=0, title="Renamed")
    assert edited["state"] == "review"
    crew.ana.refused("version.stale", "task_approve", **at(task), revision=REVISION)

    edited = crew.ana.task_edit(**at(edited), criteria=["Works", "Fast"])
    packet = crew.ana.task_get(task=task["task"])
    assert (packet["state"], packet["holder"], packet["evidence"]) == ("active", "bot", [])
    crew.ana.refused("task.state", "task_approve", **at(edited), revision=REVISION)


def test_a_past_board_has_the_priorities_of_its_time(crew):
    first, second = crew.task(), crew.task()
    boards = [crew.ana.board()]
    for task, priority in ((second, 0), (first, 0), (second, 4)):
        task |= crew.ana.task_edit(**at(task), priority=priority)
        boards.append(crew.ana.board())

    assert keys(boards[1]) == ["WEB-2", "WEB-1"]
    assert [crew.ana.board(as_of=board["position"]) for board in boards] == boards
    assert_views_equal_a_rebuild(crew)


def test_an_assignments_wake_follows_edited_dependencies(crew):
    blocker = crew.task()["task"]
    task = crew.ana.task_assign(**at(crew.task()), assignee=crew.ace.handle)
    for _ in ("while it is queued", "after its run has ended"):
        task = crew.ana.task_edit(**at(task), dependencies=[blocker])
        assert crew.ace.wake_next()["wake"] is None
        task = crew.ana.task_edit(**at(task), clear=["dependencies"])
        Run(crew.ace).finish()
        assert crew.ace.wake_next()["wake"] is None


def test_a_wake_is_due_when_a_dependency_is_added_and_done_in_one_batch(crew):
    review = crew.submitted()
    task = crew.ana.task_assign(**at(crew.task(dependencies=[crew.task()["task"]])), assignee=crew.ace.handle)
    in_one_batch(
        crew,
        (crew.ana, "task_edit", {**at(task), "dependencies": [review["task"]]}),
        (crew.ana, "task_approve", {**at(review), "revision": REVISION}),
    )
    assert crew.ace.wake_next()["task"] == task["task"]
    assert_views_equal_a_rebuild(crew)


def test_a_duplicate_has_the_same_title_and_parent_now(crew):
    one, other = crew.task()["task"], crew.task()["task"]
    first = crew.task(title="Add tests", parent=one)
    crew.task(title="Add tests", parent=other)
    crew.ana.refused("task.duplicate", "task_create", title="add tests", criteria=["Works"], parent=one)
    crew.ana.task_edit(**at(first), title="Add unit tests")
    crew.task(title="Add tests", parent=one)


def test_archiving_hides_closed_work_and_keeps_its_version(crew):
    task = crew.task()
    crew.ana.refused("task.state", "task_archive", task="WEB-1")
    task = crew.ana.task_state(**at(task), state="cancelled")
    before = head(crew)
    assert [at(crew.mia.task_archive(task="WEB-1")) for _ in range(2)] == [at(task)] * 2

    board, archive = crew.ana.board(), crew.ana.board(archived=True)
    assert (keys(board), board["counts"]["cancelled"]) == ([], 0)
    assert (keys(archive), archive["counts"]["cancelled"]) == (["WEB-1"], 1)
    assert keys(crew.ana.board(as_of=before)) == ["WEB-1"]
    assert_views_equal_a_rebuild(crew)
    crew.mia.task_archive(task="WEB-1", restore=True)
    assert keys(crew.ana.board()) == ["WEB-1"]
