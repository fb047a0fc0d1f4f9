import shutil
import tempfile
from pathlib import Path

import pytest

from tests.ops.server.shell import shell


@pytest.fixture
def crewlog():
    with shell() as run:
        yield run


@pytest.fixture
def serve(crewlog):
    return lambda *args, **options: crewlog("serve", "--port", 0, *args, **options).serving()


@pytest.fixture
def open_dir():
    """Unlike tmp_path, other users can reach it."""
    folder = Path(tempfile.mkdtemp(dir="/tmp"))
    folder.chmod(0o755)
    yield folder
    shutil.rmtree(folder)
