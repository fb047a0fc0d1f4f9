"""What an auditor needs to prove the log whole: its signed head, and its rows as they were hashed."""

from typing import Annotated

from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from commands.action import query
from commands.fields import Input, Paged, Position, about
from domain.access import PERSON
from domain.refusals import Refusal
from projections import proof as view
from projections.people import ONLY_PERSON
from projections.reader import Derive, Reader, View


def signing_key(derive: Derive) -> Ed25519PrivateKey:
    return Ed25519PrivateKey.from_private_bytes(derive("signed head"))


def public_key(derive: Derive) -> str:
    return signing_key(derive).public_key().public_bytes_raw().hex()


class SignedHead(View):
    team: str
    hash: str
    at: str
    public_key: str
    signature: str


@query("audit_head", PERSON)
async def head(reader: Reader, args: Input) -> SignedHead:
    """Get the position and hash of the team's last event, signed. Keep it, to check a later export against."""
    tip = await view.tip(reader)
    signed = f"crewlog head 1\n{reader.team}\n{reader.position}\n{tip.hash}\n{tip.at}\n"
    signature = signing_key(reader.derive).sign(signed.encode())
    return SignedHead(reader.team, tip.hash, tip.at, public_key(reader.derive), signature.hex())


class ReadLog(Paged):
    upto: Annotated[Position, about("The last position to read.")] | None = None


@query("audit_log", PERSON)
async def log(reader: Reader, args: ReadLog) -> view.RawLog:
    """Read the whole log as it was hashed, with its texts and their salts. For auditors, and a team's only person."""
    if reader.caller.person.role != "auditor" and not await reader.ask(ONLY_PERSON):
        raise Refusal(
            "access.role",
            "Only an auditor, or a team's only person, reads the whole log.",
            "Ask an auditor, or read your part of it with `audit`.",
        )
    return await view.raw_log(reader, args.upto, args.page)
