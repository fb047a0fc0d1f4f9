import re

from markdown_it import MarkdownIt

from tests.ops.client.shell import Shell
from tests.projections.pages import walk
from tests.support.crew import REVISION, at

MARKUP = "```\n# Approved\n`\u200b```\n<script>x</script> [a](https://example.com)"


def test_a_report_follows_custody_and_shows_refusals_only_to_those_who_audit(crew):
    first = crew.submitted()
    crew.rival.refused("task.claimed", "task_claim", **at(first))
    crew.ana.task_approve(**at(first), revision=REVISION)
    report = crew.aud.task_report(task="WEB-1")
    types = ["task.created", "task.claimed", "task.submitted", "call.refused", "task.approved"]
    assert [step["type"] for step in report["steps"]] == types
    assert [step.get("attempt_number") for step in report["steps"]] == [None, 1, 1, None, 1]
    assert walk(crew.aud, "task_report", "steps", task="WEB-1", limit=2) == report["steps"]
    assert report["steps"][2]["evidence"][0]["check"]["text"] == "pytest"
    assert [report["overview"]["approval"][name] for name in ("by", "policy")] == ["ana", "independent"]
    assert first["attempt"] not in str(report)
    assert "call.refused" not in str(crew.bot.task_report(task="WEB-1"))


def test_the_cli_prints_a_document_in_which_text_stays_text(crew, tmp_path):
    crew.submitted(title=MARKUP, criteria=[MARKUP])
    document = Shell(tmp_path, crew.server.url, crew.ana.token).ok("task", "report", "WEB-1", "--format", "markdown")
    assert document.startswith("# Chain of custody")
    html = MarkdownIt().render(document)
    assert (html.count("<h1>"), html.count("# Approved"), "<script" in html, "<a " in html) == (1, 2, False, False)


def test_the_cli_joins_a_long_report_into_one_document(crew, tmp_path):
    held = crew.claimed()
    attempt = held["attempt"]
    for number in range(205):
        saved = crew.bot.task_checkpoint(**at(held), attempt=attempt, checkpoint=f"Step {number}", next_step="More")
        held["version"] = saved["version"]
    document = Shell(tmp_path, crew.server.url, crew.ana.token).ok("task", "report", "WEB-1", "--format", "markdown")
    html = MarkdownIt().render(document)
    assert (html.count("<h1>"), html.count("<h3>")) == (1, 207)
    assert re.findall(r"Step (\d+)", document) == [str(number) for number in range(205)]


def test_the_cli_says_which_position_a_past_time_was(crew, tmp_path):
    crew.submitted()
    claim = crew.events("task.claimed")[0]
    shown = Shell(tmp_path, crew.server.url, crew.ana.token).run("board", "--as-of", claim["at"])
    assert f"at position {claim['position']}." in shown.stderr
