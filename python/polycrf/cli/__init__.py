"""The `polycrf` command: a module a subcommand, which parses and prints."""

import warnings
from importlib import import_module
from typing import Any

import click

from polycrf._core import __version__
from polycrf.cli.signals import leaving_no_files
from polycrf.cli.terminal import printable, show_warning
from polycrf.errors import InputError

# Each name is a module of this package that defines `command`.
COMMANDS = [
    "tag",
    "train",
    "evaluate",
    "experiment",
    "select",
    "explain",
    "inspect",
    "convert",
    "freeze",
    "label",
]


class Commands(click.Group):
    """Imports only the subcommand that runs, and turns bad input into a message."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return COMMANDS

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        command: click.Command = import_module(f"polycrf.cli.{cmd_name}").command
        return command

    def invoke(self, ctx: click.Context) -> Any:
        try:
            with warnings.catch_warnings(), leaving_no_files():
                warnings.showwarning = show_warning
                return super().invoke(ctx)
        except BrokenPipeError:
            raise  # click ends quietly when the reader of a pipe has had enough
        except OSError as error:
            cause = error.strerror or str(error)
            message = f"{error.filename}: {cause}" if error.filename else cause
            raise click.ClickException(printable(message)) from error
        except (InputError, MemoryError) as error:
            raise click.ClickException(printable(str(error) or "out of memory")) from error


@click.group(
    cls=Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100}
)
@click.version_option(__version__, prog_name="polycrf")
def main() -> None:
    """Find names in mail and other informal text with conditional random fields."""
