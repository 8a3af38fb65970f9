import os
import platform
import shutil
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import pytest

import maxprod

PACKAGE = Path(maxprod.__file__).parent


def test_every_kernel_is_compiled():
    for source in PACKAGE.rglob("*_kernel.py"):
        name = ".".join(source.relative_to(PACKAGE.parent).with_suffix("").parts)
        assert not find_spec(name).origin.endswith(".py"), name


def test_source_that_was_never_compiled_says_so(tmp_path):
    shutil.copytree(PACKAGE, tmp_path / "maxprod", ignore=shutil.ignore_patterns("*.so", "data"))
    run = subprocess.run([sys.executable, "-m", "maxprod"], cwd=tmp_path, capture_output=True, text=True)
    assert run.returncode == 1
    assert "kernels are not compiled" in run.stderr.splitlines()[-1]


@pytest.mark.skipif(
    platform.machine() != "x86_64" or not shutil.which("qemu-x86_64") or "MAXPROD_PORTABLE" in os.environ,
    reason="needs an AVX2 build, and QEMU to play an older processor",
)
def test_a_processor_without_avx2_gets_advice_and_no_illegal_instruction():
    command = ["qemu-x86_64", "-cpu", "Nehalem", sys.executable, "-m", "maxprod", "--version"]
    run = subprocess.run(command, capture_output=True, text=True)
    assert run.returncode == 1
    assert "MAXPROD_PORTABLE=1" in run.stderr.splitlines()[-1]
