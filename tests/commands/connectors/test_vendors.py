import json
import threading
from base64 import b64decode, b64encode
from concurrent.futures import ThreadPoolExecutor

import pytest

from commands.keyring import Keyring
from commands.outside import effects
from tests.support.actions import stored
from tests.support.outside import KEY, SHA
from tests.support.races import eventually, together
from tests.support.server import serving

ITEMS = {
    "linear": ("ENG-1", "https://linear.app/acme/issue/ENG-1/login", "Login fails"),
    "jira": ("OPS-7", "{origin}/browse/OPS-7?x=1", "Slow cart"),
    "sentry": ("APP-1F", "https://acme.sentry.io/issues/77/", "TypeError"),
}
COMMENT = {"item": "ENG-1", "act": "comment", "text": "Fixed"}


def free(crew, name, *abilities):
    crew.vendor.add(crew.ana, name)
    crew.set(crew.envoy, {f"integration:{name}:{each}": "alone" for each in abilities})
    return crew.envoy


@pytest.mark.parametrize("name", ITEMS)
def test_a_tracker_is_read_imported_once_and_commented_on(crew, name):
    key, url, title = ITEMS[name]
    agent, url = free(crew, name, "import", "comment"), url.format(origin=crew.vendor.origin)

    result = agent.outside_lookup(item=url)["result"]
    assert (result["kind"], result["by"], json.loads(result["text"])["title"]) == (
        "human_text",
        f"(outside: {name})",
        title,
    )
    assert set(together([lambda i=item: agent.outside_import(item=i)["imported"] for item in (key.lower(), url)])) == {
        "WEB-1"
    }
    task = crew.ana.task_get(task="WEB-1")
    assert (task["title"]["kind"], task["title"]["text"]) == ("human_text", title)
    assert task["description"]["text"].startswith("Imported from http")

    agent.outside_act(item=key, act="comment", text="Fixed", task="WEB-1")
    [sent] = crew.vendor.writes
    assert "By envoy for ana, from Crewlog: https://crew.example/tasks/WEB-1" in json.dumps(sent.body)
    basic = "Basic " + b64encode(f"ana@example.com:{KEY}".encode()).decode()
    assert sent.headers["authorization"] == {"linear": KEY, "jira": basic, "sentry": f"Bearer {KEY}"}[name]


def test_only_sentry_resolves_and_an_item_must_name_one_tracker(crew):
    agent = free(crew, "sentry", "resolve")
    agent.outside_act(item="APP-1F", act="resolve")
    assert [(each.method, each.body) for each in crew.vendor.writes] == [("PUT", {"status": "resolved"})]

    crew.vendor.add(crew.ana, "linear")
    assert agent.refused("input.invalid", "outside_lookup", item="ENG-1")["field"] == "connector"
    agent.refused("input.invalid", "outside_act", item="ENG-1", connector="linear", act="resolve")
    for item in ("https://elsewhere.example/acme/issue/ENG-1", "../../admin"):
        assert agent.refused("input.invalid", "outside_lookup", item=item)["field"] == "item"


def test_github_acts_on_the_projects_repository_at_exact_commits(crew):
    crew.vendor.add(crew.ana, "github")
    agent = crew.envoy
    agent.refused("input.invalid", "github_merge", number=5, head=SHA)
    crew.ana.project_update(repository="https://github.com/acme/web")
    crew.set(agent, {"integration:github:deploy": "ask"})
    docs = {"branch": "main", "content": "# Café\n", "message": "Fix"}
    for path in ("src/a.py", "../a.md", ".github/a.md"):
        agent.refused("input.invalid", "github_edit_docs", path=path, **docs)

    assert agent.github_open_pr(head="fix", base="main", title="Fix")["state"] == "done"
    cards = [
        agent.github_merge(number=5, head=SHA),
        agent.github_edit_docs(path="docs/a.md", **docs),
        agent.github_deploy(commit=SHA),
    ]
    assert [crew.ana.approval_allow(approval=card["approval"])["state"] for card in cards] == ["done"] * 3
    _, merge, edit, deploy = (each.body for each in crew.vendor.writes)
    assert (merge["sha"], b64decode(edit["content"]).decode()) == (SHA, "# Café\n")
    assert (deploy["ref"], deploy["environment"], deploy["auto_merge"]) == (SHA, "production", False)

    card = agent.github_merge(number=5, head=SHA)
    crew.ana.project_update(repository="https://github.com/acme/other")
    assert (crew.ana.approval_allow(approval=card["approval"])["state"], len(crew.vendor.seen)) == ("void", 4)


LIMITED = {"errors": [{"message": "Slow down", "extensions": {"code": "RATELIMITED"}}]}


