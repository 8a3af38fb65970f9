"""Model files: named float32 arrays in the safetensors format, which holds no code."""

from collections.abc import Mapping
from functools import lru_cache
from pathlib import Path

import numpy as np
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save

from maxprod.errors import InputError
from maxprod.files import write_atomically
from maxprod.protein.learned.architecture import weight_shapes
from maxprod.protein.residues import CHI_COUNTS
from maxprod.protein.sites import Floats

FORMAT_VERSION = 1
SHIPPED_MODEL = Path(__file__).parent.parent / "data" / "model.safetensors"
_VERSION_KEY = "maxprod_model_version"
_LARGEST_WEIGHT = 1e4


def write_model(path: Path, weights: Mapping[str, Floats], provenance: Mapping[str, str]) -> None:
    arrays = {name: np.ascontiguousarray(values, np.float32) for name, values in weights.items()}
    write_atomically(path, save(arrays, {**provenance, _VERSION_KEY: str(FORMAT_VERSION)}))


def load_model(path: Path | None = None) -> Mapping[str, Floats]:
    """The weights in `path`, or the shipped ones. They are read once for each state of the file."""
    path = Path(path or SHIPPED_MODEL)
    status = path.stat()
    return _read(path, status.st_ino, status.st_mtime_ns)


@lru_cache(maxsize=4)
def _read(path: Path, *_file_state: int) -> Mapping[str, Floats]:
    try:
        with safe_open(path, "numpy") as file:
            version = (file.metadata() or {}).get(_VERSION_KEY)
            weights = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
    except (SafetensorError, OSError, TypeError) as error:
        raise InputError(f"{path}: not a model from maxprod train ({error})") from error
    if version is None:
        raise InputError(f"{path}: not a model from maxprod train")
    if version != str(FORMAT_VERSION):
        raise InputError(f"{path}: the model has format version {version}, which needs a newer maxprod")
    if fault := _fault(weights):
        raise InputError(f"{path}: the model is damaged: {fault}")
    return weights | {"field_table": _on_cache_lines(weights["field_table"])}


def _on_cache_lines(table: Floats) -> Floats:
    """A copy that starts on a 64-byte boundary, so that no vector read from it straddles two lines."""
    room = np.empty(table.size + 16, np.float32)
    aligned = room[-room.__array_interface__["data"][0] % 64 // 4 :][: table.size].reshape(table.shape)
    aligned[:] = table
    return aligned


def _fault(weights: Mapping[str, Floats]) -> str | None:
    """The kernels check no bounds, so every array must be just as they expect."""
    rotamer_count = weights.get("rotamer.bias", np.zeros(0)).size
    for name, shape in weight_shapes(rotamer_count).items():
        if name not in weights or weights[name].shape != shape or weights[name].dtype != np.float32:
            return f"{name} should be float32 of shape {shape}"
        if (
            not -_LARGEST_WEIGHT
            < weights[name].min(initial=0)
            <= weights[name].max(initial=0)
            < _LARGEST_WEIGHT
        ):
            return f"{name} holds a value that is huge or not a number"
    starts = weights["rotamer_starts"].astype(np.int32)
    if (
        starts[0] != 0
        or starts[-1] != rotamer_count
        or (np.sign(np.diff(starts)) != np.sign(CHI_COUNTS)).any()
    ):
        return "rotamer_starts does not give every residue its rotamers"
    return None
