"""The options of `polycrf train`, which other commands share."""

from collections.abc import Callable
from functools import wraps
from typing import Any

import click

from polycrf.cli.help import FurtherOption
from polycrf.crf.settings import ALGORITHMS
from polycrf.ensemble import Clones, from_text, kinds
from polycrf.features import (
    DEFAULT_FEATURES,
    FEATURE_SETS,
    Clusters,
    Encoder,
    ExtraColumn,
    Phrases,
    Vectors,
)

_RECIPE_FIELDS = {"members": "members", "vote": "vote", "sample": "sampling"}
_FEATURES_HELP = f"{', '.join(FEATURE_SETS)} or a file from select."
_ADAPTING = ("c1", "c2", "max_iterations", "algorithm", "seed", "threads")
_COMMON = ("features", "c1", "c2", "max_iterations", "ensemble", "members", "seed", "threads")
_TYPED = click.core.ParameterSource.COMMANDLINE
_FILE = click.Path(exists=True, dir_okay=False)

_OPTIONS: dict[str, dict[str, Any]] = {
    "features": {
        "metavar": "SET",
        "help": f"{_FEATURES_HELP}  [default: {DEFAULT_FEATURES}]",
    },
    "columns": {"metavar": "NAMES", "help": "Extra CoNLL columns to use as features, as 2,3."},
    "word_list": {"type": _FILE, "multiple": True, "help": "Add a list with a phrase a line."},
    "clusters": {"type": _FILE, "help": "Add word clusters, such as Brown's."},
    "vectors": {"type": _FILE, "help": "Add word vectors, as word2vec text."},
    "encoder": {"metavar": "NAME", "help": "Add a Hugging Face encoder's token vectors."},
    "c1": {"type": float, "metavar": "X", "help": "The L1 penalty.  [default: 0]"},
    "c2": {"type": float, "metavar": "X", "help": "The L2 penalty.  [default: 1]"},
    "max_iterations": {"type": int, "metavar": "N", "help": "A limit on iterations or epochs."},
    "algorithm": {
        "type": click.Choice(ALGORITHMS, case_sensitive=False),
        "help": "[default: lbfgs]",
    },
    "transition_classes": {
        "metavar": "NAMES",
        "help": 'Feature classes with a weight for each pair of labels, or "all".',
    },
    "sequence_type": {"metavar": "TYPE", "help": "sentence or document.  [default: sentence]"},
    "unconstrained": {"is_flag": True, "help": "Allow label sequences such as O, I-PER."},
    "ensemble": {
        "metavar": "NAME[:K=V]",
        "help": f"none (default), {', '.join(sorted(kinds('ensemble')))}.",
    },
    "members": {"type": int, "metavar": "N", "help": "[default: 50 bags, or 10 knockouts]"},
    "sample": {
        "metavar": "NAME[:X]",
        "multiple": True,
        "help": "Such as bags:0.6, classes:count=15.",
    },
    "edit": {"metavar": "NAME[:X]", "multiple": True, "help": "Such as flip:0.01, threshold:0.1."},
    "vote": {"metavar": "NAME[:X]", "help": "Such as marginals, sentence, thread."},
    "seed": {"type": int, "metavar": "N", "help": "[default: 0]"},
    "threads": {"type": click.IntRange(1), "metavar": "N", "help": "[default: one a core]"},
}
_HELP_IF_TUNED = {
    "c2": "The L2 penalty.  [default: tuned, or 1]",
    "algorithm": "[default: adagrad if tuned, or lbfgs]",
}


def training_options(*, tuned: bool) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    """Add the options of training. The command gets `training`, keywords of `polycrf.train`.

    `tuned` says whether the command follows the default recipe, which the help then mentions.
    """
    own = {name: _OPTIONS[name] | {"help": text} for name, text in _HELP_IF_TUNED.items() if tuned}
    return lambda command: _with_options(command, _OPTIONS | own)


def crf_options(features: str) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    """As `training_options`, for one CRF and with these `features` by default."""
    of_ensembles = {"ensemble", "edit", *_RECIPE_FIELDS}
    own = {name: settings for name, settings in _OPTIONS.items() if name not in of_ensembles}
    own["features"] = own["features"] | {
        "default": features,
        "show_default": True,
        "help": _FEATURES_HELP,
    }
    return lambda command: _with_options(command, own)


def _with_options(
    command: Callable[..., Any], offered: dict[str, dict[str, Any]]
) -> Callable[..., Any]:
    @wraps(command)
    def gathered(*arguments: Any, **options: Any) -> Any:
        given = {name: options.pop(name) for name in offered}
        given = {name: value for name, value in given.items() if value not in (None, ())}
        if "ensemble" in offered:
            given["ensemble"] = _recipe(given)
        return command(*arguments, training=_keywords(given), **options)

    for name, settings in reversed(offered.items()):
        kind = click.Option if name in _COMMON else FurtherOption
        click.option(f"--{name.replace('_', '-')}", cls=kind, **settings)(gathered)
    return gathered


def for_adapting(training: dict[str, Any]) -> dict[str, Any]:
    """The keywords of `polycrf.adapt`. An option that the model has settled is refused."""
    context = click.get_current_context()
    for name in _OPTIONS:
        if name not in _ADAPTING and context.get_parameter_source(name) is _TYPED:
            option = f"--{name.replace('_', '-')}"
            raise click.UsageError(f"{option} does not go with --from: the model keeps its own.")
    return {name: value for name, value in training.items() if name in _ADAPTING}


def _keywords(given: dict[str, Any]) -> dict[str, Any]:
    given["constrained"] = not given.pop("unconstrained")
    added: list[Any] = list(map(Phrases.read, given.pop("word_list", ())))
    if "columns" in given:
        added += map(ExtraColumn, listed_names(given.pop("columns")))
    makers: dict[str, Callable[[str], Any]] = {
        "clusters": Clusters.read,
        "vectors": Vectors.read,
        "encoder": Encoder,
    }
    added += [make(given.pop(name)) for name, make in makers.items() if name in given]
    if added:
        given["features"] = [given.get("features", DEFAULT_FEATURES), *added]
    if given.get("transition_classes", "all") != "all":
        given["transition_classes"] = listed_names(given["transition_classes"])
    return given


def _recipe(given: dict[str, Any]) -> Any:
    """Takes the options of an ensemble out of `given`."""
    name, edits = given.pop("ensemble", "none"), given.pop("edit", ())
    options = [option for option in _RECIPE_FIELDS if option in given]
    fields = {_RECIPE_FIELDS[option]: given.pop(option) for option in options}
    if name.lower().startswith("clones") and edits:
        return from_text(name, "ensemble", edits=edits, **fields)
    if name.lower() == "none" and options:
        raise click.UsageError(f"--{options[0]} needs --ensemble, such as --ensemble bagging.")
    recipe = None if name.lower() == "none" else from_text(name, "ensemble", **fields)
    return (
        Clones(1, edits, of=recipe, vote=getattr(recipe, "vote", Clones.vote)) if edits else recipe
    )


def listed_names(listed: str) -> list[str]:
    """The names in an option such as "STEM, P3"."""
    return [name.strip() for name in listed.split(",")]
