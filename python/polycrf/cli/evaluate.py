"""`polycrf evaluate`."""

import json

import click

from polycrf.cli.options import DATA, MODEL, input_options
from polycrf.cli.terminal import printable, progress_bar, say
from polycrf.evaluation import compare, compare_characters, contest
from polycrf.predictions import read_predictions
from polycrf.reading import Choices, read
from polycrf.tagger import load, predictions_for


@click.command("evaluate")
@click.argument("gold_path", metavar="GOLD", type=DATA)
@click.option("--model", type=MODEL, help='A model, or "ready", to tag the text of GOLD with.')
@click.option(
    "--predictions",
    type=DATA,
    help="Labels for the text of GOLD, as CoNLL or JSON Lines.",
)
@click.option(
    "--against", type=DATA, help="Other predictions: test whether the difference is real."
)
@click.option("--characters", is_flag=True, help="Score spans by character offsets, not on tokens.")
@click.option(
    "--trim",
    is_flag=True,
    help="With --characters, first trim spaces, closing punctuation and 's from all spans.",
)
@click.option("--json", "as_json", is_flag=True, help="Print JSON, with scores from 0 to 1.")
@input_options
def command(
    gold_path: str,
    model: str | None,
    predictions: str | None,
    against: str | None,
    characters: bool,
    trim: bool,
    as_json: bool,
    reading: Choices,
) -> None:
    """Score a model, or predictions, against labelled data.

    The options of reading apply to GOLD.
    """
    if (model is None) == (predictions is None):
        raise click.UsageError("Give either --model (a file, or ready) or --predictions.")
    if trim and not characters:
        raise click.UsageError("--trim needs --characters.")
    if against and characters:
        raise click.UsageError("--against tests scores on tokens: leave out --characters.")
    with progress_bar() as progress:
        reading["progress"] = progress
        if model is None:
            gold = read(gold_path, **reading)
            predicted = read_predictions(str(predictions), gold)
        else:
            tagger = load(model)
            reading.setdefault("tokenizer", tagger.tokenizer)
            gold = read(gold_path, **reading)
            progress("Tagging", 0, None)
            predicted = predictions_for(tagger, gold)
    scores = (
        compare_characters(gold.documents, predicted.documents, trim=trim)
        if characters
        else compare(gold, predicted.labels)
    )
    fields, text = scores.to_dict(), str(scores)
    if against:
        tests = contest(gold, predicted.labels, read_predictions(against, gold).labels)
        fields, text = fields | {"against": tests.to_dict()}, f"{text}\n\n{tests}"
    click.echo(json.dumps(fields, indent=2) if as_json else printable(text))
    types = fields["entity"]["types"]
    if absent := [name for name, counts in types.items() if not counts["gold"]]:
        say(f"Gold has no {', '.join(absent)}, so the totals count each one predicted as wrong.")
