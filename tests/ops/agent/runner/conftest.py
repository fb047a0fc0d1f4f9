import pytest

from tests.ops.agent.runner.probe import Probe
from tests.support.runner import runners

__all__ = ["runners"]


@pytest.fixture
def probe(tmp_path):
    return Probe(tmp_path / "probe")
