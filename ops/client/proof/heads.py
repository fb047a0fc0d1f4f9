"""Signed heads, as an auditor keeps and checks them."""

from typing import Annotated

import msgspec
from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PublicKey
from msgspec import Meta, Struct

from ops.client.failure import failure
from ops.client.files import read_text

Hex = Annotated[str, Meta(pattern=r"^[0-9a-f]{64}\Z")]


class Head(Struct, frozen=True):
    team: Annotated[str, Meta(pattern=r"^[a-z0-9-]+\Z")]
    position: Annotated[int, Meta(ge=1)]
    hash: Hex
    at: Annotated[str, Meta(pattern=r"^[0-9T:.+-]+\Z")]
    public_key: Hex
    signature: Annotated[str, Meta(pattern=r"^[0-9a-f]{128}\Z")]


def require_signed(head: Head, source: str) -> None:
    signed = f"crewlog head 1\n{head.team}\n{head.position}\n{head.hash}\n{head.at}\n"
    key = Ed25519PublicKey.from_public_bytes(bytes.fromhex(head.public_key))
    try:
        key.verify(bytes.fromhex(head.signature), signed.encode())
    except InvalidSignature:
        reason = f"The head in {source} does not match its signature, so it was edited."
        raise failure("client.proof", reason, "Do not rely on this file.") from None


def read_head(path: str) -> Head:
    try:
        head = msgspec.json.decode(read_text(path), type=Head)
    except (msgspec.DecodeError, RecursionError):
        reason = f"{path} is not a signed head, or not all of one."
        raise failure("client.input", reason, "Give a file saved with `crewlog audit head > FILE`.") from None
    require_signed(head, path)
    return head
