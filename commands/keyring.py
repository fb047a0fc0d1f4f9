"""The server's one secret, kept in a file so that a copy of the database alone can neither sign nor decrypt."""

import contextlib
import hmac
import os
import secrets
import tempfile
from functools import cached_property
from pathlib import Path

from domain.refusals import Refusal

_KEY_BYTES = 32


class Keyring:
    """The file is made when it is first needed. With no file, as on a throwaway server, the key is forgotten."""

    def __init__(self, file: Path | None = None) -> None:
        self.file = file

    def derive(self, purpose: str) -> bytes:
        return hmac.digest(self._key, purpose.encode(), "sha256")

    def reveal(self) -> str:
        return self._key.hex()

    def install(self, key: str) -> None:
        """Make the file hold a key from a backup. One that is there already is left alone."""
        assert self.file
        _create(self.file, key)

    @cached_property
    def _key(self) -> bytes:
        if self.file is None:
            return secrets.token_bytes(_KEY_BYTES)
        try:
            if not self.file.exists():
                _create(self.file, secrets.token_hex(_KEY_BYTES))
            key = bytes.fromhex(self.file.read_text("utf-8-sig"))
        except (OSError, ValueError):
            key = b""
        if len(key) != _KEY_BYTES:
            raise Refusal(
                "server.error",
                "The server's key file cannot be read or made, or does not hold 64 hex digits.",
                "Its operator should check the file that --key-file names.",
            )
        return key


def _create(file: Path, key: str) -> None:
    """Linked into place, so that processes that start together agree, and none sees half a key."""
    file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    with tempfile.NamedTemporaryFile("w", dir=file.parent) as draft, contextlib.suppress(FileExistsError):
        print(key, file=draft, flush=True)
        os.fsync(draft.fileno())
        os.link(draft.name, file)
