import pytest

from ops.server.postgres import embedded
from tests.support.crew import Crew
from tests.support.server import new_database, serving


@pytest.fixture(scope="session")
def cluster(tmp_path_factory):
    with embedded(tmp_path_factory.mktemp("cluster")) as running:
        yield running


@pytest.fixture(scope="session")
def server(cluster):
    """One server for every test that can keep to a team of its own."""
    with serving(new_database(cluster)) as running:
        yield running


@pytest.fixture
def crew(server):
    return Crew(server)


@pytest.fixture(scope="session")
def other_server(server):
    """A second server on the same database and clock."""
    with serving(server.database, clock=server.clock) as running:
        yield running
