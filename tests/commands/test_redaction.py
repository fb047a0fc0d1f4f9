import psycopg
import pytest

from commands.log import rebuild
from commands.log.schema import RUNTIME_ROLE
from domain.redactions import Redaction, TextRedacted
from domain.tasks.state import Task
from tests.support.actions import head, stored
from tests.support.crew import REVISION, at, passing
from tests.support.races import at_once


def erase(crew, position=None):
    return crew.ana.text_redact(position=position or head(crew), reason="Pasted by mistake")


def test_no_server_serves_erased_text_from_its_cache(crew, other_server):
    bot, task = crew.bot, crew.task(title="hunter2")
    position, again = head(crew), {"takeover": True}
    for server in (crew.server, other_server):
        task = bot.on(server).task_claim(**at(task), **again)
        assert task["title"]["text"] == "hunter2"
    erase(crew, position)
    for server in (other_server, crew.server):
        task = bot.on(server).task_claim(**at(task), **again)
        assert (task["title"]["text"], task["title"]["erased"]) == ("", True)


def test_text_is_erased_within_the_batch_that_wrote_it(crew):
    crew.claimed(crew.ana)  # so that nothing has to be loaded
    position = head(crew) + 1
    calls = {
        "task_create": {"title": "hunter2", "criteria": ["C"]},
        "text_redact": {"position": position, "reason": "Oops"},
    }
    at_once(crew.server, [crew.server.gate.call(name, args, crew.ana.token, "rest") for name, args in calls.items()])
    assert crew.ana.task_claim(task="WEB-2", version=1)["title"]["erased"]
    assert "hunter2" not in str(stored(crew, "crewlog"))


def test_a_command_later_in_the_redactions_batch_gets_no_text(crew):
    key, position, gate = crew.task(title="hunter2")["task"], head(crew), crew.server.gate

    def read_title(tx):
        title = tx.known(Task, key).title
        return tx.changed(Redaction), tx.texts([title], None).said(title)

    redact = gate.operate(
        crew.team, lambda tx: tx.create(Redaction, str(position), TextRedacted(position, tx.text("R")))
    )
    _, (same_batch, title) = at_once(crew.server, [redact, gate.operate(crew.team, read_title)])
    assert same_batch
    assert (title.text, title.erased) == ("", True)


def test_rules_outlive_their_text_and_a_rebuild_brings_none_back(crew):
    async def run():
        async with await crew.server.gate.db.connect() as conn:
            await rebuild.rebuild(conn, crew.team)

    crew.ana.project_update(project="WEB", repository="https://example.com/hunter2")
    erase(crew)
    held = crew.claimed(criteria=["hunter2"])
    erase(crew, crew.events("task.created")[0]["position"])
    held |= at(crew.bot.task_checkpoint(**held, checkpoint="hunter2", next_step="Go", branch="hunter2"))
    erase(crew)
    submission = {**held, "revision": REVISION, "evidence": passing()}
    crew.bot.refused("input.invalid", "task_submit", **submission)
    submitted = crew.bot.task_submit(**submission, artifact="https://example.com/hunter2/1")
    erase(crew)
    crew.ana.task_approve(**at(submitted), revision=REVISION)
    crew.server.wait(run())

    packet = crew.ana.task_get(task="WEB-1")
    assert {packet[name] for name in ("repository", "branch", "artifact")} == {"(erased)"}
    assert "hunter2" not in str([stored(crew, "crewlog", "views", "audit"), crew.ana.task_report(task="WEB-1")])


def test_hashes_of_erased_text_go_and_a_retry_does_not_write_it_again(crew):
    args = {"title": "hunter2", "idempotency_key": "once"}
    crew.task(**args)
    erase(crew)
    memos = crew.server.sql("SELECT value FROM crewlog.memos WHERE team = %s", crew.team)
    assert memos == [({"fingerprint": "erased"},)]
    crew.ana.refused("idempotency.mismatch", "task_create", project="WEB", criteria=["Works"], **args)


def test_an_admin_without_a_role_erases_once_and_learns_nothing(crew):
    ada, _ = crew.person("ada", "admin"), crew.task()
    position = head(crew)
    reply = ada.text_redact(position=position, reason="R")
    assert reply == {"erased_position": position, "position": position + 1}
    [event] = ada.audit(type="text.redacted")["events"]
    assert event["data"]["position"] == position
    assert "WEB" not in str(event)
    for nothing in (position, 0, 10**9):
        ada.refused("text.not_found", "text_redact", position=nothing, reason="R")


def test_the_servers_role_cannot_erase_without_the_event(crew):
    with pytest.raises(psycopg.errors.InsufficientPrivilege):
        crew.server.sql(f"SET ROLE {RUNTIME_ROLE}; DELETE FROM crewlog.texts")
