"""`polycrf select`."""

import json
from contextlib import nullcontext
from dataclasses import fields
from pathlib import Path
from typing import Any

import click

from polycrf.analysis import plots, select
from polycrf.analysis.selection import DEFAULT_CANDIDATES, DEFAULT_FOLDS, METHODS
from polycrf.cli.options import DATA, first_by_default, given_inputs, input_options, keep_private
from polycrf.cli.terminal import printable, progress_bar, resumable, say
from polycrf.cli.training_options import crf_options, listed_names
from polycrf.evaluation.scores import DEFAULT_METRIC, METRICS
from polycrf.files import check_writable
from polycrf.reading import Choices, read
from polycrf.writing import check_distinct

_OF_METHODS = ("steps", "patience", "runs", "instances", "alternate")


@click.command()
@click.argument("paths", metavar="DATA...", nargs=-1, required=True, type=DATA)
@click.option("--dev", type=DATA, metavar="DATA", help="Held-out data to score on.")
@click.option("--folds", type=int, metavar="N", help=f"Without --dev.  [default: {DEFAULT_FOLDS}]")
@click.option("-o", "--output", metavar="FILE", help="Write the set for train --features.")
@click.option("--checkpoint", metavar="FILE", help="To resume from.  [default: beside -o]")
@click.option("--method", **first_by_default(METHODS))
@click.option("--metric", **first_by_default(dict.fromkeys([DEFAULT_METRIC, *METRICS])))
@click.option("--classes", metavar="NAMES", help="The candidates.  [default: all]")
@click.option("--weights", metavar="NAMES", help="Only light, middle or heavy classes.")
@click.option("--steps", type=int, metavar="N", help="Stop after N classes.")
@click.option("--patience", type=int, metavar="N", help="Stop N classes past the peak.")
@click.option("--runs", type=int, metavar="N", help="Of toxic.  [default: 3]")
@click.option("--instances", type=int, metavar="N", help="A part, in advanced.  [default: 100]")
@click.option("--alternate", flag_value=True, default=None, help="Parts and whole classes in turn.")
@click.option("--quick", is_flag=True, help="Train the candidates only roughly.")
@click.option("--costs", is_flag=True, help="Time each class too.")
@click.option("--plot", metavar="FILE", help="Draw the curve, as .png, .svg or .pdf.")
@click.option("--json", "as_json", is_flag=True, help="Print JSON, with scores from 0 to 1.")
@crf_options(DEFAULT_CANDIDATES)
@input_options
def command(
    paths: tuple[str, ...],
    dev: str | None,
    output: str | None,
    checkpoint: str | None,
    method: str,
    plot: str | None,
    as_json: bool,
    training: dict[str, Any],
    reading: Choices,
    **options: Any,
) -> None:
    """Find the feature classes that help, and those that harm."""
    given = {name: value for name, value in options.items() if value is not None}
    own = {name: given.pop(name) for name in _OF_METHODS if name in given}
    kind: Any = METHODS[method]
    if foreign := own.keys() - {field.name for field in fields(kind)}:
        raise click.UsageError(f"--method {method} takes no --{min(foreign)}.")
    given |= {name: listed_names(given[name]) for name in ("classes", "weights") if name in given}
    given["checkpoint"] = checkpoint or (output and f"{output}.checkpoint")
    inputs = given_inputs()
    _check_outputs(output, plot, checkpoint, inputs)
    keep_private(inputs)
    with resumable() if given["checkpoint"] else nullcontext(), progress_bar() as progress:
        reading["progress"] = progress
        corpus, held_out = read(paths, **reading), read(dev, **reading) if dev else None
        found = select(corpus, held_out, method=kind(**own), progress=progress, **given, **training)
    click.echo(json.dumps(found.to_dict(), indent=2) if as_json else printable(str(found)))
    if output:
        found.save(output)
        say(f"Wrote {output}, for polycrf train --features")
    if plot:
        plots.save(plots.selection_curve(found), plot)
    if output and not checkpoint:
        Path(given["checkpoint"]).unlink(missing_ok=True)


def _check_outputs(
    output: str | None, plot: str | None, checkpoint: str | None, inputs: list[str]
) -> None:
    files = [path for path in (output, plot, checkpoint) if path is not None]
    if "-" in files or len({Path(path).resolve() for path in files}) < len(files):
        raise click.UsageError("-o, --plot and --checkpoint each need a file of their own.")
    for path in files:
        check_distinct(path, inputs)
        check_writable(path)
    if plot is not None:
        plots.check_plot_file(plot)
