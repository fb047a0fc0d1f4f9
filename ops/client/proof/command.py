"""`crewlog audit head`, `export` and `verify`."""

import signal
from collections.abc import Iterable, Iterator
from pathlib import Path

import click
import msgspec

from ops.client.command import reporting
from ops.client.failure import failure
from ops.client.jobs import Progress, new_file, progress, using
from ops.client.proof import chain, export, formats
from ops.client.proof.heads import Head, read_head, require_signed

_FORMATS = {"jsonl": formats.write_jsonl, "csv": formats.write_csv}


@click.command("head")
@click.option("--json", "as_json", is_flag=True, help="Print a refusal as JSON too.")
def head(as_json: bool) -> None:
    """Print the team's signed head, as JSON. Keep it where the server's operator cannot change it."""
    with reporting(as_json):
        click.echo(msgspec.json.encode(export.signed_head()))


@click.command("export")
@click.option("--output", required=True, metavar="FILE", type=click.Path(path_type=Path), help="A new file.")
@click.option("--format", "form", type=click.Choice(_FORMATS, case_sensitive=False), help="By default, as FILE ends.")
def save(output: Path, form: str | None) -> None:
    """Save the whole log: as JSON Lines, which can be verified, or as CSV for a spreadsheet."""
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that the partial file is removed
    write = _FORMATS[form or ("csv" if output.suffix.lower() == ".csv" else "jsonl")]
    with reporting(), using(output), new_file(output) as file, progress("Exporting") as step:
        last = export.export(file, write, step)
    click.echo(f"Saved {last.position} events of {last.team} in {output}.")


@click.command("verify")
@click.argument("path", metavar="FILE")
@click.option("--head", "heads", multiple=True, metavar="FILE", help="A head saved earlier. It may be repeated.")
@click.option("--key", metavar="HEX", help="The server's public key. By default, that of the latest saved head.")
def verify(path: str, heads: tuple[str, ...], key: str | None) -> None:
    """Check an export, with no server, and name the first position that was tampered with."""
    with reporting(), using(path), click.open_file(path, "rb") as file, progress("Verifying") as step:
        saved = {name: read_head(name) for name in heads}
        own, lines = formats.read_export(file, path)
        require_signed(own, path)
        try:
            chain.verify(
                own.team, _counted(lines, own.position, step), _mark(own, "its own head"), marks(saved, own.team)
            )
        except chain.Broken as broken:
            raise failure("client.proof", str(broken), "Keep this file, and compare it with an earlier one.") from None
        _require_key(own, list(saved.values()), key)
    click.echo(f"The log of {own.team} is whole: {own.position} events, up to {own.at}.")
    click.echo(f"Signed by the key {own.public_key}.")
    if not saved:
        click.echo("Only --head, with a head saved earlier, would show a log that was cut or rewritten at its source.")


def _mark(head: Head, name: str) -> chain.Mark:
    return chain.Mark(head.position, head.hash, name)


def marks(saved: dict[str, Head], team: str) -> list[chain.Mark]:
    for name, each in saved.items():
        if each.team != team:
            reason = f"{name} is a head of the team {each.team}, and this is the log of {team}."
            raise failure("client.input", reason, "Give a head of the same team.")
    return [_mark(each, f"the head in {name}") for name, each in saved.items()]


def _require_key(own: Head, saved: list[Head], given: str | None) -> None:
    pinned = max(saved, key=lambda each: each.position).public_key if saved else own.public_key
    if own.public_key != (pinned if given is None else given.strip().lower()):
        raise failure(
            "client.proof",
            f"The export is signed by {own.public_key}, which is not the key that you pinned.",
            "Ask the operator. If they confirm that the server has this key now, give it with --key.",
        )


def _counted(lines: Iterable[chain.Line], total: int, step: Progress) -> Iterator[chain.Line]:
    for line in lines:
        if not line.position % 10_000:
            step(line.position, total)
        yield line