@pytest.mark.parametrize(
    ("answer", "read", "write"),
    [
        ((400, LIMITED, {"retry-after": 7}), "connector.rate_limited", None),
        ((429, {}, {"retry-after": 7}), "connector.rate_limited", None),
        ((401, {}, {}), "connector.key_refused", None),
        ((200, {"errors": [{"message": "Entity not found"}]}, {}), "outside.not_found", None),
        ((307, {}, {"location": "/elsewhere"}), "connector.redirect", None),
        ((502, {}, {}), "connector.failed", "outside.unknown"),
        ((200, ["odd"], {}), "connector.failed", "outside.unknown"),
        ((200, {}, {"content-encoding": "gzip"}), "connector.failed", "outside.unknown"),
        ((200, "x" * 3_000_000, {}), "connector.too_large", "outside.unknown"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_vendors_error_is_a_clear_refusal_that_replays_without_a_second_call(crew, answer, read, write):
    agent, crew.vendor.answer = free(crew, "linear", "comment"), lambda seen: answer

    assert agent.refused(read, "outside_lookup", item="ENG-1").get("retry_after") == answer[2].get("retry-after")
    first, again = (agent.refused(write or read, "outside_act", **COMMENT, idempotency_key="k") for _ in range(2))
    assert (again, len(crew.vendor.seen)) == (first, 2)


def test_a_slow_connector_holds_up_nothing_and_is_sent_a_bounded_number_of_calls(crew, monkeypatch):
    monkeypatch.setattr(effects, "QUEUE_SECONDS", 0.05)
    agent, go = free(crew, "linear"), threading.Event()
    crew.vendor.add(crew.ana, "jira")
    crew.vendor.answer = lambda seen: seen.path == "/graphql" and go.wait(20) and None
    slow = {"item": "ENG-1", "connector": "linear"}
    with ThreadPoolExecutor(8) as pool:
        calls = [pool.submit(agent.outside_lookup, **slow) for _ in range(8)]
        eventually(lambda: len(crew.vendor.seen) == 8)
        agent.refused("connector.busy", "outside_lookup", **slow)
        assert agent.outside_lookup(item="OPS-7", connector="jira")["state"] == "done"
        assert crew.task()["state"] == "ready"
        busy = "SELECT count(*) FROM pg_stat_activity WHERE datname = current_database() AND state LIKE 'idle in%%'"
        eventually(lambda: crew.server.sql(busy) == [(0,)], 3)
        go.set()
    assert {call.result()["state"] for call in calls} == {"done"}


def test_a_write_that_times_out_has_an_unknown_outcome(crew, monkeypatch):
    monkeypatch.setattr(effects, "CALL_SECONDS", 0.2)
    agent, go = free(crew, "linear", "comment"), threading.Event()
    crew.vendor.answer = lambda seen: go.wait(20) and None
    agent.refused("connector.timeout", "outside_lookup", item="ENG-1")
    agent.refused("outside.unknown", "outside_act", **COMMENT)
    go.set()


def test_a_key_is_in_no_table_reply_or_log_even_if_the_vendor_echoes_it(crew, capsys):
    replies = [crew.vendor.add(crew.ana, "jira", idempotency_key="k") for _ in range(2)]
    crew.vendor.answer = lambda seen: (400, {"errorMessages": [seen.headers["authorization"], KEY]}, {})
    replies += [
        crew.envoy.refused("outside.refused", "outside_lookup", item="OPS-7"),
        crew.ana.connectors(),
        crew.ana.audit(),
    ]

    everything = f"{replies} {stored(crew, 'crewlog', 'views')} {capsys.readouterr()}"
    assert replies[2]["result"]["text"] == '{"errorMessages": ["Basic [key]=", "[key]"]}'
    assert KEY not in everything


def test_removal_deletes_keys_and_a_copied_one_does_not_open(crew):
    def holders():
        return [
            row[0]
            for row in crew.server.sql("SELECT holder FROM crewlog.credentials WHERE team = %s ORDER BY 1", crew.team)
        ]

    agent = free(crew, "linear")
    for person in (crew.ana, crew.max, crew.mia):
        person.connector_connect(connector="linear", key=f"key-of-{person.handle}")
    crew.server.sql(
        """UPDATE crewlog.credentials c SET sealed = (
               SELECT sealed FROM crewlog.credentials WHERE team = c.team AND holder = 'max')
           WHERE team = %s AND holder = ''""",
        crew.team,
    )
    agent.refused("connector.locked", "outside_lookup", item="ENG-1")
    crew.mia.connector_disconnect(connector="linear")
    crew.ana.team_member(handle="max", role="remove")
    assert holders() == ["", "ana"]
    crew.ana.connector_remove(connector="linear")
    assert holders() == []


def test_the_wrong_key_file_gives_a_clear_status(crew):
    agent = free(crew, "linear")
    with serving(crew.server.database, clock=crew.clock, keyring=Keyring()) as other:
        [shown] = crew.ana.on(other).connectors()["connectors"]
        assert (shown["status"], "another key file" in shown["reason"]) == ("locked", True)
        agent.on(other).refused("connector.locked", "outside_lookup", item="ENG-1")


def test_an_alert_opens_one_task_however_often_it_fires(crew, other_server):
    hook = crew.agent("datadog", crew.ana, kind="script", capabilities=["alerts:write"])
    alert = {"alert": "cycle-1", "title": "Disk full " * 100, "transition": "Triggered"}

    replies = together([lambda on=on: hook.on(on).alert_fire(**alert) for on in (crew.server, other_server) * 6])

    assert sorted((reply["task"], reply["created"]) for reply in replies) == [("WEB-1", False)] * 11 + [("WEB-1", True)]
    assert hook.alert_fire(**alert | {"alert": "cycle-2", "transition": "Recovered"})["task"] is None
    assert hook.alert_fire(**alert | {"alert": "cycle-2"})["task"] == "WEB-2"
    hook.refused("input.invalid", "alert_fire", **alert | {"alert": "$ALERT_CYCLE_KEY"})
    hook.refused("access.capability", "board")
