"""The `maxprod` command: finds the subcommand, and turns every error that users can cause into one line."""

import gc
import os
from importlib import import_module
from typing import Any

import click

from maxprod import __version__
from maxprod.errors import InputError

SUBCOMMANDS = ["pack", "evaluate", "solve", "network", "train"]
_SCWRL_FLAGS = ("-i", "-o", "-s", "-f")


class _LazyGroup(click.Group):
    """Imports `maxprod.cli.NAME` only when NAME is run."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return SUBCOMMANDS

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in SUBCOMMANDS:
            return None
        command: click.Command = import_module(f"maxprod.cli.{cmd_name}").command
        return command

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        if "-i" in args and "-h" in args:  # help, and success, would leave a pipeline without its output
            raise click.UsageError("leave out SCWRL4's -h: only residues that came with hydrogens get them")
        if args and args[0] in _SCWRL_FLAGS:
            args = ["pack", *args]
        return super().parse_args(ctx, args)

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except click.exceptions.NoArgsIsHelpError:
            raise
        except click.UsageError as error:
            raise click.UsageError(error.format_message()) from error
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
    # Cores are spent across files; a BLAS pool would only spin at start-up and oversubscribe.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Searching the imported modules for garbage, while they load and again at exit, costs a tenth of a run.
    gc.set_threshold(200_000)
    try:
        maxprod(prog_name="maxprod")
    finally:
        gc.freeze()
