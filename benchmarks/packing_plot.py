"""Draws accuracy against speed from the JSON file of packing.py (its parts valid, casp14 and casp15)."""

import json
from pathlib import Path

import click
from matplotlib.figure import Figure

# Recovery as published by PackBench (Vangaru and Bhattacharya, github.com/Bhattacharya-Lab/PackBench).
PUBLISHED = {
    "casp14": {"Rosetta": 48.1, "AttnPacker": 51.2, "PIPPack ensemble": 58.0},
    "casp15": {"Rosetta": 59.6, "AttnPacker": 60.4, "PIPPack ensemble": 68.0},
}
LABELS = {"FASPR": "FASPR", "scwrl": "--energy scwrl", "default": "maxprod", "high": "--effort high"}


@click.command(help=__doc__)
@click.argument("results", type=Path)
@click.argument("picture", type=Path)
def main(results, picture):
    measured = json.loads(results.read_text())
    figure = Figure(figsize=(9, 3.8), layout="constrained")
    for axes, (test_set, published) in zip(figure.subplots(1, 2), PUBLISHED.items(), strict=True):
        for name, recovery in published.items():
            axes.axhline(recovery, color="0.65", linestyle=":", linewidth=1)
            place = axes.get_yaxis_transform()
            axes.text(
                0.01, recovery, f"{name} (published)", transform=place, color="0.4", size=8, va="bottom"
            )
        for method, figures in measured[test_set].items():
            point = measured["valid"][method]["cpu_ms_per_residue"], figures["recovery"]
            colour = "#c2571a" if method == "FASPR" else "#1763a6"
            axes.plot(*point, "o", color=colour, markersize=9 if method == "default" else 6)
            weight = "bold" if method == "default" else "normal"
            axes.annotate(
                LABELS[method], point, (7, -9), textcoords="offset points", color=colour, weight=weight
            )
        axes.set(xscale="log", xlim=(0.02, 6), title=test_set.upper(), ylabel="rotamer recovery (%)")
        axes.set_xlabel("CPU ms per residue (left is faster)")
        axes.set_xticks([0.03, 0.1, 0.3, 1, 3], ["0.03", "0.1", "0.3", "1", "3"])
        axes.margins(y=0.1)
        axes.spines[["top", "right"]].set_visible(False)
    figure.savefig(picture, dpi=130)


if __name__ == "__main__":
    main()
