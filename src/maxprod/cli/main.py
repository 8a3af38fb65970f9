"""The `maxprod` command: finds the subcommand, and turns bad data into one line and exit status 1."""

import os
from importlib import import_module
from typing import Any

import click

from maxprod import __version__
from maxprod.errors import InputError

SUBCOMMANDS = ["pack", "evaluate", "solve", "network", "train"]


class _LazyGroup(click.Group):
    """Imports `maxprod.cli.NAME` only when NAME is run."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return SUBCOMMANDS

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in SUBCOMMANDS:
            return None
        command: click.Command = import_module(f"maxprod.cli.{cmd_name}").command
        return command

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except InputError as error:
            raise click.ClickException(str(error)) from error
        except OSError as error:
            if error.filename is None:
                raise
            raise click.ClickException(f"{error.filename}: {error.strerror}") from error


@click.group(cls=_LazyGroup, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, prog_name="maxprod")
def maxprod() -> None:
    """Pack protein side chains, solve factor graphs and explain gene knockouts."""


def main() -> None:
    # Threads work across files; a BLAS pool would only spin at start-up and oversubscribe.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    maxprod(prog_name="maxprod")
