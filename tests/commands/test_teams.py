from tests.support.crew import Client


def test_a_new_team_shares_nothing_with_the_one_that_it_was_started_from(crew):
    task, founded = crew.task(), crew.mia.team_create(name="Mia's Café")
    there = Client(crew.server, founded["token"])
    me = there.whoami()
    assert (me["team"], me["handle"], me["role"], me["projects"]) == (founded["team"], "mia", "admin", [])
    there.project_create(key="WEB", name="Another")
    there.refused("task.not_found", "task_get", task=task["task"])
    there.refused("token.not_found", "token_revoke", token_id=crew.ana.whoami()["token_id"])
    assert [person["handle"] for person in there.people()["people"]] == ["mia"]
    assert crew.mia.whoami()["role"] == "member"
