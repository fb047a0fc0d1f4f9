def test_a_finished_import_is_shown_as_imported_and_not_as_approved(crew, visit):
    crew.ana.task_import(items=[{"source": "jira:A-1", "title": "Old", "state": "done"}])

    text = visit(crew.vic).get("/tasks/WEB-1").text

    assert all(words in text for words in ("Imported as done", "jira:A-1", "imported it"))
    assert "Approved by" not in text
