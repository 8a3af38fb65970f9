import subprocess
import sys

import pytest

from maxprod import __version__
from maxprod.cli.main import SUBCOMMANDS


def test_version(cli):
    assert __version__ in cli("--version").stdout


@pytest.mark.parametrize("name", SUBCOMMANDS)
def test_every_subcommand_is_listed_and_has_help(cli, name):
    assert f"\n  {name} " in cli("--help").stdout
    assert cli(f"{name} -h").stdout.startswith(f"Usage: maxprod {name}")


def test_an_unknown_subcommand_is_bad_usage(cli):
    assert "No such command 'repack'" in cli("repack", status=2).stderr


def test_packing_one_file_loads_no_heavy_library(examples, tmp_path):
    command = ["-X", "importtime", "-m", "maxprod", "pack", examples / "1ubi.pdb", "-o", tmp_path / "out.pdb"]
    run = subprocess.run([sys.executable, *command], capture_output=True, text=True, check=True)
    loaded = {line.split("|")[-1].strip() for line in run.stderr.splitlines()}
    assert "numpy" in loaded
    assert not loaded & {"scipy", "torch", "tqdm", "distributed", "matplotlib", "multiprocessing"}
