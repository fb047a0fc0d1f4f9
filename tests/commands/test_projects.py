from datetime import datetime

from tests.support.crew import at


def test_a_projects_creator_is_its_first_maintainer_and_its_key_is_taken(crew):
    assert crew.ana.project_create(key="api", name="API") == {"project": "API"}
    assert crew.ana.whoami()["roles"] == {"API": "maintainer", "WEB": "maintainer"}
    crew.ana.refused("project.exists", "project_create", key="Api", name="Again")
    crew.ana.refused("input.invalid", "task_create", title="Where?", criteria=["Works"])


def test_only_an_admin_lets_owners_review(crew):
    crew.max.refused("access.role", "project_update", review_policy="owner_reviews")
    crew.ana.project_update(review_policy="owner_reviews")
    crew.max.project_update(review_policy="independent")
    assert crew.max.projects()["projects"][0]["review_policy"] == "independent"


def test_an_update_changes_only_what_it_names(crew):
    crew.ana.project_update(repository="https://example.com/web")
    crew.ana.project_update(lease_seconds=60)
    [web] = crew.ana.projects()["projects"]
    assert (web["name"]["text"], web["repository"]) == ("Website", "https://example.com/web")
    claim = crew.ana.task_claim(**at(crew.task()))
    lease = datetime.fromisoformat(claim["lease_until"]) - datetime.fromisoformat(claim["attempts"][0]["started_at"])
    assert lease.total_seconds() == 60


def test_an_admin_manages_a_project_without_reading_it(crew):
    abe, task = crew.person("abe", "admin"), crew.task()
    abe.project_member(project="WEB", handle=crew.vic.handle, role="member")
    abe.refused("access.project", "project_member", project="NOPE", handle="vic", role="member")
    abe.refused("task.not_found", "task_get", task=task["task"])
    assert abe.board()["tasks"] == []
