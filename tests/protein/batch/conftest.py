import csv
import shutil

import pytest


@pytest.fixture
def copies(examples, tmp_path):
    """Fills the folder `in` with copies of ubiquitin, 0.pdb and so on."""

    def fill(count):
        folder = tmp_path / "in"
        folder.mkdir()
        for number in range(count):
            shutil.copy(examples / "1ubi.pdb", folder / f"{number}.pdb")
        return folder

    return fill


@pytest.fixture
def summary(tmp_path):
    """Reads the rows of out/summary.tsv."""

    def read():
        with (tmp_path / "out/summary.tsv").open(encoding="utf-8", newline="") as file:
            return list(csv.DictReader(file, delimiter="\t"))

    return read
