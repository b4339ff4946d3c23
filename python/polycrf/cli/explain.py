"""`polycrf explain`."""

import json
import os
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import click

from polycrf import analysis
from polycrf.analysis import plots
from polycrf.analysis.similarity import METRICS
from polycrf.cli.options import (
    DATA,
    MODEL,
    first_by_default,
    given_inputs,
    input_options,
    keep_private,
)
from polycrf.cli.terminal import printable, progress_bar, say
from polycrf.corpus import Corpus
from polycrf.ensemble import Pooled
from polycrf.errors import InputError
from polycrf.reading import Choices, read
from polycrf.tagger import Tagger, load
from polycrf.writing import check_distinct

Shown = tuple[object, Any, Callable[[], Any] | None]
"""What to print, the same as JSON values, and what draws it."""


@dataclass(frozen=True)
class Asked:
    tagger: Tagger
    source: Any
    """The text, or the corpus of --data."""
    sentence: int | None
    top: int | None
    metric: str
    label: str | None


def _decisions(asked: Asked) -> Shown:
    index = None if asked.sentence is None else asked.sentence - 1
    found, top = analysis.explain(asked.tagger, asked.source, index), asked.top or 5
    return found.text(top), found.to_dict(), lambda: plots.factor_graph(found, top)


def _features(asked: Asked) -> Shown:
    found = analysis.strongest_features(asked.tagger, asked.top or 10)
    return found, found.to_dict(), None


def _errors(asked: Asked) -> Shown:
    found = analysis.confident_errors(asked.tagger, asked.source, asked.top or 20)
    return found, found.to_dict(), lambda: plots.confusion_matrix(found.confusion)


def _usage(asked: Asked, draw: Callable[..., Any] = plots.similarity_matrix) -> Shown:
    usage = analysis.class_usage(asked.source, asked.tagger.features)
    found = analysis.usage_distances(usage, asked.metric)
    return f"{usage}\n\n{found}", found.to_dict() | {"usage": usage.to_dict()}, lambda: draw(found)


def _weights(asked: Asked) -> Shown:
    found = analysis.weight_distances(asked.tagger)
    if asked.label is None:
        text = "\n\n".join(f"{name}\n{each}" for name, each in found.items())
        values = {name: each.to_dict() for name, each in found.items()}
        return text, values, lambda: plots.similarity_matrices(found)
    label = (
        asked.label if asked.label in found else " → ".join(asked.label.replace(",", " ").split())
    )
    if label not in found:
        raise InputError(
            f"the model has no weights for {asked.label!r}; it has them for {', '.join(found)}."
            " Transitions need train --transition-classes"
        )
    return (
        found[label],
        found[label].to_dict(),
        lambda: plots.similarity_matrix(found[label], label),
    )


def _pool(asked: Asked) -> Shown:
    pool = asked.tagger.predictor
    if not isinstance(pool, Pooled):
        raise InputError("this model is not a pool: train one with --ensemble pool")
    return pool, pool.describe(), lambda: plots.pool_weights(pool.weights)


# The options that only some views use, and those views.
_VIEWS_OF = {
    "sentence": ("decisions",),
    "top": ("decisions", "features", "errors"),
    "metric": ("usage", "clusters"),
    "label": ("weights",),
    "plot": ("decisions", "errors", "usage", "clusters", "weights", "pool"),
}
# What each view shows, and the inputs that it can take.
_VIEWS: dict[str, tuple[Callable[[Asked], Shown], set[str]]] = {
    "decisions": (_decisions, {"TEXT", "--data"}),
    "features": (_features, set()),
    "errors": (_errors, {"--data"}),
    "usage": (_usage, {"--data"}),
    "clusters": (lambda asked: _usage(asked, plots.dendrogram), {"--data"}),
    "weights": (_weights, set()),
    "pool": (_pool, set()),
}


@click.command()
@click.argument("words", metavar="[TEXT]", nargs=-1)
@click.option("--model", type=MODEL, help="[default: the ready English model]")
@click.option("--data", type=DATA, metavar="DATA", help="A corpus, in place of TEXT.")
@click.option("--sentence", type=click.IntRange(1), metavar="N", help="Only this one, from 1.")
@click.option(
    "--show",
    type=click.Choice(list(_VIEWS), False),
    default="decisions",
    metavar="VIEW",
    help="[default: decisions]",
)
@click.option("--top", type=click.IntRange(1), metavar="N", help="How many features or errors.")
@click.option("--metric", **first_by_default(METRICS))
@click.option("--label", metavar="LABEL", help="Of weights: B-PER, or a transition O,B-PER.")
@click.option("--plot", metavar="FILE", help="Draw it too, as .png, .svg or .pdf.")
@click.option("--json", "as_json", is_flag=True, help="Print JSON.")
@input_options
def command(
    words: tuple[str, ...],
    model: str | None,
    data: str | None,
    show: str,
    plot: str | None,
    as_json: bool,
    reading: Choices,
    **options: Any,
) -> None:
    """Show why a model labels a text as it does. "-" is standard input.

    \b
    VIEW       shows                                       and plots
    decisions  each token's label, runner-up and reasons   the factor graph
    features   each label's strongest features
    errors     the most confident errors on --data         the confusion matrix
    usage      which classes occur together in --data      their distances
    clusters   the same                                    their dendrogram
    weights    which classes have like weights             their distances
    pool       a pool's weights                            the same
    """
    view, takes = _VIEWS[show]
    given = {name for name, value in (("TEXT", words), ("--data", data)) if value}
    if len(given) != bool(takes) or not given <= takes:
        wanted = " or ".join(sorted(takes, reverse=True)) or "neither TEXT nor --data"
        raise click.UsageError(f"--show {show} takes {wanted}.")
    # Path.is_file fails on a text that is too long for a name.
    if len(words) == 1 and "." in words[0] and os.path.isfile(words[0]):  # noqa: PTH113
        say(f"Explaining the text {words[0]!r}. For what is in that file, give --data.")
    source_of = click.get_current_context().get_parameter_source
    for name, views in _VIEWS_OF.items():
        if show not in views and source_of(name) is click.core.ParameterSource.COMMANDLINE:
            raise click.UsageError(f"--{name} is for --show {', '.join(views)}; not for {show}.")
    if plot is not None:
        inputs = given_inputs()
        check_distinct(plot, inputs)
        plots.check_plot_file(plot)
        keep_private(inputs)
    tagger = load(model)
    reading.setdefault("tokenizer", tagger.tokenizer)
    path = "-" if words == ("-",) else data
    with progress_bar() as progress:
        reading["progress"] = progress
        source: str | Corpus = read(path, **reading) if path else " ".join(words)
        progress("Explaining", 0, None)
        text, values, draw = view(Asked(tagger, source, **options))
    if plot is not None and draw is not None:
        plots.save(draw(), plot)
    click.echo(json.dumps(values, indent=2) if as_json else printable(str(text)))
