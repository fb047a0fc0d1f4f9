"""Where output goes. A terminal gets colour, wrapping and rich's tables; anything else gets plain aligned text."""

import os
import sys
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any

import click

from ops.client.manifest import Json
from ops.client.show.values import cell, is_said, label, lines_of, mark, width_of

if TYPE_CHECKING:
    from rich.console import Console

COLOURS = {
    **dict.fromkeys(("ready", "done", "pass", "live", "task.approved"), "green"),
    **dict.fromkeys(("blocked", "fail", "stale", "call.refused"), "red"),
    "active": "cyan",
    "review": "yellow",
}
NARROWEST_TEXT = 24
GAP = 2


class Screen:
    """Its callers pass text that has been through `values`, or their own words."""

    def __init__(self, *, err: bool = False) -> None:
        self._err = err
        self._stream = sys.stderr if err else sys.stdout
        self.terminal = bool(self._stream and self._stream.isatty())
        self._started = False

    def line(self, text: str = "") -> None:
        click.echo(text.rstrip(" "), err=self._err)
        self._started = bool(text)

    def gap(self) -> None:
        if self._started:
            self.line()

    def styled(self, text: str, **style: Any) -> str:
        return click.style(text, **style) if self.terminal and not os.environ.get("NO_COLOR") else text

    def coloured(self, word: str) -> str:
        return self.styled(word, fg=COLOURS[word.strip()]) if word.strip() in COLOURS else word

    def heading(self, text: str, indent: str = "") -> None:
        self.gap()
        self.line(indent + self.styled(text, bold=True))

    def note(self, text: str) -> None:
        self.wrapped("", text, dim=True)

    def wrapped(self, first: str, text: str, rest: str | None = None, **style: Any) -> None:
        """Wrap before the terminal does, which would let text start a line of its own without the prefix."""
        pieces, used = [text], len(click.unstyle(first))
        if self.terminal:
            pieces = list(self._wrap(text, max(self._console.width - used, 2)))
        for index, piece in enumerate(pieces):
            prefix = first if index == 0 else " " * used if rest is None else rest
            self.line(prefix + (self.styled(piece.rstrip(), **style) if style else piece))

    def _wrap(self, text: str, room: int) -> Iterator[str]:
        from rich.text import Text

        for line in Text(text).wrap(self._console, room):
            if width_of(line.plain) <= room:
                yield line.plain
            else:  # rich trusts joiners and modifiers to shrink a line, and not every terminal does
                yield from (line.plain[at : at + room // 2] for at in range(0, len(line.plain), room // 2))

    def pairs(self, values: Json, indent: str = "") -> None:
        width = max((len(label(name)) for name in values), default=0) + GAP
        for name, value in values.items():
            prefix = indent + self.styled(label(name).ljust(width), dim=True)
            if isinstance(value, str) and " " not in value:
                self.line(prefix + self.coloured(cell(value)))  # tokens and links stay whole, to be copied
            elif isinstance(value, list) and any(isinstance(item, dict) for item in value):
                for index, item in enumerate(value):
                    self.wrapped(" " * (len(indent) + width) if index else prefix, cell(item))
            else:
                self.wrapped(prefix, cell(value))

    def block(self, title: str, said: Json, indent: str = "") -> None:
        """Every line of free text stands behind a bar, so that it has no closing mark to forge."""
        self.line(f"{indent}{title} {self.styled(mark(said), dim=True)}")
        bar = f"{indent}  {self.styled('|', dim=True)} "
        for line in lines_of(str(said["text"])):
            self.wrapped(bar, line, bar)

    def table(self, rows: Sequence[Json], indent: str = "") -> None:
        names = list(dict.fromkeys(name for row in rows for name in row))
        texts = [name for name in names if any(is_said(row.get(name)) for row in rows)]
        names = [name for name in names if name not in texts] + texts
        grid = [[label(name).upper() for name in names], *([cell(row.get(name)) for name in names] for row in rows)]
        widths = [max(map(len, column)) for column in zip(*grid, strict=True)]
        fixed = widths[: len(names) - len(texts)]
        if not self.terminal:
            for cells in grid:
                self.line(indent + (" " * GAP).join(map(str.ljust, cells, widths)))
        elif self._fits(grid, len(indent) + sum(fixed) + len(texts) * NARROWEST_TEXT + GAP * (len(names) - 1)):
            self._rich_table(grid, len(fixed), len(indent))
        else:
            for index, row in enumerate(rows):
                if index:
                    self.gap()
                self.pairs(row, indent)

    def _fits(self, grid: list[list[str]], narrowest: int) -> bool:
        from rich.cells import cell_len

        measurable = all(cell_len(text) >= width_of(text) for cells in grid for text in cells)
        return measurable and narrowest <= self._console.width

    def _rich_table(self, grid: list[list[str]], fixed: int, indent: int) -> None:
        from rich.padding import Padding
        from rich.table import Table
        from rich.text import Text

        table = Table(box=None, pad_edge=False, header_style="dim")
        for index, name in enumerate(grid[0]):
            table.add_column(Text(name), no_wrap=index < fixed, overflow="fold")
        for cells in grid[1:]:
            table.add_row(*(Text(text, COLOURS.get(text, "")) for text in cells))  # Text reads no markup
        self._console.print(Padding.indent(table, indent))
        self._started = True

    @cached_property
    def _console(self) -> "Console":
        from rich.console import Console

        return Console(file=self._stream)
