import time

import pytest

from api.web.markup import Markdown

HOSTILE = ["[", "*a ", "> ", "- ", "`a``", "[a](", "<", "![", "&#", "a|", "\\", "_*"]
TABLES = ["a|" * 1000 + "\n" + "-|" * 1000 + "\n" + "a\n" * 1000, "a|" * 900 + "\r" + "-|" * 900 + "\r" + "a\r" * 9000]


def test_markdown_is_rendered_without_images_html_or_script_links():
    html = Markdown()("**Bold** ![x](https://evil.test/x.png) <img src=x> [a](javascript:x) [b](data:text/html,x)")
    assert "<strong>Bold</strong>" in html
    assert "<img" not in html
    assert html.count("href=") == html.count('href="https://')


@pytest.mark.parametrize(
    "text", [mark * times for mark in HOSTILE for times in (1900, 20_000)] + TABLES, ids=lambda text: text[:4]
)
def test_a_page_of_hostile_markdown_is_quick_and_small(text):
    markdown, start = Markdown(), time.thread_time()
    size = sum(len(markdown(text)) for _ in range(10))
    assert time.thread_time() - start < 1
    assert size < 200 * len(text)
