import re
import subprocess
import zipfile
from pathlib import Path

import click
import pytest
from click.testing import CliRunner

from commands.action import command
from commands.catalog import CATALOG
from commands.fields import Command, Prose
from commands.schemas import without
from domain.access import ANYONE
from ops import cli, generate
from ops.client.manifest import actions
from projections.reader import Reply
from tests.ops.client.shell import Shell
from tests.support.programs import need

ROOT = Path(__file__).parents[2]
HEAVY = {"api", "commands", "domain", "projections", "mcp_server", "litestar", "mcp", "psycopg", "structlog"}
HEAVY |= {"rich", "httpx2", "msgspec", "asyncio", "ops.server", "ops.admin", "ops.bench", "ops.demo"}


def help_of(*words):
    result = CliRunner().invoke(cli.crewlog, [*words, "--help"], prog_name="crewlog", catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.output


@pytest.mark.parametrize(("path", "text"), generate.generated().items(), ids=["manifest", "reference"])
def test_generated_files_match_the_catalog(path, text):
    current = path.read_text(encoding="utf-8") == text
    assert current, f"{path.name} is out of date. Run: uv run python -m ops.generate"


@pytest.mark.parametrize("name", CATALOG)
def test_every_action_has_a_listed_command_with_a_flag_for_each_argument(name):
    words = actions()[name]["command"]

    flags = re.findall("--[a-z-]+", help_of(*words.split()))

    assert {"--" + field.replace("_", "-") for field in without(CATALOG[name].schema)["properties"]} <= set(flags)
    assert f"\n  {words}  " in help_of()


class Question(Command):
    question: Prose


def test_a_new_action_needs_no_client_code(monkeypatch):
    @command("wait_for_answer", ANYONE, positional=("question",))
    def wait(tx, args: Question) -> Reply:
        """Wait for a person."""

    monkeypatch.setitem(actions(), wait.name, generate.entry(wait))

    assert "Wait for a person." in help_of("wait")
    assert "--question-file" in help_of("wait", "for-answer")
    assert "--question-file" in help_of("wait_for_answer")


@click.command()
def export():
    """Written by hand."""


def test_a_written_command_can_hang_under_an_action(monkeypatch):
    monkeypatch.setitem(cli.WRITTEN, "audit export", cli.Written("unused", cli.WORK, "Export."))
    monkeypatch.setattr("pkgutil.resolve_name", lambda where: export)

    assert "Written by hand." in help_of("audit", "export")
    assert "--since" in help_of("audit")
    assert "crewlog audit export" in help_of("audit")


@pytest.mark.parametrize("argv", [["--help"], ["board"], ["task", "claim-next"]])
def test_a_client_command_imports_nothing_heavy(crew, tmp_path, argv):
    crew.task()

    done = Shell(tmp_path, crew.server.url, crew.ana.token).run(*argv, env={"PYTHONPROFILEIMPORTTIME": "1"})

    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert (done.returncode, "click" in imported, imported & HEAVY) == (0, True, set())


def test_our_packages_win_over_a_repositorys_own(crew, tmp_path):
    shell = Shell(tmp_path, crew.server.url, crew.ana.token)
    for package in ("api", "ops", "domain", "commands", "projections", "mcp_server"):
        (shell.folder / package).mkdir()
        (shell.folder / package / "__init__.py").write_text("raise RuntimeError('theirs')")

    assert shell.json("whoami", env={"PYTHONPATH": "."})["handle"] == "ana"
    assert "--data-dir" in shell.ok("serve", "--help", env={"PYTHONPATH": str(shell.folder)})


def test_the_wheel_holds_all_that_an_installed_command_reads(tmp_path):
    uv = need("uv", why="to build the wheel")
    subprocess.run([uv, "build", "--wheel", "--quiet", "--out-dir", tmp_path], cwd=ROOT, check=True)

    [wheel] = tmp_path.glob("*.whl")
    with zipfile.ZipFile(wheel) as archive:
        held = set(archive.namelist())
    sql = {path.relative_to(ROOT).as_posix() for path in (ROOT / "commands").rglob("*.sql")}
    assert {"commands/log/migrations/0001_log.sql", *sql, "ops/client/manifest.json", "crewlog_launcher.py"} <= held
