import json
import subprocess

import pytest

from ops.agent.hooks.happenings import EVENTS
from ops.agent.hooks.settings import LOCAL
from tests.ops.agent.hooks.claude import Claude

MINE = {"type": "command", "command": "say fini é"}
THEIRS = {"hooks": {"Stop": [{"hooks": [MINE]}], "PreCompact": []}, "permissions": {"allow": ["Bash(ls)"]}}


@pytest.fixture
def repo(home):
    shell = Claude(home, None, None)
    git(shell, "init")
    (shell.folder / ".claude").mkdir()
    shell.settings, shell.ignore = shell.folder / LOCAL, shell.folder / ".gitignore"
    return shell


def git(shell, *args):
    return subprocess.run(["git", *args], cwd=shell.folder, env=shell.env, capture_output=True, check=True).stdout


def written(indent):
    return json.dumps(THEIRS, indent=indent, ensure_ascii=False).encode()


def test_install_shows_the_change_and_asks_first(repo):
    for answer in (b"n\n", b""):
        declined = repo.run("hooks", "install", stdin=answer)
        assert (declined.returncode, "+" + LOCAL in declined.stdout, "SessionEnd" in declined.stdout) == (1, True, True)
        assert (repo.settings.exists(), repo.ignore.exists()) == (False, False)

    repo.folder = repo.folder / ".claude"  # any folder of the repository will do
    repo.ok("hooks", "install", stdin=b"y\n")

    entry = {"type": "command", "command": repo.command, "timeout": 5}
    assert json.loads(repo.settings.read_text()) == {"hooks": {event: [{"hooks": [entry]}] for event in EVENTS}}
    assert git(repo, "status", "--porcelain") == b"?? .gitignore\n"
    assert "already" in repo.ok("hooks", "install")


@pytest.mark.parametrize(
    "content",
    [written(2) + b"\n", written("\t"), b"\xef\xbb\xbf" + (written(4) + b"\n").replace(b"\n", b"\r\n")],
    ids=["plain", "tabs", "windows"],
)
def test_install_then_remove_leaves_a_file_as_it_was(repo, content):
    repo.settings.write_bytes(content)
    repo.settings.chmod(0o600)
    repo.ignore.write_bytes(b"build\r\ndist")

    repo.ok("hooks", "install", "--yes")
    assert [group["hooks"][0]["command"] for group in json.loads(repo.settings.read_bytes())["hooks"]["Stop"]] == [
        MINE["command"],
        repo.command,
    ]
    repo.ok("hooks", "remove")

    assert (repo.settings.read_bytes(), repo.settings.stat().st_mode & 0o777) == (content, 0o600)
    assert repo.ignore.read_bytes() == f"build\r\ndist\r\n{LOCAL}\r\n".encode()


def test_an_entry_from_another_installation_is_replaced_and_its_neighbour_kept(repo):
    old = {"type": "command", "command": "/old/python /old/ops/agent/hooks/crewlog_hook.py"}
    repo.settings.write_text(json.dumps({"hooks": {"Stop": [{"hooks": [old, MINE]}]}}))
    repo.ignore.write_text("*.local.json\n")

    repo.ok("hooks", "install", "--yes")

    stop = json.loads(repo.settings.read_text())["hooks"]["Stop"]
    assert [hook["command"] for group in stop for hook in group["hooks"]] == [MINE["command"], repo.command]
    assert repo.ignore.read_text() == "*.local.json\n"


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b'{"a": 1,\n// note\n}', "line 2"),
        (b'{"a": 1, "a": 2}', "twice"),
        (b'{"hooks": {"Stop": {}}}', "a list for each event"),
        ("{}".encode("utf-16"), "not UTF-8"),
    ],
)
def test_a_file_that_cannot_be_kept_is_refused_with_the_cause(repo, content, cause):
    repo.settings.write_bytes(content)
    assert cause in repo.fails("hooks", "install", "--yes")
    assert (repo.settings.read_bytes(), repo.ignore.exists()) == (content, False)


def test_committed_settings_are_never_written_even_through_a_link(repo):
    shared = repo.settings.with_name("settings.json")
    shared.write_text("{}")
    git(repo, "add", ".")
    repo.settings.symlink_to(shared.name)

    assert "committed" in repo.fails("hooks", "install", "--yes")
    assert shared.read_text() == "{}"


def test_the_users_own_settings_may_be_an_empty_file_behind_a_link(repo, home):
    real, link = home / "dotfile.json", home / ".claude/settings.json"
    real.touch()
    link.parent.mkdir()
    link.symlink_to(real)

    repo.ok("hooks", "install", "--user", "--yes")
    assert set(json.loads(real.read_text())["hooks"]) == set(EVENTS)
    assert "add --user" in repo.ok("hooks", "remove")
    repo.ok("hooks", "remove", "--user")

    assert (link.is_symlink(), real.read_text(), repo.ignore.exists()) == (True, "{}\n", False)
