import os
import shlex
from pathlib import Path

import pytest
from click.testing import CliRunner

from maxprod.cli.main import maxprod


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


@pytest.fixture
def cli(tmp_path, monkeypatch):
    """Runs a `maxprod` command line in `tmp_path`, checks its exit status, and returns click's result."""

    def run(line, status=0):
        result = CliRunner().invoke(maxprod, shlex.split(line), prog_name="maxprod", catch_exceptions=False)
        assert result.exit_code == status, result.output
        return result

    monkeypatch.chdir(tmp_path)
    return run
