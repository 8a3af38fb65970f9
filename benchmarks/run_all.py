"""Reruns every benchmark, one after another, and saves each one's tables as FOLDER/NAME.md.

MAXPROD_SHARED names the folder that holds `data`, and MAXPROD_CORPUS the one that holds `train`, `valid`
and `paper325`. NAMES, such as "growth", choose some of the benchmarks.
"""

import subprocess
import sys
from pathlib import Path

import click

HERE = Path(__file__)
SCRIPTS = {
    path.stem: path
    for path in sorted(HERE.parent.glob("*.py"))
    if path != HERE and '__name__ == "__main__"' in path.read_text()
}
ARGUMENTS = {
    "packing": ["--json", "{folder}/packing.json"],
    "packing_plot": ["{folder}/packing.json", "{folder}/packing.png"],
    "paper": ["{folder}/paper"],
}


@click.command(help=__doc__)
@click.argument("folder", type=Path)
@click.argument("names", nargs=-1, type=click.Choice(list(SCRIPTS)), metavar="[NAMES]...")
def main(folder, names):
    folder.mkdir(parents=True, exist_ok=True)
    failed = []
    for name in names or SCRIPTS:
        click.echo(f"Running {name}", err=True)
        arguments = [argument.format(folder=folder) for argument in ARGUMENTS.get(name, [])]
        with (folder / f"{name}.md").open("w") as tables:
            if subprocess.run([sys.executable, SCRIPTS[name], *arguments], stdout=tables).returncode:
                failed.append(name)
    if failed:
        raise click.ClickException(f"these failed: {', '.join(failed)}")


if __name__ == "__main__":
    main()
