"""Options that several commands share."""

import io
import os
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import partial, wraps
from typing import Any, TextIO

import click

from polycrf.cli.help import FurtherOption, help_all
from polycrf.cli.terminal import printable
from polycrf.features import FEATURE_SETS
from polycrf.files import StrPath, any_private
from polycrf.formats import FORMATS
from polycrf.tagger.loading import READY_MODEL
from polycrf.text import TOKENIZERS
from polycrf.writing import text_output


class PathOrReady(click.Path):
    """A path, or "ready" for the model that comes with polycrf."""

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        return super().convert(str(READY_MODEL) if value == "ready" else value, param, ctx)


DATA = click.Path(exists=True, allow_dash=True)
"""The type of an argument that `polycrf.read` takes."""
MODEL = PathOrReady(exists=True, dir_okay=False)

_INPUT_OPTIONS: dict[str, dict[str, Any]] = {
    "input_format": {
        "type": click.Choice(sorted(FORMATS), case_sensitive=False),
        "metavar": "NAME",
        "help": f"Read as {', '.join(sorted(FORMATS))}.  [default: recognised]",
    },
    "label_column": {
        "metavar": "COLUMN",
        "help": 'A name, a number from 1, or "none". "2,3" combines two.',
    },
    "label_names": {"metavar": "O,B-PER,...", "help": "What labels 0, 1, ... stand for."},
    "token_column": {"metavar": "COLUMN", "help": "A name, or a number from 1."},
    "tokenizer": {
        "type": click.Choice(TOKENIZERS, case_sensitive=False),
        "help": "How to cut raw text into tokens.",
    },
}


def first_by_default(names: Iterable[str]) -> dict[str, Any]:
    """The settings of an option that takes one of `names`, on one line of help."""
    first, *others = names
    return {
        "type": click.Choice([first, *others], case_sensitive=False),
        "default": first,
        "metavar": "NAME",
        "help": f"{first} (default), {', '.join(others)}.",
    }


def input_options(command: Callable[..., Any]) -> Callable[..., Any]:
    """Add the options of reading. The command gets those given as `reading`, a `Choices`.

    It then calls `polycrf.read(paths, **reading)`.
    """

    @wraps(command)
    def gathered(*arguments: Any, **options: Any) -> Any:
        given = {name: options.pop(name) for name in _INPUT_OPTIONS}
        reading = {name: value for name, value in given.items() if value is not None}
        return command(*arguments, reading=reading, **options)

    help_all(gathered)
    for name, settings in reversed(_INPUT_OPTIONS.items()):
        click.option(f"--{name.replace('_', '-')}", cls=FurtherOption, **settings)(gathered)
    return gathered


def given_inputs() -> list[str]:
    """What the running command was given to read: data, models, feature sets and word lists."""
    context = click.get_current_context()
    paths: list[str] = []
    for option in context.command.params:
        value = context.params.get(option.name or "")
        is_set = option.name == "features" and str(value).lower() not in FEATURE_SETS
        if value and (is_set or isinstance(option.type, click.Path)):
            paths += value if isinstance(value, tuple) else [value]
    return paths


def keep_private(inputs: Iterable[StrPath]) -> None:
    """If only its owner can read an input, the same holds for all that the command creates."""
    if any_private(inputs):
        click.get_current_context().call_on_close(partial(os.umask, os.umask(0o077)))


@contextmanager
def opened_output(output: str, inputs: Iterable[str]) -> Iterator[TextIO]:
    """UTF-8 text for `-o`: standard output for "-", or a file that is not one of the `inputs`."""
    if output != "-":
        with text_output(output, list(inputs)) as stream:
            yield stream
        return
    sys.stdout.flush()
    wrapper = _TerminalText if sys.stdout.isatty() else io.TextIOWrapper
    piped = wrapper(sys.stdout.buffer, "utf-8", newline="")
    try:
        yield piped
    finally:
        piped.detach()


class _TerminalText(io.TextIOWrapper):
    """Spells out the control characters, other than tabs, in what a terminal is shown."""

    def write(self, text: str) -> int:
        return super().write("\t".join(map(printable, text.split("\t"))))
