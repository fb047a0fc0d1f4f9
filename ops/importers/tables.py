"""Tables, as spreadsheets and people save them."""

import csv
import io
import re
import sys
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import islice

from ops.importers.records import Record, quoted, unreadable
from ops.importers.words import folded

Columns = Mapping[str, str]  # a field, and the headers that it goes by, with | between them and the likeliest first

_DELIMITERS = ",;\t|"
_ABOVE_HEADER = 30
_FOOTER = re.compile("(grand )?total:?|```", re.IGNORECASE)
_GUARD = re.compile(r"^'(?=[-+=@\t])")


@dataclass(slots=True)
class Row:
    where: str
    cells: list[str]
    places: Mapping[str, list[int]]
    fault: str = ""

    def record(self) -> Record:
        record = Record(self.where, self["id"], self["title"], self.prose("description"), skip=self.fault)
        if _FOOTER.fullmatch(record.title) and not (record.id or record.description):
            record.skip = "It looks like the foot of the table. If it is a task, give it an id or a description."
        return record

    def raw(self, name: str) -> list[str]:
        return [self.cells[at] for at in self.places.get(name, ()) if at < len(self.cells)]

    def all(self, name: str) -> list[str]:
        """The cells under a header that may repeat."""
        return [_GUARD.sub("", text) for cell in self.raw(name) if (text := cell.strip())]

    def prose(self, name: str) -> str:
        return "\n\n".join(self.all(name))

    def __getitem__(self, name: str) -> str:
        return next(iter(self.all(name)), "")


@dataclass
class Table:
    rows: list[Row]
    fields: set[str]
    notes: list[str]


def read_table(text: str, columns: Columns, next: str) -> Table:
    """`next` says what to do about a file with no such header."""
    csv.field_size_limit(sys.maxsize)
    known = {folded(header): name for name, headers in columns.items() for header in headers.split("|")}
    delimiter, start, header = _header(text, known, next)
    places = _places(header, columns)
    lines = [(line, cells) for line, cells in _lines(text, delimiter, strict=True) if line > start]
    rows = [Row(f"line {line}", cells, places, _fault(cells, header)) for line, cells in lines]
    used = {at for each in places.values() for at in each}
    filled = {at for _, cells in lines for at, cell in enumerate(cells[: len(header)]) if cell.strip()}
    unread = dict.fromkeys(quoted(header[at].strip()) for at in sorted(filled - used))
    return Table(rows, set(places), [f"Columns that are not imported: {', '.join(unread)}."] if unread else [])


def _lines(text: str, delimiter: str, *, strict: bool) -> Iterator[tuple[int, list[str]]]:
    reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True, strict=strict)
    line = 1
    try:
        for cells in reader:
            if any(map(str.strip, cells)):
                yield line, cells
            line = reader.line_num + 1
    except csv.Error:
        reason = f"The row on line {line} has a quotation mark that is never closed, or text after a closing one."
        raise unreadable(
            reason, 'Within a quoted cell, write " as "". If the file is cut short, save it again.'
        ) from None


def _header(text: str, known: Mapping[str, str], next: str) -> tuple[str, int, list[str]]:
    """The early row that names the most fields, the title among them."""
    best, found = 0, None
    for delimiter in _DELIMITERS:
        for line, cells in islice(_lines(text, delimiter, strict=False), _ABOVE_HEADER):
            names = {known.get(folded(cell)) for cell in cells if len(cell) < 60} - {None}
            score = 2 * len(names) + (len(cells) > 1)
            if "title" in names and score > best and not _run_together(cells, delimiter):
                best, found = score, (delimiter, line, cells)
    if found is None:
        titles = " or ".join(header for header, name in known.items() if name == "title")
        raise unreadable(f"The file has no header row with a column called {titles}.", next)
    return found


def _run_together(cells: list[str], delimiter: str) -> bool:
    return len(cells) == 1 and any(other in cells[0] for other in _DELIMITERS if other != delimiter)


def _places(header: list[str], columns: Columns) -> dict[str, list[int]]:
    at: dict[str, list[int]] = {}
    for index, cell in enumerate(header):
        at.setdefault(folded(cell), []).append(index)
    found = {
        name: [at[key] for key in map(folded, headers.split("|")) if key in at] for name, headers in columns.items()
    }
    return {name: choices[0] for name, choices in found.items() if choices}


def _fault(cells: list[str], header: list[str]) -> str:
    if any(map(str.strip, cells[len(header) :])):
        return f"It has {len(cells)} cells and the header has {len(header)}. Quote any cell that holds the separator."
    return "It repeats the header." if cells == header else ""
