"""`polycrf inspect`."""

import json
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import click

from polycrf.cli.options import PathOrReady, input_options
from polycrf.cli.terminal import printable, progress_bar
from polycrf.corpus.summary import Transition, summarise
from polycrf.crf import model_file
from polycrf.files import stored_kind
from polycrf.reading import Choices, read
from polycrf.tagger import model_summary

_SHOWN_TRANSITIONS = 50


@click.command()
@click.argument(
    "paths",
    metavar="PATH...",
    nargs=-1,
    required=True,
    type=PathOrReady(exists=True, allow_dash=True),
)
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")
@input_options
def command(paths: tuple[str, ...], as_json: bool, reading: Choices) -> None:
    """Describe a corpus or a model.

    It shows the counts and label problems of a corpus, or the settings of a model or of "ready".
    """
    if len(paths) == 1 and stored_kind(paths[0]) == model_file.KIND:
        show(model_summary(paths[0]), as_json)
        return
    if Path(paths[0], "experiment.json").is_file():
        raise click.UsageError(f"{paths[0]} is an experiment: use polycrf experiment report.")
    with progress_bar() as progress:
        reading["progress"] = progress
        summary = summarise(read(paths, **reading))
    show(summary, as_json)


def show(summary: Mapping[str, Any], as_json: bool) -> None:
    """Print a JSON object as it is, or as a line for each key."""
    click.echo(json.dumps(summary, indent=2) if as_json else "\n".join(_lines(summary)))


def _lines(summary: Mapping[str, Any]) -> Iterator[str]:
    width = max(map(len, summary)) + 2
    for key, value in summary.items():
        if key == "impossible_transitions":
            value = len(value)
        if value not in (None, [], {}):
            yield printable(f"{key.replace('_', ' '):{width}}{_shown(value)}")
    transitions = summary.get("impossible_transitions", [])
    for found in (Transition(**fields) for fields in transitions[:_SHOWN_TRANSITIONS]):
        place = ":".join(str(part) for part in (found.file, found.line) if part)
        yield printable(f"{place or found.token}: {found.problem}, at {found.word!r}")
    if len(transitions) > _SHOWN_TRANSITIONS:
        yield f"and {len(transitions) - _SHOWN_TRANSITIONS:,} more, which --json lists"


def _shown(value: Any) -> str:
    if isinstance(value, dict):
        return ", ".join(f"{key} {shown}" for key, item in value.items() if (shown := _shown(item)))
    if isinstance(value, list):
        return ", ".join(map(_shown, value))
    return f"{value:,}" if type(value) is int else str(value)
