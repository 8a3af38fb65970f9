"""What `pack` spends outside the packer: reading, preparing, rebuilding and writing, on one thread.

The inputs are backbones of touching copies of examples/4zhl.cif.gz. The side chains that are written
come from ideal geometry at fixed angles, so the output has its real size.
gemmi's time to read the same input and write the same output stands beside each figure.
"""

import tempfile
import time
import tracemalloc
from dataclasses import replace
from pathlib import Path

import click
import gemmi
import numpy as np
from growth import RESIDUES_PER_COPY, write_crystal

from maxprod.protein.choices import Choices
from maxprod.protein.geometry import build_side_chains
from maxprod.protein.structure.formats import declared_links, format_of, read_document, write_document
from maxprod.protein.structure.notes import notes_on
from maxprod.protein.structure.plan import make_plan
from maxprod.protein.structure.protein import find_protein
from maxprod.protein.structure.rebuilding import rebuild

MOST_COPIES_AS_PDB = 30  # two chains each


def write_backbones(path, copies):
    write_crystal(path.with_name("crystal.cif"), copies)
    structure = gemmi.read_structure(str(path.with_name("crystal.cif")))
    structure.connections.clear()
    for residue in (residue for chain in structure[0] for residue in chain):
        del residue[4:]
    structure.transform_to_assembly("1", gemmi.HowToNameCopiedChain.Short, merge_dist=0)
    write_with_gemmi(structure, path)


def write_with_gemmi(structure, path):
    if path.suffix == ".pdb":
        structure.write_pdb(str(path))
    else:
        structure.make_mmcif_document().write_file(str(path))


def handle(source, target):
    document = read_document(source)
    plan = make_plan(find_protein(document.atoms, declared_links(document), document.bonds), Choices(), None)
    side_chains = build_side_chains(plan.sites.kinds, plan.sites.backbone, np.ones((len(plan.mutated), 4)))
    draft = rebuild(plan, side_chains, np.zeros((0, 2), np.int32))
    notes_on(plan, side_chains, draft)
    target.write_bytes(write_document(replace(document, atoms=draft.atoms), format_of(target))[0])


def least_time(action, output, repeats):
    times = []
    for _ in range(repeats):
        output.unlink(missing_ok=True)
        start = time.process_time()
        action()
        times.append(time.process_time() - start)
    return min(times)


def measure(folder, copies, suffix):
    source, target, copy = (folder / f"{name}{suffix}" for name in ("in", "out", "copy"))
    write_backbones(source, copies)
    repeats, residues = max(1, 30 // copies), copies * RESIDUES_PER_COPY
    ours = least_time(lambda: handle(source, target), target, repeats)
    packed = gemmi.read_structure(str(target))
    peer = least_time(
        lambda: (gemmi.read_structure(str(source)), write_with_gemmi(packed, copy)), copy, repeats
    )
    tracemalloc.start()
    handle(source, target)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    figures = 1e6 * ours / residues, 1e6 * peer / residues, peak / 1024 / residues
    return f"| {residues:,} | {format_of(source)} | " + " | ".join(f"{value:.1f}" for value in figures) + " |"


@click.command(help=__doc__)
@click.option("--copies", "sizes", multiple=True, type=int, default=[1, 10, 778], show_default=True)
def main(sizes):
    print("| Residues | Format | µs a residue | gemmi's read and write alone | KiB a residue |")
    print("| ---: | --- | ---: | ---: | ---: |")
    with tempfile.TemporaryDirectory() as folder:
        for copies in sizes:
            for suffix in (".pdb", ".cif") if copies <= MOST_COPIES_AS_PDB else (".cif",):
                print(measure(Path(folder), copies, suffix), flush=True)


if __name__ == "__main__":
    main()
