"""`polycrf experiment`."""

import json
import logging
import time
from contextlib import nullcontext
from pathlib import Path
from typing import Any

import click

from polycrf.cli.options import DATA, first_by_default, given_inputs, input_options, keep_private
from polycrf.cli.terminal import printable, progress_bar, resumable, say
from polycrf.cli.training_options import training_options
from polycrf.corpus import Corpus
from polycrf.ensemble.registry import kinds
from polycrf.evaluation.scores import DEFAULT_METRIC, METRICS
from polycrf.experiment import (
    PARTS,
    AllData,
    Experiment,
    Folds,
    HeldOut,
    KByTwo,
    KFold,
    dask_executor,
    run_experiment,
)
from polycrf.experiment.folder import Folder
from polycrf.reading import Choices, read

FOLDER = click.Path(exists=True, file_okay=False)


@click.group()
def command() -> None:
    """Cross-validate a CRF or an ensemble, and report on it."""


@command.command()
@click.argument("paths", metavar="DATA...", nargs=-1, required=True, type=DATA)
@click.option("-o", "--output", metavar="DIR", required=True, help="The experiment's folder.")
@click.option("--folds", metavar="N", help="N folds, Nx2 halves, or all (no test).  [default: 10]")
@click.option(
    "--split-by", metavar="UNIT", help="sentence, document or thread.  [default: document]"
)
@click.option("--stratify", is_flag=True, help="Even out the labels over the folds.")
@click.option("--test", type=DATA, metavar="DATA", help="Test on this, in place of folds.")
@click.option("--scheduler", metavar="ADDRESS", help="Run the jobs on this Dask cluster.")
@click.option("--no-models", is_flag=True, help="Keep predictions alone, to save space.")
@training_options(tuned=False)
@input_options
def run(
    paths: tuple[str, ...],
    output: str,
    folds: str | None,
    split_by: str | None,
    stratify: bool,
    test: str | None,
    scheduler: str | None,
    no_models: bool,
    training: dict[str, Any],
    reading: Choices,
) -> None:
    """Train on each fold, and print the report. The same command resumes a stopped run."""
    if output == "-":
        raise click.BadParameter("an experiment needs a folder", param_hint="-o")
    if test and (folds or split_by or stratify):
        raise click.UsageError("--test takes the place of --folds, --split-by and --stratify.")
    chosen, started = _folds(folds or "10", split_by, stratify), time.monotonic()
    keep_private(given_inputs())
    # Dask logs a traceback for a lost scheduler, on top of the error that it raises.
    logging.getLogger("distributed.client").disabled = True
    cluster = nullcontext() if scheduler is None else dask_executor(scheduler)
    with resumable(), cluster as executor, progress_bar() as progress:
        reading["progress"] = progress
        experiment = run_experiment(
            read(paths, **reading),
            output,
            folds=HeldOut(read(test, **reading)) if test else chosen,
            executor=executor,
            keep_models=not no_models,
            progress=progress,
            **training,
        )
    say(f"The experiment in {output} is finished, after {time.monotonic() - started:.1f} s")
    if experiment.split.tests.any():
        click.echo(printable(str(experiment.report())))
    else:
        say("It has no test part: experiment report scores it out of bag, or on a --corpus")


def _folds(text: str, by: str | None, stratify: bool) -> Folds:
    text, by = text.strip().lower(), by and by.lower()
    if text == "all":
        if by or stratify:
            raise click.UsageError("--folds all splits nothing: drop --split-by and --stratify.")
        return AllData()
    try:
        count = int(text.removesuffix("x2"))
    except ValueError:
        raise click.BadParameter("give a number, 5x2 or all", param_hint="--folds") from None
    return (KByTwo if text.endswith("x2") else KFold)(count, by, stratify)


