import pytest

from tests.support.browser import Tabs, Visitor, launched


@pytest.fixture(scope="module")
def chromium():
    """Not for the whole session, since other modules call `asyncio.run`."""
    with launched() as running:
        yield running


@pytest.fixture
def tab(chromium, server):
    """`tab(crew.ana, "/board")` is a signed-in Playwright page. Any error in its console fails the test."""
    tabs = Tabs(chromium, server)
    yield tabs
    for context in chromium.contexts:
        context.close()
    assert tabs.errors == []


@pytest.fixture
def visit(server):
    """`visit(crew.ana).get("/board")` needs no browser."""
    return lambda person=None: Visitor(server, person)
