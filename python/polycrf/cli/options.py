"""Options that several commands share."""

from collections.abc import Callable
from functools import wraps
from typing import Any

import click

from polycrf.formats import FORMATS
from polycrf.text import TOKENIZERS

DATA = click.Path(exists=True, allow_dash=True)
"""The type of an argument that `polycrf.read` takes."""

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
    "token_column": {"metavar": "COLUMN", "help": "A name, or a number from 1."},
    "tokenizer": {
        "type": click.Choice(TOKENIZERS, case_sensitive=False),
        "help": "How to cut raw text into tokens.",
    },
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

    for name, settings in reversed(_INPUT_OPTIONS.items()):
        click.option(f"--{name.replace('_', '-')}", **settings)(gathered)
    return gathered
