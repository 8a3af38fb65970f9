"""`maxprod train`: derive a model, a rotamer library or ideal geometry from structure files."""

from pathlib import Path

import click

from maxprod.errors import InputError


@click.command("train")
@click.argument("folder", type=click.Path(path_type=Path))
@click.option("-o", "--output", required=True, type=click.Path(path_type=Path), help="The file to write.")
@click.option(
    "--part",
    type=click.Choice(["model", "library", "geometry"]),
    default="model",
    show_default=True,
    help="A model for pack --model, a rotamer library for pack --library, or the ideal geometry.",
)
@click.option(
    "--steps", type=click.IntRange(1), default=11000, show_default=True, help="Of about 850 residues each."
)
@click.option("--seed", type=click.IntRange(0, 2**32), default=0, show_default=True)
@click.option("--resume", is_flag=True, help="Go on from OUTPUT.checkpoint.")
def command(folder: Path, output: Path, part: str, steps: int, seed: int, resume: bool) -> None:
    """Learn from the structure files in FOLDER.

    A model needs PyTorch (the train extra). It is saved every 250 steps, with a checkpoint beside it.
    """
    from maxprod.protein.structure.formats import structure_files
    from maxprod.training import tables
    from maxprod.training.corpus import read_corpus

    paths = structure_files(folder)
    if output.resolve() in {path.resolve() for path in paths}:
        raise InputError(f"{output}: the output is also an input")
    if output.is_dir() or not output.parent.is_dir():
        raise InputError(f"{output}: the output must be a file in a folder that exists")
    if part != "model":
        write = tables.write_rotamer_library if part == "library" else tables.write_geometry
        write(read_corpus(paths), output)
        return
    try:
        from maxprod.training.run import train_model
    except ModuleNotFoundError as error:
        raise click.ClickException(f"training needs {error.name}: install maxprod's train extra") from error
    train_model(paths, output, steps=steps, seed=seed, resume=resume)
