"""Accuracy of predicted side chains against native ones, over one file or a folder."""

from collections.abc import Iterable
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from maxprod.errors import InputError
from maxprod.protein.comparison import Comparison, Errors, compare
from maxprod.protein.residues import AMINO_ACIDS, CHI_COUNTS
from maxprod.protein.sites import Flags, Indices
from maxprod.protein.structure.formats import structure_files

FORMAT_VERSION = 1
CORRECT_WITHIN, RECOVERED_WITHIN = 40.0, 20.0


@dataclass(frozen=True)
class Accuracy:
    """Figures for a group of residues. Each is None where no residue in the group has it.

    Attributes
    ----------
    residues
        How many have a chi1 to compare.
    chi1, chi12
        Percent with chi1, and with both chi1 and chi2, within 40 degrees.
    recovery
        Percent with every chi within 20 degrees.
    rmsd
        The mean of each side chain's RMSD, in angstroms.
    chi_errors
        The mean absolute error of each chi, in degrees.
    """

    residues: int
    chi1: float | None
    chi12: float | None
    recovery: float | None
    rmsd: float | None
    chi_errors: tuple[float | None, ...]


@dataclass(frozen=True)
class Evaluation:
    """What `evaluate` measured.

    Attributes
    ----------
    pooled, buried, exposed, by_residue
        Over the residues of all targets. Only true symmetries are forgiven.
    targets, target_clashes, per_target, clashes
        Each target's figures and their means, in the manner of the PackBench benchmark: flips of Asn, Gln
        and His and swaps in Leu and Val are forgiven, and a truncated side chain counts by the chis it has.
    """

    pooled: Accuracy
    buried: Accuracy
    exposed: Accuracy
    by_residue: dict[str, Accuracy]
    per_target: Accuracy
    clashes: float
    targets: dict[str, Accuracy]
    target_clashes: dict[str, int]

    def to_dict(self) -> dict[str, Any]:
        return {"format_version": FORMAT_VERSION, **asdict(self)}


def evaluate(native: str | Path, predicted: str | Path) -> Evaluation:
    """Score a predicted structure, or a folder of them. Every native needs a prediction of the same name."""
    return summarise(
        {name: compare(*pair) for name, pair in pair_files(Path(native), Path(predicted)).items()}
    )


def pair_files(native: Path, predicted: Path) -> dict[str, tuple[Path, Path]]:
    """Each target's name, with its native and its predicted file."""
    natives, predictions = _files_by_target(native), _files_by_target(predicted)
    if not native.is_dir() and not predicted.is_dir():
        return {_target_name(native): (native, predicted)}
    if not predicted.is_dir():
        natives = {name: path for name, path in natives.items() if name in predictions}
    if not natives:
        raise InputError(f"{native}: holds no PDB or mmCIF file to compare with {predicted}")
    for name, path in natives.items():
        if name not in predictions:
            raise InputError(f"{predicted}: holds no prediction for {path}")
    return {name: (path, predictions[name]) for name, path in natives.items()}


def _target_name(path: Path) -> str:
    return Path(path.stem).stem if path.suffix.lower() == ".gz" else path.stem


def _files_by_target(place: Path) -> dict[str, Path]:
    if not place.is_dir():
        place.stat()
        return {_target_name(place): place}
    files: dict[str, Path] = {}
    for path in structure_files(place):
        if (other := files.setdefault(_target_name(path), path)) != path:
            raise InputError(f"{place}: {other.name} and {path.name} are the same target; keep one")
    return files


def summarise(comparisons: dict[str, Comparison]) -> Evaluation:
    parts = comparisons.values()
    kinds, buried = (
        np.concatenate([one.kinds for one in parts]),
        np.concatenate([one.buried for one in parts]),
    )
    chi, rmsd = (
        np.concatenate([one.strict.chi for one in parts]),
        np.concatenate([one.strict.rmsd for one in parts]),
    )

    def pooled(rows: Flags | slice) -> Accuracy:
        return accuracy_of(Errors(chi[rows], rmsd[rows]), kinds[rows])

    targets = {name: accuracy_of(one.lenient) for name, one in comparisons.items()}
    return Evaluation(
        pooled=pooled(slice(None)),
        buried=pooled(buried),
        exposed=pooled(~buried),
        by_residue={
            AMINO_ACIDS[kind]: pooled(kinds == kind) for kind in np.unique(kinds) if CHI_COUNTS[kind]
        },
        per_target=_mean_accuracy(list(targets.values())),
        clashes=float(np.mean([one.clashes for one in parts])),
        targets=targets,
        target_clashes={name: one.clashes for name, one in comparisons.items()},
    )


def accuracy_of(errors: Errors, kinds: Indices | None = None) -> Accuracy:
    """With `kinds`, recovery counts only the residues that have every chi to compare."""
    measured, correct = ~np.isnan(errors.chi), errors.chi < CORRECT_WITHIN
    scored = measured.any(1)
    whole = scored if kinds is None else scored & (measured.sum(1) == CHI_COUNTS[kinds])
    return Accuracy(
        residues=int(measured[:, 0].sum()),
        chi1=_mean(np.where(correct[measured[:, 0], 0], 100, 0)),
        chi12=_mean(np.where(correct[measured[:, :2].all(1), :2].all(1), 100, 0)),
        recovery=_mean(np.where((errors.chi[whole] >= RECOVERED_WITHIN).any(1), 0, 100)),
        rmsd=_mean(errors.rmsd[scored]),
        chi_errors=tuple(_mean(column[~np.isnan(column)]) for column in errors.chi.T),
    )


def _mean(values: NDArray[Any]) -> float | None:
    return float(values.mean(dtype=np.float64)) if len(values) else None


def _mean_accuracy(targets: list[Accuracy]) -> Accuracy:
    def mean(figures: Iterable[float | None]) -> float | None:
        return _mean(np.array([figure for figure in figures if figure is not None]))

    return Accuracy(
        residues=sum(target.residues for target in targets),
        chi1=mean(target.chi1 for target in targets),
        chi12=mean(target.chi12 for target in targets),
        recovery=mean(target.recovery for target in targets),
        rmsd=mean(target.rmsd for target in targets),
        chi_errors=tuple(map(mean, zip(*(target.chi_errors for target in targets), strict=True))),
    )
