import pytest

from tests.ops.client.shell import Shell


@pytest.fixture
def shell(crew, tmp_path):
    """`shell(crew.bot)` is a shell with that caller's token. All share one home."""
    return lambda caller, folder="work": Shell(tmp_path, crew.server.url, caller.token, folder)
