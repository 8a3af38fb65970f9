"""Prints docs/command-line.md from the program's own help."""

import click

from maxprod.cli.main import maxprod

INTRODUCTION = """\
# The command line

Results go to files or standard output; progress, warnings and errors go to standard error.
The exit status is 0 on success, 1 on bad data and 2 on bad usage.
`docs/generate_help.py` makes this page from the program's help."""


def print_help(command, name, parent=None):
    context = click.Context(command, parent, name, terminal_width=110, **command.context_settings)
    print(f"\n## {context.command_path}\n\n```text\n{command.get_help(context)}\n```")
    if isinstance(command, click.Group):
        for child in command.list_commands(context):
            print_help(command.get_command(context, child), child, context)


if __name__ == "__main__":
    print(INTRODUCTION)
    print_help(maxprod, "maxprod")
