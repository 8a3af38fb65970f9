"""FASPR beside maxprod in one run: accuracy, CPU time and peak memory, as whole processes on one thread.

Inputs are stripped to N, CA, C and O. With no PARTS, all of them run.
"""

import itertools
import json
import os
import sys
import tempfile
from dataclasses import dataclass, replace
from functools import cache
from importlib.util import find_spec
from pathlib import Path

import click
import numpy as np
import processes
from backbones import strip_folder
from scipy.spatial import KDTree

from maxprod import Packer
from maxprod.protein.comparison import Errors, compare
from maxprod.protein.evaluation import accuracy_of, evaluate, pair_files, summarise
from maxprod.protein.residues import CHI_COUNTS
from maxprod.protein.structure import read_protein

FASPR = "FASPR"
SETTINGS = {
    "scwrl": {"energy": "scwrl"},
    "default": {"energy": "learned"},
    "high": {"energy": "learned", "effort": "high"},
}
NEAR_LIGAND, THROUGH_LIGAND = 4.5, 2.0
LIGHT_ELEMENTS = (6, 7, 8, 15, 16)  # metals bind closer than THROUGH_LIGAND
STARTUP_RESIDUES, STARTUP_REPEATS = 300, 21


@dataclass(frozen=True)
class Data:
    """Side chains are built on `backbones`, and compared with `natives`."""

    natives: Path
    backbones: Path
    noise: float = 0.0
    ligands: bool = False


class Bench:
    """Packs each data set with each method once, however many tables need it."""

    def __init__(self, corpus, shared, methods, work):
        self.methods, self.work = methods, work
        self.ours = [method for method in methods if method != FASPR]
        self.valid = Data(corpus / "valid", corpus / "valid")
        self.casp = shared / "data" / "casp"
        self.inputs, self.packed, self.compared = map(cache, (self._inputs, self._packed, self._compared))

    def _inputs(self, data):
        folder = Path(tempfile.mkdtemp(dir=self.work)) / "inputs"
        return strip_folder(data.backbones, folder, noise=data.noise, ligands=data.ligands)

    def commands(self, method, inputs, outputs):
        if method == FASPR:
            program = Path(find_spec("pyfaspr").origin).parent / "bin" / "FASPR"
            files = (
                [(path, outputs / path.name) for path in sorted(inputs.iterdir())]
                if inputs.is_dir()
                else [(inputs, outputs)]
            )
            return [[program, "-i", source, "-o", target] for source, target in files]
        options = [word for name, value in SETTINGS[method].items() for word in (f"--{name}", value)]
        return [[sys.executable, "-m", "maxprod", "pack", inputs, "-o", outputs, "--threads", 1, *options]]

    def _packed(self, method, data):
        outputs = self.inputs(data).with_name(method)
        outputs.mkdir()
        return outputs, processes.run(self.commands(method, self.inputs(data), outputs))

    def _compared(self, method, data):
        pairs = pair_files(data.natives, self.packed(method, data)[0])
        return {name: compare(*pair) for name, pair in pairs.items()}

    def pooled(self, method, data):
        scores = summarise(self.compared(method, data))
        figures = {name: getattr(scores.pooled, name) for name in ("chi1", "chi12", "recovery", "rmsd")}
        return figures | {"clashes": scores.clashes}

    def per_target(self, method, data):
        return target_means(summarise(self.compared(method, data)))


def target_means(scores):
    return {"rmsd": scores.per_target.rmsd, "recovery": scores.per_target.recovery, "clashes": scores.clashes}


def valid(bench):
    """Pooled accuracy on `valid`, and what it cost."""
    rows = {}
    for method in bench.methods:
        cost = bench.packed(method, bench.valid)[1]
        residues = sum(len(one.kinds) for one in bench.compared(method, bench.valid).values())
        rows[method] = bench.pooled(method, bench.valid) | cost._asdict()
        rows[method]["cpu_ms_per_residue"] = 1000 * cost.cpu_seconds / residues
        if FASPR in bench.methods:
            rows[method]["cpu_over_faspr"] = (
                cost.cpu_seconds / bench.packed(FASPR, bench.valid)[1].cpu_seconds
            )
    return rows


def casp14(bench):
    """Means over the CASP14 targets."""
    return {method: bench.per_target(method, Data(*[bench.casp / "casp14"] * 2)) for method in bench.methods}


def casp15(bench):
    """Means over the CASP15 targets."""
    return {method: bench.per_target(method, Data(*[bench.casp / "casp15"] * 2)) for method in bench.methods}


def alphafold(bench):
    """Means over the CASP15 targets, packed on AlphaFold's backbones."""
    data = Data(bench.casp / "casp15", bench.casp / "casp15_alphafold")
    rows = {method: bench.per_target(method, data) for method in bench.methods}
    rows["AlphaFold's own"] = target_means(evaluate(data.natives, data.backbones))
    for method in bench.ours:
        outputs = bench.work / f"trusting-{method}"
        processes.run(
            [[*command, "--trust-input"] for command in bench.commands(method, data.backbones, outputs)]
        )
        rows[f"{method} --trust-input"] = target_means(evaluate(data.natives, outputs))
    return rows


def noise(bench):
    """Pooled accuracy on `valid` with 0.1 A of Gaussian noise on each backbone coordinate."""
    return {method: bench.pooled(method, replace(bench.valid, noise=0.1)) for method in bench.methods}


