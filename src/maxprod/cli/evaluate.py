"""`maxprod evaluate`: score predicted side chains against native ones."""

import json
from pathlib import Path
from typing import TYPE_CHECKING

import click

if TYPE_CHECKING:
    from maxprod.protein.evaluation import Accuracy

_HEADINGS = ("residues", "chi1 %", "chi1+2 %", "recovery %", "RMSD A", *(f"chi{k} MAE" for k in "1234"))


@click.command("evaluate")
@click.argument("native", type=click.Path(path_type=Path))
@click.argument("predicted", type=click.Path(path_type=Path))
@click.option("--json", "as_json", is_flag=True, help="Print every figure, each target's too, as JSON.")
def command(native: Path, predicted: Path, as_json: bool) -> None:
    """Score predicted side chains against native ones.

    NATIVE and PREDICTED are structure files, or folders whose files pair by name.
    Chi1 and chi1+2 count angles within 40 degrees; recovery needs every chi within 20.
    """
    from maxprod.protein.evaluation import evaluate

    result = evaluate(native, predicted)
    if as_json:
        click.echo(json.dumps(result.to_dict(), indent=2))
        return
    click.echo(_line("", _HEADINGS))
    groups = {
        "pooled": result.pooled,
        "buried": result.buried,
        "exposed": result.exposed,
        **result.by_residue,
    }
    for name, accuracy in (groups | {"per target": result.per_target}).items():
        click.echo(_line(name, _cells(accuracy)))
    click.echo(f"clashes per target: {result.clashes:.1f} (targets: {len(result.targets)})")


def _cells(accuracy: "Accuracy") -> tuple[str, ...]:
    figures = (
        accuracy.residues,
        accuracy.chi1,
        accuracy.chi12,
        accuracy.recovery,
        accuracy.rmsd,
        *accuracy.chi_errors,
    )
    decimals = (0, 1, 1, 1, 3, 1, 1, 1, 1)
    return tuple(
        "-" if figure is None else f"{figure:.{places}f}"
        for figure, places in zip(figures, decimals, strict=True)
    )


def _line(name: str, cells: tuple[str, ...]) -> str:
    return f"{name:<10}" + "".join(
        cell.rjust(len(heading) + 2) for cell, heading in zip(cells, _HEADINGS, strict=True)
    )
