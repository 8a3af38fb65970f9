"""The wall time of `maxprod pack` on the folder `valid`, on one core and on all, as whole processes."""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

import click

from maxprod.protein.batch.jobs import usable_cores


def wall_seconds(folder, threads):
    with tempfile.TemporaryDirectory() as output:
        command = [sys.executable, "-m", "maxprod", "pack", folder, "-o", output, "--threads", str(threads)]
        start = time.perf_counter()
        subprocess.run(command, check=True, capture_output=True)
        return time.perf_counter() - start


@click.command(help=__doc__)
@click.option("--corpus", envvar="MAXPROD_CORPUS", required=True, type=Path, help="Holds `valid`.")
@click.option("--repeats", default=3, show_default=True)
def main(corpus, repeats):
    cores, folder = (1, usable_cores()), corpus / "valid"
    runs = [[wall_seconds(folder, threads) for threads in cores] for _ in range(repeats)]
    least = [min(times) for times in zip(*runs, strict=True)]
    print("| Cores | Wall s | Files per second | Speed-up |\n| ---: | ---: | ---: | ---: |")
    for threads, seconds in zip(cores, least, strict=True):
        rate = len(list(folder.iterdir())) / seconds
        print(f"| {threads} | {seconds:.2f} | {rate:.0f} | {least[0] / seconds:.2f} |")


if __name__ == "__main__":
    main()
