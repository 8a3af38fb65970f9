import pickle

import numpy as np
import pytest
from safetensors.numpy import save_file

from maxprod.errors import InputError
from maxprod.protein.learned.model import SHIPPED_MODEL, load_model, write_model


def test_a_model_survives_writing_and_is_read_again_when_it_changes(tmp_path):
    path, members = tmp_path / "model.safetensors", load_model(with_snapshots=True)
    write_model(path, members, {})
    for read, written in zip(load_model(path, with_snapshots=True), members, strict=True):
        assert all((read[name] == values).all() for name, values in written.items())
    write_model(path, members[1:2], {})
    (only,) = load_model(path, with_snapshots=True)
    assert (only["edge.bias"] == members[1]["edge.bias"]).all()


@pytest.mark.parametrize(
    "content", [b"", b"ATOM", pickle.dumps({"a": 1}), SHIPPED_MODEL.read_bytes()[:100_000]], ids=len
)
def test_other_files_are_refused_by_name(tmp_path, content):
    (tmp_path / "other").write_bytes(content)
    with pytest.raises(InputError, match="other: not a model"):
        load_model(tmp_path / "other")


@pytest.mark.parametrize(
    ("name", "change", "cause"),
    [
        ("field_table", lambda values: values[:-1], "field_table should have the shape"),
        ("atom.in", lambda values: values * np.nan, "atom.in holds a value"),
        ("rotamer_starts", lambda values: values[::-1], "rotamer_starts"),
    ],
)
def test_damage_is_named(tmp_path, name, change, cause):
    (weights,) = load_model()
    write_model(tmp_path / "model", [{**weights, name: change(weights[name])}], {})
    with pytest.raises(InputError, match=cause):
        load_model(tmp_path / "model")


def test_a_later_format_asks_for_a_newer_maxprod(tmp_path):
    save_file({"0/anything": np.zeros(1)}, tmp_path / "model", {"maxprod_model_version": "2"})
    with pytest.raises(InputError, match="format version 2"):
        load_model(tmp_path / "model")
