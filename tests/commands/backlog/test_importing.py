from tests.support.actions import head, since
from tests.support.crew import Client, at
from tests.support.races import at_once


def item(source, **fields):
    return {"source": source, "title": f"Task {source}", **fields}


def test_finished_work_arrives_as_imported_and_is_nobodys_throughput(crew):
    crew.ana.task_import(items=[item("a", state="done"), item("b", dependencies=["a"])])

    done, report = crew.ana.task_get(task="WEB-1"), crew.ana.task_report(task="WEB-1")
    assert (done["state"], done["imported"], done["source"], done["approved_by"]) == ("done", True, "a", None)
    assert (report["overview"]["approval"], report["overview"]["imported"]) == (None, True)
    assert "imported" in crew.ana.task_report(task="WEB-1", format="markdown")["markdown"]
    assert {(day["created"], day["done"]) for day in crew.ana.flow()["days"]} == {(0, 0)}
    audited = crew.server.sql("SELECT task, source, arrived FROM audit.imports WHERE team = %s ORDER BY 1", crew.team)
    assert audited == [("WEB-1", "a", "done"), ("WEB-2", "b", "ready")]
    assert crew.bot.task_claim_next()["task"] == "WEB-2"


def test_the_past_board_shows_an_import_as_it_was(crew):
    items = [item("a", state="done"), item("b", parent="a", blocks=["a"], state="done"), item("c", state="cancelled")]
    crew.ana.task_import(items=[*items, item("d"), item("e", dependencies=["d"])])
    then = crew.ana.board()
    crew.bot.task_claim_next()

    past = crew.ana.board(as_of=then["position"])

    assert past["counts"] == then["counts"]
    assert [task["task"] for task in past["tasks"]] == [task["task"] for task in then["tasks"]]


def test_importing_mentions_and_wakes_nobody(crew):
    text = f"@{crew.mia.handle} @{crew.ace.handle}"
    before = head(crew)
    crew.ana.task_import(items=[item("a", description=text, comments=[text])])

    assert [event["type"] for event in since(crew, before)] == ["task.created", "comment.created"]
    assert crew.mia.inbox()["items"] == []


def test_imports_and_creations_in_one_batch_share_no_number_and_no_source(crew):
    def call(action, **args):
        return crew.server.gate.call(action, args, crew.ana.token, "rest")

    calls = [call("task_import", items=[item("a"), item("b")]) for _ in range(3)]
    calls += [call("task_create", title=f"New {n}", criteria=["Works"]) for n in range(3)]
    assert not [result for result in at_once(crew.server, calls) if isinstance(result, Exception)]
    assert [event["subject"] for event in crew.events("task.created")] == [f"WEB-{n}" for n in range(1, 6)]


def test_a_batch_that_could_never_finish_or_reuses_a_source_is_refused_whole(crew):
    crew.ana.task_import(items=[item("a"), item("b", dependencies=["a"])])

    crew.ana.refused("task.cycle", "task_import", items=[item("c"), item("d", parent="a", dependencies=["b"])])
    crew.ana.refused("task.cycle", "task_import", items=[item("c"), item("d", dependencies=["c"], blocks=["c"])])
    crew.ana.refused("input.invalid", "task_import", items=[item("c"), item("d", dependencies=["z"])])
    crew.ana.refused("input.invalid", "task_import", items=[item("c"), item("a", title="Another")])

    assert len(crew.events("task.created")) == 2


def test_an_export_pages_through_comments_and_keeps_them_from_a_token_without_the_scope(crew):
    crew.ana.task_import(items=[item("a", comments=list("12345")), item("b"), item("c", comments=["6"]), item("d")])
    seen, page = [], {"cursor": "1.0"}
    while page["cursor"]:
        page = crew.vic.task_export(project="WEB", limit=2, cursor=page["cursor"])
        seen += [(task["source"], "".join(each["text"]["text"] for each in task["comments"])) for task in page["tasks"]]

    assert seen == [("a", "12"), ("a", "34"), ("a", "5"), ("b", ""), ("c", "6"), ("d", "")]
    narrow = Client(crew.server, crew.ana.token_create(scopes=["tasks:read"])["token"]).task_export(project="WEB")
    assert (narrow["with_comments"], narrow["tasks"][0]["comments"]) == (False, [])


def test_auditors_see_that_a_subtask_arrived_closed(crew):
    children = [item(state, parent="epic", state=state) for state in ("ready", "done", "cancelled")]
    crew.ana.task_import(items=[item("epic"), *children])

    audited = crew.server.sql("SELECT arrived FROM audit.imports WHERE team = %s ORDER BY task", crew.team)
    assert audited == [("ready",), ("ready",), ("done",), ("cancelled",)]


def test_a_task_cannot_go_under_its_own_subtask_by_way_of_a_finished_one(crew):
    crew.ana.task_import(items=[item("a"), item("b", parent="a", state="done"), item("c", parent="b"), item("d")])
    top = at(crew.ana.task_get(task="WEB-1"))

    crew.bot.refused("task.cycle", "task_edit", **top, parent="WEB-3")
    crew.bot.task_edit(**top, parent="WEB-4")
    assert [each["task"] for each in crew.bot.task_get(task="WEB-4")["subtasks"]] == ["WEB-1", "WEB-2", "WEB-3"]


def test_a_task_that_arrived_done_gives_lessons(crew):
    crew.ana.task_import(items=[item("a", state="done", comments=["Warm it"]), item("b", title="Cache")])
    draft = crew.bot.learning_draft(task="WEB-1", lesson="Warm the cache", applies_when="Always", limitations="None")
    crew.bot.learning_publish(learning=draft["learning"], version=draft["version"])

    [lesson] = crew.bot.task_claim_next()["lessons"]
    assert (lesson["task"], lesson["revision"]) == ("WEB-1", None)
    assert {hit["kind"] for hit in crew.vic.search(query="warm")["results"]} == {"comment", "lesson"}
