"""The two forms of an export, and reading back the one that can be verified."""

import codecs
from collections.abc import Iterable, Iterator
from itertools import zip_longest
from typing import IO, Literal

import msgspec
from msgspec import Struct

from ops.client.failure import Failure, failure
from ops.client.proof.chain import Line
from ops.client.proof.heads import Head
from ops.client.sheets import pieces, sheet

LONGEST_LINE = 16 * 1024 * 1024  # a request of 1 MiB, with every character escaped, fits

_COLUMNS = ("position", *Line.__struct_fields__[1:-1], "text_index", "text")
_AGAIN = "Give a file made by `crewlog audit export --output FILE`."
_decode = msgspec.json.Decoder(Line).decode


class Header(Struct, forbid_unknown_fields=True):
    crewlog_export: Literal[1]
    head: Head


def write_jsonl(file: IO[bytes], head: Head, lines: Iterable[Line]) -> None:
    file.write(msgspec.json.encode(Header(1, head)) + b"\n")
    file.writelines(msgspec.json.encode(line) + b"\n" for line in lines)


def write_csv(file: IO[bytes], head: Head, lines: Iterable[Line]) -> None:
    """A row for each text, or for each event that has none."""
    write = sheet(file, _COLUMNS)
    for line in lines:
        fields = msgspec.structs.astuple(line)[:-1]
        data, rest = pieces(line.data), fields[:-2]
        texts = [(words.index, piece) for words in line.texts for piece in pieces(words.text)]
        for piece, text in zip_longest(data, texts):
            write((*rest, piece, line.hash, *(text or (None, None))))


def read_export(file: IO[bytes], name: str) -> tuple[Head, Iterator[Line]]:
    rows = ((number, row) for number, row in enumerate(_rows(file), 1) if not row.isspace())
    _, first = next(rows, (0, b""))
    try:
        head = msgspec.json.decode(first, type=Header).head
    except (ValueError, RecursionError):
        raise failure("client.input", f"{name} {_what_it_is(first)}.", _AGAIN) from None
    return head, _lines(rows, name)


def _rows(file: IO[bytes]) -> Iterator[bytes]:
    row = file.readline(LONGEST_LINE).removeprefix(codecs.BOM_UTF8)
    while row:
        yield row
        row = file.readline(LONGEST_LINE)


def _lines(rows: Iterable[tuple[int, bytes]], name: str) -> Iterator[Line]:
    last = 0
    for number, row in rows:
        try:
            line = _decode(row)
        except (ValueError, RecursionError) as error:
            raise _unreadable(name, number, last + 1, row, error) from None
        last = line.position
        yield line


def _unreadable(name: str, number: int, position: int, row: bytes, error: Exception) -> Failure:
    if "UTF-8" in str(error).upper():
        why = f"Line {number} of {name} is not UTF-8, so the file was saved in another encoding"
    elif not row.endswith(b"\n") and "truncated" in str(error):
        why = f"{name} stops partway through line {number}, so it was cut short"
    else:
        why = f"Line {number} of {name} is not an event: {error}"
    return failure("client.proof", f"First bad position: {position}. {why}.", "Get the file as it was exported.")


def _what_it_is(first: bytes) -> str:
    if not first:
        return "is empty"
    if first.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return "is UTF-16, and an export is UTF-8"
    if first.startswith((b"\x1f\x8b", b"PK\x03\x04")):
        return "is compressed, or is a backup: unpack an export first"
    if first.lstrip(b'"').startswith(b"position"):
        return "is CSV, which is for spreadsheets and cannot be verified"
    if b"\r" in first.strip():
        return "has lines that end in a carriage return alone, where an export has line feeds"
    if b'"crewlog_export"' in first:
        return "has a first line that is cut short, was edited, or is from a newer Crewlog"
    return "is not a Crewlog export: its first line is not an export's header"