@command.command()
@click.argument("folder", metavar="DIR", type=FOLDER)
@click.option("--vote", metavar="NAME", help=f"Vote again: {', '.join(kinds('vote'))}.")
@click.option(
    "--on",
    "part",
    type=click.Choice(PARTS, case_sensitive=False),
    help="The part of each fold to score.  [default: test]",
)
@click.option("--corpus", type=DATA, metavar="DATA", help="Score on other labelled data.")
@click.option("--per-fold", is_flag=True, help="Also score each fold.")
@click.option("--per-member", is_flag=True, help="Also score each member, and give their mean.")
@click.option("--growth", is_flag=True, help="Also score the vote as the ensemble grows.")
@click.option(
    "--against", type=FOLDER, metavar="DIR", help="Another experiment: is the difference real?"
)
@click.option("--json", "as_json", is_flag=True, help="Print JSON, with scores from 0 to 1.")
@input_options
def report(
    folder: str,
    vote: str | None,
    part: str | None,
    corpus: str | None,
    per_fold: bool,
    per_member: bool,
    growth: bool,
    against: str | None,
    as_json: bool,
    reading: Choices,
) -> None:
    """Print each label's scores, as mean ± deviation over the folds.

    The options of reading apply to --corpus.
    """
    if part and corpus:
        raise click.UsageError("Give either --on or --corpus.")
    if against and (corpus or part not in (None, "test")):
        raise click.UsageError("--against compares the test parts: leave out --on and --corpus.")
    with progress_bar() as progress:
        experiment = Experiment(folder, progress=progress)
        on: str | Corpus | None = part
        if corpus:
            if tokenizer := experiment.split.corpus.tokenizer:
                reading.setdefault("tokenizer", tokenizer)
            on = read(corpus, **reading)
        scores = experiment.report(vote, on=on, members=per_member)
        curves = experiment.growth(vote, on=on) if growth else None
        tests = experiment.against(Experiment(against), vote) if against else None
    if as_json:
        more = ("growth", curves), ("against", tests)
        fields = scores.to_dict() | {name: own.to_dict() for name, own in more if own}
        click.echo(json.dumps(fields, indent=2))
    else:
        parts = [scores.text(per_fold), *([str(curves)] if curves else [])]
        if tests:
            parts.append(f"{folder} against {against}, with all test parts as one:\n{tests}")
        click.echo(printable("\n\n".join(parts)))


@command.command()
@click.argument("folder", metavar="DIR", type=FOLDER)
@click.option("-o", "--output", metavar="MODEL", required=True, help="The model file to write.")
@click.option("--fold", type=click.IntRange(1), default=1, metavar="N", show_default=True)
def export(folder: str, output: str, fold: int) -> None:
    """Save one fold's ensemble as a model."""
    experiment = Experiment(folder)
    if fold > experiment.folds:
        raise click.BadParameter(f"there are only {experiment.folds}", param_hint="--fold")
    if output == "-" or experiment.path.resolve() in Path(output).resolve().parents:
        raise click.BadParameter("a model needs a file outside the experiment", param_hint="-o")
    keep_private([folder, Folder(folder).corpus_path])
    experiment.tagger(fold - 1).save(output)
    say(f"Wrote {output}")


@command.command()
@click.argument("folders", metavar="DIR...", nargs=-1, required=True, type=FOLDER)
@click.option("-o", "--output", metavar="FILE", required=True, help="A .png, .svg or .pdf.")
@click.option("--kind", **first_by_default(["growth", "kappa", "confusion"]))
@click.option("--vote", "votes", metavar="NAME", multiple=True, help="Repeat it to compare votes.")
@click.option("--metric", **first_by_default(dict.fromkeys([DEFAULT_METRIC, *METRICS])))
@click.option("--on", type=click.Choice(PARTS, False), help="[default: test]")
def plot(folders: tuple[str, ...], output: str, **options: Any) -> None:
    """Draw score against ensemble size, accuracy against kappa, or the confusion matrix."""
    from polycrf.analysis import plots

    plots.check_plot_file(output)
    with progress_bar() as progress:
        experiments = [Experiment(folder, progress=progress) for folder in folders]
        plots.save(plots.experiment_plot(experiments, **options), output)
    say(f"Wrote {output}")
