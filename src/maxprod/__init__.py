"""Protein side-chain packing and physical network models, on an inference engine for factor graphs."""

from importlib import import_module
from typing import Any

from maxprod import processor_kernel  # noqa: F401  # before any other kernel can load

__version__ = "0.1.0"

# Names load on first use, so that a command pays only for the modules that it runs.
_HOMES = {
    "FactorGraph": "maxprod.inference.graph",
    "solve": "maxprod.inference.solvers",
    "m_best": "maxprod.inference",
    "marginals": "maxprod.inference",
    "max_product": "maxprod.inference",
    "read_model": "maxprod.inference",
    "sum_product": "maxprod.inference",
    "tied_optima": "maxprod.inference",
    "InputError": "maxprod.errors",
    "Packed": "maxprod.protein.packed",
    "pack": "maxprod.protein.api",
    "pack_designs": "maxprod.protein.api",
    "pack_files": "maxprod.protein.batch.running",
    "write_page": "maxprod.protein.page",
    "Packer": "maxprod.protein.packer",
    "evaluate": "maxprod.protein.evaluation",
}
__all__ = sorted(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'maxprod' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)


def __dir__() -> list[str]:
    return __all__
