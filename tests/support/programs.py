"""Outside programs that some tests need."""

import os
import shutil

import pytest


def need(*names, why):
    """The path of the first program found. Without one, a user's run skips and CI fails."""
    for name in names:
        if path := shutil.which(name):
            return path
    return missing(f"{names[0]} is not installed; it is needed {why}")


def missing(reason):
    if os.environ.get("CI"):
        pytest.fail(reason)
    pytest.skip(reason)
