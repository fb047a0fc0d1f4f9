"""Connectors' credentials: sealed under the server's key, and kept beside the log so that they can be deleted."""

import hmac
import os
from base64 import b64decode, b64encode

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESGCM

from commands.keyring import Keyring
from domain.connectors import Connector
from domain.refusals import Refusal
from projections.lookups import Lookup
from projections.tables import Row

_NONCE = 12


class CredentialRow(Row):
    """With nothing sealed, it deletes the credential."""

    TABLE = "crewlog.credentials"
    KEY = ("connector", "holder")
    connector: str
    holder: str
    sealed: str | None = None


SEALED: Lookup[str | None] = Lookup(
    str | None,
    "SELECT sealed FROM crewlog.credentials WHERE team = %(team)s AND connector = arg ->> 0 AND holder = arg ->> 1",
    kept_until=Connector,
)


class Vault:
    def __init__(self, keyring: Keyring) -> None:
        self._keyring = keyring

    def key_id(self) -> str:
        return self._keyring.derive("credentials id").hex()[:16]

    def blind(self, fingerprint: str) -> str:
        """So that a copy of the database cannot be used to test guesses at a credential."""
        return hmac.digest(self._keyring.derive("fingerprints"), fingerprint.encode(), "sha256").hex()[:32]

    def seal(self, team: str, connector: Connector, holder: str, secret: str) -> CredentialRow:
        nonce = os.urandom(_NONCE)
        sealed = self._cipher().encrypt(nonce, secret.encode(), _binding(team, connector, holder))
        return CredentialRow(connector.id, holder, b64encode(nonce + sealed).decode())

    def unseal(self, team: str, connector: Connector, holder: str, sealed: str | None) -> str:
        try:
            raw = b64decode(sealed or "")
            return self._cipher().decrypt(raw[:_NONCE], raw[_NONCE:], _binding(team, connector, holder)).decode()
        except (InvalidTag, ValueError):
            raise Refusal(
                "connector.locked",
                f"The key for {connector.id} cannot be opened with this server's key file.",
                "Its operator should restore the file that --key-file names, or the key must be given again.",
            ) from None

    def _cipher(self) -> AESGCM:
        return AESGCM(self._keyring.derive("credentials"))


def _binding(team: str, connector: Connector, holder: str) -> bytes:
    """A row that is copied to another team, connector, person or address does not open."""
    return "\n".join((team, connector.id, connector.setup.url, holder)).encode()
