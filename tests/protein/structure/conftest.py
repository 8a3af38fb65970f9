import pytest
from structure_text import BACKBONE, is_atom, name_of


@pytest.fixture(scope="session")
def ubiquitin_file(examples):
    return examples / "1ubi.pdb"


@pytest.fixture
def whole(ubiquitin_file):
    """Every line of ubiquitin's file."""
    return ubiquitin_file.read_text().splitlines()


@pytest.fixture
def protein(whole):
    """Ubiquitin's ATOM records."""
    return [line for line in whole if line.startswith("ATOM")]


@pytest.fixture
def backbone(protein):
    return [line for line in protein if is_atom(line) and name_of(line) in BACKBONE]


@pytest.fixture(scope="session")
def urokinase(examples):
    return examples / "4zhl.cif.gz"


@pytest.fixture
def save(tmp_path):
    """Writes lines, text or bytes to a new file."""

    def write(content, suffix=".pdb"):
        content = "\n".join(content) + "\n" if isinstance(content, list) else content
        path = tmp_path / f"input{len(list(tmp_path.iterdir()))}{suffix}"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write
