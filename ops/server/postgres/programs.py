"""Finding PostgreSQL's programs: those installed, or else conda-forge's build."""

import os
import re
import shutil
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

import click
import platformdirs

from commands.log.schema import OLDEST_POSTGRES
from ops.server.locks import locked
from ops.server.postgres.account import Account
from ops.server.problem import Problem

CHOICE = "CREWLOG_POSTGRES_BIN"
NEWEST_TRIED = 18
_PLACES = (
    "usr/lib/postgresql/*/bin",  # Debian, Ubuntu
    "usr/pgsql-*/bin",  # RHEL, Fedora
    "usr/libexec/postgresql*",  # Alpine
    "opt/homebrew/opt/postgresql*/bin",
    "usr/local/opt/postgresql*/bin",
    "home/linuxbrew/.linuxbrew/opt/postgresql*/bin",
    "Applications/Postgres.app/Contents/Versions/*/bin",
)


def find_programs(account: Account, major: int | None) -> Path:
    """The folder that holds `postgres` and `initdb`. `major` is an existing cluster's version."""
    choice = os.environ.get(CHOICE)
    if choice == "download":
        return _checked(_downloaded(major or NEWEST_TRIED), account, major)
    if choice:
        return _checked(Path(choice).absolute(), account, major)
    for folder in _installed():
        if not _objection(folder, account, major):
            return folder
    return _checked(_downloaded(major or NEWEST_TRIED), account, major)


def _installed() -> Iterator[Path]:
    for entry in filter(os.path.isabs, os.get_exec_path()):
        if program := shutil.which("postgres", path=entry):
            yield Path(program).resolve().parent
    for place in _PLACES:
        yield from sorted(Path("/").glob(place), reverse=True)


def _checked(folder: Path, account: Account, major: int | None) -> Path:
    if objection := _objection(folder, account, major):
        raise Problem(f"The PostgreSQL in {folder} {objection}. Set {CHOICE} to the bin folder of one that fits.")
    return folder


def _objection(folder: Path, account: Account, major: int | None) -> str | None:
    if not all(shutil.which(name, path=folder) for name in ("postgres", "initdb")):
        return "lacks `postgres` or `initdb`"
    try:
        said = account.spawn([folder / "postgres", "--version"]).communicate()[0]
    except OSError as error:
        return f"cannot be run by user {account.uid or os.geteuid()}: {error.strerror}"
    if not (version := re.search(r"\(PostgreSQL\) (\d+)", said)):
        return f"does not run: {said.strip()}"
    if major and int(version[1]) != major:
        return f"is version {version[1]}, and this data folder needs version {major}"
    if int(version[1]) < OLDEST_POSTGRES:
        return f"is version {version[1]}, and Crewlog needs {OLDEST_POSTGRES} or newer"
    return None


def _cache() -> Path:
    if chosen := os.environ.get("CREWLOG_POSTGRES_CACHE"):
        return Path(chosen).absolute()
    # Root's home is closed to the user that Postgres runs as.
    return platformdirs.site_cache_path("crewlog") if os.geteuid() == 0 else platformdirs.user_cache_path("crewlog")


def _downloaded(major: int) -> Path:
    prefix = _cache() / f"postgresql-{major}"
    complete = prefix / "complete"  # a mark, not a rename, because the build has its own path written into it
    if not complete.exists():
        _make_readable(prefix.parent)
        with locked(prefix.with_suffix(".lock")) as lock:
            if not complete.exists():
                _fetch(major, prefix, lock)
                os.sync()
                complete.touch()
    return prefix / "bin"


def _make_readable(folder: Path) -> None:
    """Whatever the umask, and only the folders that are missing."""
    if not folder.exists():
        _make_readable(folder.parent)
        folder.mkdir(exist_ok=True)
        folder.chmod(0o755)


def _fetch(major: int, prefix: Path, lock: int) -> None:
    click.echo(f"Downloading PostgreSQL {major} from conda-forge (about 40 MB, once) into {prefix}", err=True)
    shutil.rmtree(prefix, ignore_errors=True)
    # A process of its own, so that the server keeps none of the solver's memory or threads.
    argv = [sys.executable, "-P", str(Path(__file__).with_name("download.py")), str(major), str(prefix)]
    done = subprocess.run(argv, stdout=subprocess.PIPE, text=True, pass_fds=[lock], umask=0o022, start_new_session=True)
    if done.returncode:
        raise Problem(
            f"PostgreSQL {major} could not be downloaded: {done.stdout.strip()}\n"
            f"Try again, install PostgreSQL {major} yourself, or give --database-url."
        )
