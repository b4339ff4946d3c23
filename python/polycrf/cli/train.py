"""`polycrf train`."""

import time
from functools import partial
from typing import Any

import click

from polycrf.cli.options import DATA, MODEL, given_inputs, input_options, keep_private
from polycrf.cli.terminal import progress_bar, say
from polycrf.cli.training_options import for_adapting, training_options
from polycrf.crf import Predictor
from polycrf.ensemble import Pooled
from polycrf.evaluation import Scorer
from polycrf.files import check_writable
from polycrf.reading import Choices, read
from polycrf.tagger import adapt, load, train
from polycrf.writing import check_distinct

_TUNED_ON = {
    "dev": "Tuned on the dev data",
    "held-out": "Tuned on a held-out part",
    None: "Too few held-out entities to tune on",
}


@click.command()
@click.argument("paths", metavar="DATA...", nargs=-1, required=True, type=DATA)
@click.option("-o", "--output", metavar="MODEL", required=True, help="The model file to write.")
@click.option(
    "--dev", type=DATA, metavar="DATA", help="Held-out data to tune and score the model on."
)
@click.option(
    "--from",
    "start",
    type=MODEL,
    metavar="MODEL",
    help='Adapt this model, or "ready", and keep what it knows.',
)
@click.option(
    "--recall-bias", type=float, metavar="X", help="Above 0 finds more.  [default: tuned]"
)
@training_options(tuned=True)
@input_options
def command(
    paths: tuple[str, ...],
    output: str,
    dev: str | None,
    start: str | None,
    recall_bias: float | None,
    training: dict[str, Any],
    reading: Choices,
) -> None:
    """Train a model on labelled data."""
    if output == "-":
        raise click.BadParameter("a model needs a file", param_hint="-o")
    if start and recall_bias is not None:
        raise click.UsageError("--recall-bias does not go with --from: the model keeps its own.")
    inputs = given_inputs()
    check_distinct(output, inputs)
    check_writable(output)
    keep_private(inputs)
    if start:
        training = for_adapting(training)
    started = time.monotonic()
    with progress_bar() as progress:
        reading["progress"] = progress
        base = load(start) if start else None
        if base:
            reading.setdefault("tokenizer", base.tokenizer)
        corpus = read(paths, **reading)
        held_out = read(dev, **reading) if dev else None
        scorer = Scorer(held_out) if held_out else None
        fit = (
            partial(adapt, base) if base else partial(train, dev=held_out, recall_bias=recall_bias)
        )
        tagger = fit(corpus, progress=progress, **training)
        tagger.save(output)
    say(
        f"{'Adapted' if base else 'Trained'} {_in_words(tagger.predictor)}"
        f" on {corpus.token_count:,} tokens in {time.monotonic() - started:.1f} s,"
        f" and wrote {output}"
    )
    if not base and "tuned_on" in (facts := tagger.training):
        how = _TUNED_ON[facts["tuned_on"]]
        say(f"{how}: c2 {facts['settings']['c2']:g}, recall bias {facts['recall_bias']:g}")
    if curve := tagger.predictor.describe().get("out_of_bag"):
        scores = f"entity F1 {curve['entity_f1'][-1]:.2%}, " if any(curve["entity_f1"]) else ""
        say(f"Out of bag: {scores}Not-O F1 {curve['not_o_f1'][-1]:.2%}")
    if isinstance(tagger.predictor, Pooled):
        for line in str(tagger.predictor).splitlines():
            say(line)
    if held_out and scorer:
        say(f"On {dev}:\n{scorer.score(tagger.predict(held_out))}")


def _in_words(predictor: Predictor) -> str:
    if isinstance(predictor, Pooled):
        return f"a pool of {len(predictor.weights):,} CRFs"
    if columns := predictor.describe().get("columns"):
        return f"a code of {columns:,} binary CRFs"
    count = len(predictor.members)
    return "one CRF" if count == 1 else f"{count:,} CRFs"
