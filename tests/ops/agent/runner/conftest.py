import pytest

from tests.ops.agent.runner.probe import Probe, git
from tests.support.runner import runners

__all__ = ["runners"]


@pytest.fixture
def probe(tmp_path):
    return Probe(tmp_path / "probe")


@pytest.fixture
def repository(tmp_path):
    folder = tmp_path / "my shöp"
    folder.mkdir()
    git(folder, "init")
    git(folder, "commit", "--allow-empty", "-m", "First")
    return folder
