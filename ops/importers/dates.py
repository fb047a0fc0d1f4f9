"""Due dates, which are read a column at a time, since one value may not say whether its day or month comes first."""

import re
from collections.abc import Sequence
from datetime import date, datetime, timedelta

from dateutil import parser

from ops.importers.records import Reading, Record, quoted, unreadable

_NUMERIC = re.compile(r"(?<![\d:./-])(\d\d?) ?[/.-] ?(\d\d?) ?[/.-] ?(\d{4}|\d\d)(?!\d)")
_SERIAL = re.compile(r"[3-6]\d{4}([.,]\d+)?")  # a spreadsheet's count of days
_DEFAULTS = (datetime(2000, 1, 1), datetime(2004, 3, 2))  # noqa: DTZ001 - a due date has no zone
_OPTION = "Add --date-order day-first or --date-order month-first."


def set_due(column: Sequence[tuple[Record, str]], reading: Reading) -> None:
    given = [(record, value) for record, value in column if value]
    day_first = _day_first(given) if reading.day_first is None else reading.day_first
    dates = {value: _date(value, day_first) for value in {value for _, value in given}}
    for record, value in given:
        record.due = dates[value]
        if record.due is None:
            record.notes.append(f"The due date {quoted(value)} is not a whole date, so it is in the description.")
            record.add("Due", value)


def _day_first(column: Sequence[tuple[Record, str]]) -> bool:
    shows: dict[bool | None, str] = {}
    for record, value in column:
        if numbers := _NUMERIC.search(value):
            first, second = int(numbers[1]), int(numbers[2])
            if first != second and min(first, second) <= 12:
                order = None if max(first, second) <= 12 else first > 12
                shows.setdefault(order, f"{quoted(value)} on {record.where}")
    if True in shows and False in shows:
        reason = f"The date {shows[True]} has its day first, and {shows[False]} its month."
        raise unreadable(reason, f"Correct one of them. Or: {_OPTION}")
    if list(shows) == [None]:
        raise unreadable(f"The date {shows[None]} could have its day or its month first.", _OPTION)
    return True in shows


def _date(value: str, day_first: bool) -> date | None:
    if _SERIAL.fullmatch(value):
        return date(1899, 12, 30) + timedelta(days=int(value[:5]))
    if len(value) > 100:
        return None
    text = re.sub("[年月]", "-", value.partition("(")[0]).replace("日", " ")
    day_first = day_first and bool(_NUMERIC.search(text))  # or 2027-01-02 would be in February
    try:
        one, other = (parser.parse(text, default=day, ignoretz=True, dayfirst=day_first).date() for day in _DEFAULTS)
    except (ValueError, ArithmeticError):
        return None
    return one if one == other else None  # they differ where a part was missing
