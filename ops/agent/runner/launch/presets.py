"""The command line for each client. A preset allows what the job needs, and never bypasses permissions."""

import contextlib
import json
import re
import shutil
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from ops.agent.runner.launch.environment import is_credential
from ops.agent.runner.launch.git import git_path
from ops.client.failure import failure
from ops.client.files import read_json
from ops.client.mcp_config import entry

_COMMITTING = ("add", "commit", "status", "rev-parse")
_PLACEHOLDER = re.compile(r"\{(prompt|prompt_file)\}")


class Job(NamedTuple):
    prompt: str
    prompt_file: Path  # in a private folder, where a preset may put files of its own
    folder: Path
    mcp_url: str
    edits: bool  # false for a job that only reads and replies


@dataclass(frozen=True)
class Invocation:
    words: list[str]
    stdin: Path | None = None
    variables: dict[str, str] = field(default_factory=dict)


def _claude(job: Job, extra: Sequence[str]) -> Invocation:
    config = job.prompt_file.with_name("mcp.json")
    config.write_text(entry("claude", job.mcp_url))
    # The prompt goes first, because the list flags take any number of values.
    words = ["-p", job.prompt, "--output-format", "stream-json", "--verbose"]
    words += ["--mcp-config", str(config), "--strict-mcp-config"]
    if job.edits:
        words += ["--permission-mode", "acceptEdits"]
        words += ["--allowedTools", ",".join(["mcp__crewlog", *(f"Bash(git {verb}:*)" for verb in _COMMITTING)])]
    else:
        words += ["--permission-mode", "dontAsk", "--tools", "Read,Glob,Grep", "--allowedTools", "mcp__crewlog"]
    return Invocation([*words, *extra])


def _codex(job: Job, extra: Sequence[str]) -> Invocation:
    words = ["exec", "--json", "--skip-git-repo-check"]
    server = {"url": job.mcp_url, "bearer_token_env_var": "CREWLOG_TOKEN", "default_tools_approval_mode": "approve"}
    for name, value in server.items():
        words += ["-c", f"mcp_servers.crewlog.{name}={json.dumps(value)}"]
    if job.edits:
        words += ["--sandbox", "workspace-write"]
        words += [word for path in _written_by_commits(job.folder) for word in ("--add-dir", str(path))]
    else:
        words += ["--sandbox", "read-only", "-c", "features.shell_tool=false"]
    return Invocation([*words, *extra, "-"], job.prompt_file)


def _written_by_commits(folder: Path) -> list[Path]:
    """Codex's sandbox keeps these read-only. The repository's hooks and config, which git runs, must stay so."""
    try:
        own, shared = git_path(folder, "--git-dir"), git_path(folder, "--git-common-dir")
    except OSError:
        return []
    return [] if own == shared else [own, *(shared / name for name in ("objects", "refs", "logs"))]


def _check_codex(mcp_url: str, folder: Path | None) -> None:
    """Outside a worktree, a commit makes files in .git itself, and the sandbox can open only all of a folder."""
    with contextlib.suppress(OSError):  # not a repository
        if folder and git_path(folder, "--git-dir") == git_path(folder, "--git-common-dir"):
            reason = "To commit here, Codex would need to write the repository's hooks, which run outside its sandbox."
            raise failure("client.settings", reason, "Add --worktrees.")


def _cursor(job: Job, extra: Sequence[str]) -> Invocation:
    # Cursor takes permissions only from a file, so each job has a configuration folder of its own.
    allow, deny = ["Mcp(crewlog:*)", "Read(**)"], []
    if job.edits:
        allow += ["Write(**)", *(f"Shell(git:{verb}*)" for verb in _COMMITTING)]
        # A hook would run with its next commit, and a permission would hold for its next run.
        deny += ["Write(**/.git)", "Write(**/.git/**)", "Write(**/.cursor/**)"]
    else:
        deny += ["Write(**)", "Write(/**)", "Shell(*)"]
    home = job.prompt_file.with_name("cursor")
    home.mkdir()
    config = {"version": 1, "editor": {"vimMode": False}, "permissions": {"allow": allow, "deny": deny}}
    (home / "cli-config.json").write_text(json.dumps(config))
    (home / "mcp.json").write_text(entry("cursor", job.mcp_url))
    words = ["-p", "--trust", "--approve-mcps", "--output-format", "stream-json", *extra, job.prompt]
    return Invocation(words, variables={"CURSOR_CONFIG_DIR": str(home)})


def _check_cursor(mcp_url: str, folder: Path | None) -> None:
    """No flag names an MCP server, and an entry with a token in it would be used in place of the job's."""
    path = Path.home() / ".cursor" / "mcp.json"
    try:
        found = read_json(str(path))["mcpServers"]["crewlog"] if path.exists() else None
    except (KeyError, TypeError):
        found = None
    if not isinstance(found, dict) or found | json.loads(entry("cursor", mcp_url))["mcpServers"]["crewlog"] != found:
        next = "Put there what `crewlog mcp config --client cursor` prints."
        raise failure("client.settings", f"{path} does not connect Cursor to {mcp_url} with CREWLOG_TOKEN.", next)


def _own(job: Job, words: Sequence[str]) -> Invocation:
    values = {"prompt": job.prompt, "prompt_file": str(job.prompt_file)}
    return Invocation([_PLACEHOLDER.sub(lambda found: values[found[1]], word) for word in words], job.prompt_file)


class Preset(NamedTuple):
    names: tuple[str, ...]
    build: Callable[[Job, Sequence[str]], Invocation]
    check: Callable[[str, Path | None], None] = lambda mcp_url, folder: None


PRESETS = {
    "claude": Preset(("claude",), _claude),
    "codex": Preset(("codex",), _codex, _check_codex),
    "cursor": Preset(("cursor-agent", "agent"), _cursor, _check_cursor),
}


@dataclass(frozen=True)
class Program:
    preset: Preset
    editing_words: Sequence[str]
    reading_words: Sequence[str]

    @classmethod
    def own(cls, argv: Sequence[str]) -> "Program":
        return cls(Preset((argv[0],), _own), argv[1:], argv[1:])

    def check(self, mcp_url: str, folder: Path | None) -> None:
        """`folder` is where every task will run, unless each has a worktree."""
        if any(map(is_credential, (*self.preset.names, *self.editing_words, *self.reading_words))):
            reason = "The command holds a Crewlog credential, which every user of this machine could read."
            raise failure("client.input", reason, "Remove it. A run finds its own token in CREWLOG_TOKEN.")
        try:
            self.path()
        except FileNotFoundError as missing:
            next = "Install it or correct its name. Each argument is a word of its own: there is no shell."
            raise failure("client.settings", f"{missing}.", next) from None
        self.preset.check(mcp_url, folder)

    def path(self) -> str:
        """Looked up each time, since clients update themselves, and absolute, since a job may run elsewhere."""
        for name in self.preset.names:
            if found := shutil.which(name):
                return str(Path(found).absolute())
        raise FileNotFoundError(f"The program {self.preset.names[0]} was not found, or is not executable")

    def invocation(self, job: Job) -> Invocation:
        built = self.preset.build(job, self.editing_words if job.edits else self.reading_words)
        return Invocation([self.path(), *built.words], built.stdin, built.variables)
