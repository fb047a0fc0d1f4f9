"""From a file to records."""

from importlib import import_module

import click

from ops.importers.records import Backlog, Reading, quoted, unreadable

FORMATS = {name: name for name in ("beads", "github", "linear", "jira", "taskmaster")} | {
    "csv": "sheet",
    "crewlog": "exported",
}
MARK = "crewlog_task"  # the first field of an export
LARGEST_FILE = 256 * 1024 * 1024


def read(path: str, form: str, encoding: str, reading: Reading) -> tuple[str, Backlog]:
    """With its format: an export is known by its first field, whatever `form` says."""
    content = _content(path, encoding)
    if not content.strip():
        raise unreadable(f"{path} is empty.", "The export may have failed, or had nothing in it. Make it again.")
    if content.lstrip().partition("\n")[0].lstrip("{[\"'").startswith(MARK):
        form = "crewlog"
    return form, import_module(f"ops.importers.{FORMATS[form]}").read(content, reading)


def _content(path: str, encoding: str) -> str:
    try:
        with click.open_file(path, "rb") as file:
            data: bytes = file.read(LARGEST_FILE + 1)
        if len(data) > LARGEST_FILE:
            raise unreadable(f"{path} is over {LARGEST_FILE // 1024 // 1024} MiB.", "Export it in parts.")
        content = data.decode(encoding)
        if "\0" in content[:4]:  # UTF-16 with no byte-order mark is valid UTF-8
            raise UnicodeError
    except OSError as error:
        raise unreadable(f"{path} cannot be read: {error.strerror}.", "Check the path.") from None
    except LookupError:
        raise unreadable(f"There is no encoding called {quoted(encoding)}.", "Try utf-16 or cp1252.") from None
    except UnicodeError:
        next = "Save it as UTF-8 text, or name its encoding, such as --encoding cp1252 or --encoding utf-16."
        raise unreadable(f"{path} is not text in the encoding {encoding}.", next) from None
    return content.lstrip("\ufeff").replace("\r\n", "\n").replace("\r", "\n")
