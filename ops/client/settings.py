"""Where the server is, who is calling, and the project that this folder belongs to."""

import os
import re
from ipaddress import ip_address
from pathlib import Path
from typing import NamedTuple
from urllib.parse import urlsplit

from ops.client.failure import Failure, failure
from ops.client.files import read_text

DEFAULT_URL = "http://127.0.0.1:4600"
CONFIG = Path(".crewlog", "config.toml")

_SETTINGS = ("project", "paths")
_PRINTABLE = re.compile("[!-~]+")
_PRIVATE = re.compile(r"url|token|server|host", re.I)


class Address(NamedTuple):
    scheme: str
    host: str
    port: int
    prefix: str  # where a proxy has put the server
    url: str


def address(url: str | None = None) -> Address:
    url = (url or os.environ.get("CREWLOG_URL", "")).strip() or DEFAULT_URL
    try:
        parts = urlsplit(url)
        host, port = parts.hostname or "", parts.port
        host.encode("idna")
    except ValueError:
        raise _bad_url("has a malformed host or port") from None
    if parts.scheme not in ("http", "https") or not host or not _PRINTABLE.fullmatch(url):
        raise _bad_url("is not an http:// or https:// address in ASCII")
    if "@" in parts.netloc or parts.query or parts.fragment:
        raise _bad_url("may hold no user name, password, query or fragment")
    if parts.scheme == "http" and not _is_loopback(host):
        raise _bad_url("must use HTTPS except on loopback, or the token would travel in the clear")
    prefix = parts.path.rstrip("/").removesuffix("/mcp")
    port = {"http": 80, "https": 443}[parts.scheme] if port is None else port
    return Address(parts.scheme, host, port, prefix, f"{parts.scheme}://{parts.netloc}{prefix}")


def _bad_url(problem: str) -> Failure:
    # The value is never quoted: it may hold a password, or be a token in the wrong variable.
    next = f"Set it to the server's address, such as https://crewlog.example.com, or unset it for {DEFAULT_URL}."
    return failure("client.settings", f"CREWLOG_URL {problem}.", next)


def _is_loopback(host: str) -> bool:
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def token() -> str:
    secret = os.environ.get("CREWLOG_TOKEN", "").strip()
    if not secret:
        next = "Export your token. On the server's machine, `crewlog admin signin --token` prints an admin's."
        raise failure("token.missing", "CREWLOG_TOKEN is not set.", next)
    if not _PRINTABLE.fullmatch(secret):
        reason = "CREWLOG_TOKEN holds a space, a line break or a character that no token has."
        raise failure("client.settings", reason, "Set it to the token alone, which starts with crew_.")
    return secret


def working_folder() -> Path:
    try:
        return Path.cwd()
    except OSError:
        raise failure("client.settings", "The working folder no longer exists.", "Change to one that does.") from None


def configured_project() -> str | None:
    here = working_folder()
    # Not Path.exists, which raises where a folder may not be searched.
    path = next((folder / CONFIG for folder in (here, *here.parents) if os.access(folder / CONFIG, os.F_OK)), None)
    return _project_in(path) if path else None


def _project_in(path: Path) -> str | None:
    import tomllib

    example = 'It needs only a line such as project = "WEB".'
    try:
        config = tomllib.loads(read_text(str(path)))
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise failure("client.settings", f"{path} is not valid TOML: {error}.", example) from None
    for name in config:
        # A cloned repository must not be able to send your token to a server of its choosing.
        if _PRIVATE.search(name):
            next = "Remove it, and use CREWLOG_URL and CREWLOG_TOKEN. Revoke a token that was committed."
            raise failure("client.settings", f"{path} may hold no URL or token, and sets `{name}`.", next)
        if name not in _SETTINGS:
            raise failure("client.settings", f"{path} sets `{name}`, which is not a setting.", example)
    if re.search("crew_[0-9a-f]{48}|https?://", str(config)):
        raise failure("client.settings", f"{path} may hold no URL or token.", "Remove it. " + example)
    project = config.get("project")
    if not isinstance(project, str | None):
        raise failure("client.settings", f"`project` in {path} is not a quoted key.", example)
    return project
