"""Users' Markdown as safe HTML, in bounded time."""

import re
from typing import Any

import nh3
from markdown_it import MarkdownIt
from markupsafe import Markup

# A unit is a mark that the parser must stop at, or a table cell. The dearest costs about 25 microseconds.
PAGE_BUDGET = 6000
_MARKS = re.compile(r"[\n!-+\-:<-@\[-`{-~]")

# Images would be fetched from elsewhere. A reference repeats a long address for three characters each time.
_parser = MarkdownIt("commonmark", {"html": False, "breaks": True}).enable(["table", "strikethrough"])
_parser.disable(["image", "reference"])


def _heading(renderer: Any, tokens: Any, index: int, options: Any, env: Any) -> str:
    """Users' headings stay out of the page's outline, where they could pass for Crewlog's own."""
    return "<p><strong>" if tokens[index].nesting == 1 else "</strong></p>"


_parser.add_render_rule("heading_open", _heading)
_parser.add_render_rule("heading_close", _heading)

_cleaner = nh3.Cleaner(
    tags={"p", "br", "hr", "a", "em", "strong", "s", "code", "pre", "blockquote", "ul", "ol", "li"}
    | {"table", "thead", "tbody", "tr", "th", "td"},
    attributes={"a": {"href"}, "ol": {"start"}},
    url_schemes={"http", "https", "mailto"},
    link_rel="noopener noreferrer nofollow",
)


def _cost(text: str) -> int:
    marks = len(text) // 50 + _MARKS.subn("", text)[1]
    if marks > PAGE_BUDGET:
        return marks
    # Every row of a table is padded to the width of its header.
    blocks = [block.splitlines() for block in text.split("\n\n") if "|" in block]
    return marks + sum(len(lines) * max(line.count("|") for line in lines) for lines in blocks)


class Markdown:
    """Renders the texts of one page. One that does not fit what is left of the budget is shown whole, as typed."""

    def __init__(self) -> None:
        self._left = PAGE_BUDGET

    def __call__(self, text: str) -> Markup:
        if len(text) // 50 > self._left or (cost := _cost(text)) > self._left:
            return Markup('<p class="as-typed">{}</p>').format(text)
        self._left -= cost
        return Markup(_cleaner.clean(_parser.render(text)))
