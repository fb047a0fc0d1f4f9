import psycopg
import pytest

from projections import audit_search
from tests.ops.client.shell import Shell
from tests.projections.pages import LONGEST_TITLE, walk
from tests.support.crew import REVISION, Client, at


def positions(events):
    return [event["position"] for event in events]


def read(client, **args):
    return walk(client, "audit", "events", **args)


def test_each_filter_gives_exactly_the_matching_events(crew):
    held = crew.submitted()
    crew.bot.refused("access.person_only", "task_approve", **at(held), revision=REVISION)
    crew.rival.refused("task.claimed", "task_claim", **at(held))
    crew.ana.project_create(key="API", name="API")
    aud, token_id = crew.aud, crew.bot.whoami()["token_id"]
    log = crew.events()
    moment = crew.events("task.submitted")[0]
    for filters, matches in [
        ({}, lambda e: True),
        ({"project": "api"}, lambda e: e["project"] == "API"),
        ({"task": "web-1"}, lambda e: e["subject"] == "WEB-1"),
        ({"actor": "Bot", "type": "call.refused"}, lambda e: (e["actor"], e["type"]) == ("bot", "call.refused")),
        ({"rule": "task.claimed"}, lambda e: e["data"].get("rule") == "task.claimed"),
        ({"token_id": token_id}, lambda e: e["token_id"] == token_id),
        ({"after": 5}, lambda e: e["position"] > 5),
        ({"since": moment["at"]}, lambda e: e["position"] >= moment["position"]),
        ({"until": moment["at"]}, lambda e: e["position"] < moment["position"]),
    ]:
        expected = positions(filter(matches, log))
        assert expected
        assert positions(read(aud, **filters)) == expected
        assert positions(read(aud, **filters, order="desc", limit=4)) == expected[::-1]


@pytest.mark.parametrize("paging", [{}, {"limit": 3, "order": "desc"}])
def test_maintainers_see_their_projects_and_admins_changes_of_access(crew, paging):
    crew.ana.project_create(key="API", name="API")
    crew.task(project="API")
    abe, maintainer = crew.person("abe", "admin"), crew.max
    crew.ana.project_member(project="API", handle="max", role="member")
    crew.rival.refused("task.claimed", "task_claim", **at(crew.claimed()))
    narrowed = Client(crew.server, crew.ana.token_create(projects=["WEB"])["token"])
    log = crew.events()
    web = [event for event in log if event["project"] == "WEB"]
    access = [event for event in log if not event["type"].startswith(("task.", "call."))]
    for client, expected in [(maintainer, web), (narrowed, web), (abe, access), (crew.ana, log)]:
        assert sorted(positions(read(client, **paging))) == positions(expected)
    assert read(abe, task="WEB-1") == []
    maintainer.refused("access.role", "audit", project="API")
    crew.mia.refused("access.role", "audit")


def test_a_teams_only_person_sees_the_whole_log(crew):
    crew.task()
    crew.ana.refused("task.not_found", "task_get", task="GONE-1")
    assert positions(read(crew.ana)) == positions(crew.events())


def test_an_admin_is_not_told_which_unreadable_tasks_an_agent_held(crew):
    crew.claimed()
    abe = crew.person("abe", "admin")
    abe.agent_update(handle="bot", version=1, owner="ana")
    assert [read(client, type="agent.updated")[0]["data"]["holding"] for client in (abe, crew.aud)] == [[], ["WEB-1"]]


def test_one_huge_event_is_cut_to_fit_a_page_unless_full(crew):
    crew.submitted(title=LONGEST_TITLE, description="\x01" * 600, criteria=[LONGEST_TITLE] * 100)
    assert [event["truncated"] for event in read(crew.ana, task="WEB-1")] == [True, False, True]
    [whole] = crew.ana.audit(type="task.created", full=True)["events"]
    assert [criterion["text"] for criterion in whole["data"]["criteria"]] == [LONGEST_TITLE] * 100


@pytest.mark.parametrize("examined", [1, 4])
def test_combined_filters_miss_nothing_when_a_page_ends_early(crew, monkeypatch, tmp_path, examined):
    crew.ana.project_create(key="API", name="API")
    for _ in range(3):
        crew.rival.refused("task.claimed", "task_claim", **at(crew.submitted()))
        crew.task(project="API")
    readers, middle = (crew.aud, crew.max, crew.ana, crew.person("abe", "admin")), crew.events("task.submitted")[1]
    searches = [
        {"actor": "ana", "type": "task.created"},
        {"actor": "bot", "type": "task.created"},
        {"project": "WEB", "rule": "task.claimed", "actor": "rival"},
        {"actor": "ana", "project": "WEB", "after": 6, "until": middle["at"]},
        {"type": "token.created"},
    ]

    def found():
        return [
            positions(read(reader, **filters, order=order, limit=2))
            for reader in readers
            for filters in searches
            for order in ("asc", "desc")
        ]

    expected = found()
    assert expected[0] == positions(crew.events("task.created"))
    monkeypatch.setattr(audit_search, "MOST_EXAMINED", examined)
    assert found() == expected
    shell = Shell(tmp_path, crew.server.url, crew.aud.token)
    assert shell.json("audit", "--actor", "bot", "--type", "task.created")["cursor"] is None


def test_a_search_that_pauses_says_to_go_on(crew, monkeypatch):
    crew.submitted(), crew.submitted()
    filters = {"actor": "bot", "type": "task.created"}
    assert "next" not in crew.aud.audit(**filters)
    monkeypatch.setattr(audit_search, "MOST_EXAMINED", 1)
    page = crew.aud.audit(**filters)
    assert page["events"] == []
    assert page["cursor"]
    assert "Repeat it with this cursor" in page["next"]


def test_an_admin_does_not_see_sessions_that_are_outside_every_project(crew):
    crew.ana.project_create(key="API", name="API")
    crew.ana.project_member(project="API", handle=crew.mia.handle, role="member")  # so that no project is implied
    crew.mia.session_report(session="mine", state="idle")

    def sessions(client):
        return [event["project"] for event in read(client) if event["stream"].startswith("session:")]

    assert (sessions(crew.aud), sessions(crew.ana)) == ([None], [])


def test_an_admins_pages_can_use_the_index_of_changes_of_access(server):
    with psycopg.connect(server.database) as conn:
        conn.execute("CREATE TEMP TABLE copied (LIKE crewlog.events)")
        [(made,)] = conn.execute("SELECT pg_get_indexdef('crewlog.events_of_access'::regclass)")
        conn.execute(made.replace("crewlog.events", "copied"))  # with no other index for the planner to prefer
        conn.execute("SET enable_seqscan = off")
        plan = conn.execute(f"EXPLAIN SELECT * FROM copied WHERE team = %s AND {audit_search.ACCESS_CHANGE}", ["a"])
        assert "events_of_access" in str(plan.fetchall())
