import pytest

from tests.ops.agent.hooks.claude import Claude


@pytest.fixture
def home(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / ".local/state"))
    return tmp_path


@pytest.fixture
def claude(home, crew):
    return Claude(home, crew.server.url, crew.bot.token)
