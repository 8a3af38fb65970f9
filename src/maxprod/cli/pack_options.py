"""The options of `maxprod pack`, in the order of its help."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import click
from click import option

from maxprod.protein.settings import EFFORTS, ENERGIES, SOLVERS, Settings

# Unchecked: a file that cannot be read is bad data, which the library words and which exits with 1.
_PATH = click.Path(readable=False, path_type=Path)


def _setting(flag: str, description: str, **details: Any) -> Any:
    """An option for the field of `Settings` that has its name."""
    default = getattr(Settings, flag.removeprefix("--").split("/")[0].replace("-", "_"))
    return option(flag, default=default, show_default=bool(default), help=description, **details)


_FILES = [
    click.argument("inputs", nargs=-1, type=_PATH),
    option("-i", "--input", "more_inputs", type=_PATH, multiple=True, help="Another way to give an input."),
    option("-o", "--output", type=_PATH, required=True, help="The packed structure, or a batch's folder."),
    option("--report", type=_PATH, help="JSON with each residue's chi angles, confidence and rotamers."),
    option("--html", "page", type=_PATH, help="A page that shows the result in 3D, and works offline."),
    option("--graph", type=_PATH, help="The factor graph that was solved, in the UAI format."),
]
_CHOICES = [
    option("--mutate", metavar="A:Y42W,...", multiple=True, help="Mutations to make."),
    option("--only", metavar="SELECTION", multiple=True, help="Pack only these residues."),
    option("--keep", metavar="SELECTION", multiple=True, help="Leave these side chains where they are."),
    option("--missing", is_flag=True, help="Pack only the side chains that lack atoms."),
    option(
        "--within", metavar="ANGSTROMS", type=float, help="Also pack the residues this near to those chosen."
    ),
    option(
        *("-s", "--sequence", "sequence_file"),
        type=_PATH,
        help="One letter a residue: upper case repacks or mutates, lower case keeps. FASTA may hold several.",
    ),
    option("-f", "--frame", type=_PATH, help="A structure file of further fixed atoms to avoid."),
    option(
        "--assembly",
        metavar="[NAME]",
        is_flag=False,
        flag_value="1",
        help="Pack this biological assembly, or else number 1.",
    ),
    option(
        "--waters",
        type=click.Choice(["ignore", "fixed"]),
        default="ignore",
        show_default=True,
        help="Whether waters are obstacles. They stay in the output either way.",
    ),
    option("--trust-input", is_flag=True, help="Lean towards the input's side chains, such as AlphaFold's."),
]
_SETTINGS = [
    _setting(
        "--energy", "Learned potentials, or the model of Yanover and Weiss.", type=click.Choice(ENERGIES)
    ),
    _setting("--effort", "Learned energy: spend more time for accuracy.", type=click.Choice(EFFORTS)),
    _setting("--model", "Learned energy: a model from `maxprod train`.", type=_PATH),
    _setting("--library", "SCWRL energy: a rotamer library, such as Dunbrack's of 2002 or 2010.", type=_PATH),
    _setting("--temperature", "SCWRL energy: the paper's T.", type=float),
    _setting("--pair-divisor", "SCWRL energy: the paper's R.", type=float),
    _setting(
        "--freeze-disulfides/--no-freeze-disulfides", "Whether to form disulfides between packed cysteines."
    ),
    _setting("--solver", f"One of {', '.join(SOLVERS)}.", type=click.Choice(SOLVERS), metavar="NAME"),
    _setting("--reduction", "SCWRL energy: keep the rotamers that make up this share of the probability."),
    _setting("--best", "Write the M packings of lowest energy, as models.", metavar="M"),
    _setting("--samples", "Write N packings drawn from the distribution, as models.", metavar="N"),
    _setting("--seed", "For the samples."),
]
_RUNNING = [
    option("--threads", type=click.IntRange(1), metavar="N", help="Cores to use.  [default: all]"),
    option("--resume", is_flag=True, help="Batch: skip the files that an earlier run finished."),
    option("--summary", type=_PATH, help="Batch: the table of outcomes.  [default: OUTPUT/summary.tsv]"),
    option("--scheduler", metavar="ADDRESS", help="Batch: run on this Dask scheduler's workers."),
]


def pack_options(function: Callable[..., None]) -> Callable[..., None]:
    for add in reversed(_FILES + _CHOICES + _SETTINGS + _RUNNING):
        function = add(function)
    return function
