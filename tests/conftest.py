import os
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def shared():
    """The folder of outside data named by MAXPROD_SHARED. Tests that need it skip without it."""
    folder = os.environ.get("MAXPROD_SHARED")
    if not folder:
        pytest.skip("MAXPROD_SHARED is not set")
    return Path(folder)


@pytest.fixture(scope="session")
def examples():
    """The folder of bundled structures."""
    return Path(__file__).parent.parent / "examples"
