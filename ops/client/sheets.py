"""CSV that a spreadsheet opens as text."""

import codecs
import csv
from collections.abc import Callable, Iterable
from typing import IO, Any

_LONGEST_CELL = 16_000  # characters; a spreadsheet's cell holds 32,767 UTF-16 units


def sheet(file: IO[bytes], header: Iterable[str]) -> Callable[[Iterable[Any]], object]:
    """Write the header, and return what writes a row."""
    table = csv.writer(codecs.getwriter("utf-8-sig")(file))  # Excel takes a file with no BOM for a legacy encoding
    table.writerow(header)
    return lambda row: table.writerow(map(_cell, row))


def pieces(text: str, longest: int = _LONGEST_CELL) -> list[str]:
    return [text[start : start + longest] for start in range(0, len(text) or 1, longest)]


def _cell(value: Any) -> Any:
    """Marked as text, or a spreadsheet would make a formula of =1, a date of MAR-1 and a number of 1e5."""
    return "'" + value if isinstance(value, str) else value