def ligands(bench):
    """Side chains within 4.5 A of a ligand, packed without and with it: recovery, and how many within 2 A."""
    kept = replace(bench.valid, ligands=True)
    given = {path.stem: read_protein(path) for path in bench.inputs(kept).iterdir()}
    near = {
        name: distances(read_protein(native).side_chains, given[name].obstacles) < NEAR_LIGAND
        for name, (native, _) in pair_files(kept.natives, bench.inputs(kept)).items()
    }
    rows = {method: {} for method in bench.ours}
    for method, (label, data) in itertools.product(bench.ours, (("without", bench.valid), ("with", kept))):
        parts, through = [], 0
        for name, one in bench.compared(method, data).items():
            chosen = near[name][one.native_rows]
            parts.append((one.strict.chi[chosen], one.strict.rmsd[chosen], one.kinds[chosen]))
            built = read_protein(bench.packed(method, data)[0] / f"{name}.pdb").side_chains
            light = given[name].obstacles[np.isin(given[name].obstacle_elements, LIGHT_ELEMENTS)]
            through += int((distances(built, light) < THROUGH_LIGAND).sum())
        chi, rmsd, kinds = map(np.concatenate, zip(*parts, strict=True))
        accuracy = accuracy_of(Errors(chi, rmsd), kinds)
        rows[method] |= {
            "residues": accuracy.residues,
            f"recovery_{label}": accuracy.recovery,
            f"within_2_{label}": through,
        }
    return rows


def distances(side_chains, obstacles):
    """From each side chain to the nearest obstacle."""
    present = ~np.isnan(side_chains[..., 0])
    nearest = np.full(present.shape, np.inf)
    nearest[present] = KDTree(obstacles).query(side_chains[present])[0]
    return nearest.min(1)


def calibration(bench):
    """Confidence against how often every chi is within 40 degrees, on `valid`, in ten bins of equal width."""
    rows = {}
    for method in bench.ours:
        parts = []
        for name, one in bench.compared(method, bench.valid).items():
            protein = read_protein(bench.inputs(bench.valid) / f"{name}.pdb")
            (packed,) = Packer(protein.names, **SETTINGS[method]).pack(protein.backbone).side_chains
            counts = np.isfinite(one.strict.chi).sum(1)
            whole = (counts > 0) & (counts == CHI_COUNTS[one.kinds])
            parts.append(
                (packed.confidence[one.predicted_rows][whole], ~(one.strict.chi[whole] >= 40).any(1))
            )
        confidence, right = map(np.concatenate, zip(*parts, strict=True))
        gaps = np.bincount(np.minimum(10 * confidence, 9).astype(int), confidence - right)
        rows[method] = {
            "mean_confidence": float(confidence.mean()),
            "share_right": float(right.mean()),
            "calibration_error": float(abs(gaps).sum() / len(right)),
        }
    return rows


def startup(bench):
    """The file nearest to 300 residues, beside importing NumPy and gemmi: medians of 21 runs."""
    files = sorted(bench.inputs(bench.valid).iterdir())
    path = min(files, key=lambda path: abs(len(read_protein(path).kinds) - STARTUP_RESIDUES))
    jobs = {"import numpy, gemmi": [[sys.executable, "-c", "import numpy, gemmi"]]}
    jobs |= {method: bench.commands(method, path, bench.work / "one.pdb") for method in bench.methods}
    medians = np.median(
        [[processes.run(job) for job in jobs.values()] for _ in range(STARTUP_REPEATS)], axis=0
    )
    return {
        name: {"cpu_seconds": seconds, "peak_mib": memory, "cpu_over_import": seconds / medians[0, 0].item()}
        for name, (seconds, memory) in zip(jobs, medians.tolist(), strict=True)
    }


PARTS = {
    part.__name__: part for part in (valid, casp14, casp15, alphafold, noise, ligands, calibration, startup)
}


def print_table(title, rows):
    columns = list(next(iter(rows.values())))
    print(f"\n{title}\n\n| method | {' | '.join(columns)} |\n|{' --- |' * (len(columns) + 1)}")
    for name, figures in rows.items():
        cells = (
            f"{value:.{0 if isinstance(value, int) else 3 if value < 2 else 1}f}"
            for value in figures.values()
        )
        print(f"| {name} | {' | '.join(cells)} |", flush=True)


@click.command(help=__doc__)
@click.argument("parts", nargs=-1, type=click.Choice(list(PARTS)))
@click.option("--corpus", envvar="MAXPROD_CORPUS", required=True, type=Path, help="Holds `valid`.")
@click.option("--shared", envvar="MAXPROD_SHARED", required=True, type=Path, help="Holds `data/casp`.")
@click.option(
    "--method", "methods", multiple=True, type=click.Choice([FASPR, *SETTINGS]), default=[FASPR, *SETTINGS]
)
@click.option("--json", "json_path", type=Path, help="Add the figures to this file, for packing_plot.py.")
def main(parts, corpus, shared, methods, json_path):
    # The import that start-up is compared with gets no thread pool either.
    os.environ["OPENBLAS_NUM_THREADS"] = "1"
    results = json.loads(json_path.read_text()) if json_path and json_path.exists() else {}
    with tempfile.TemporaryDirectory() as work:
        bench = Bench(corpus, shared, methods, Path(work))
        for name in parts or PARTS:
            results[name] = PARTS[name](bench)
            print_table(PARTS[name].__doc__, results[name])
            if json_path:
                json_path.write_text(json.dumps(results, indent=1) + "\n")


if __name__ == "__main__":
    main()
