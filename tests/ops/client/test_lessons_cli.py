from tests.ops.client.shell import Shell
from tests.support.lessons import adopted, published


def test_lessons_and_playbooks_are_printed_as_marked_text(crew, tmp_path):
    lesson = published(crew, crew.bot, "Warm the cache\x1b[2J")
    adopted(crew, lesson, ["Build"] * 6)
    shell, task = Shell(tmp_path, crew.server.url, crew.bot.token), crew.task(title="Cache")["task"]
    for argv, steps in (
        (["lessons", "cache"], 5),
        (["task", "claim", task], 5),
        (["learning", "get", lesson["learning"]], 6),
    ):
        printed = shell.ok(*argv)
        assert ("| Warm the cache" in printed, "\x1b" in printed, printed.count("| Build")) == (True, False, steps)
    note = shell.json("note", "save", "Queue", "--next-steps", "Measure it")["note"]
    assert "| Measure it" in shell.ok("note", "get", note)
