"""The options of `polycrf train`, which other commands share."""

from collections.abc import Callable
from functools import wraps
from typing import Any

import click

from polycrf.crf import Recipe
from polycrf.crf.settings import ALGORITHMS
from polycrf.ensemble import Bagging, Knockout
from polycrf.features import DEFAULT_FEATURES, FEATURE_SETS, ExtraColumn

RECIPES: dict[str, Callable[..., Recipe]] = {"bagging": Bagging, "knockout": Knockout}

_OPTIONS: dict[str, dict[str, Any]] = {
    "features": {
        "metavar": "SET",
        "help": f"{', '.join(FEATURE_SETS)} or a file from select.  [default: {DEFAULT_FEATURES}]",
    },
    "columns": {"metavar": "NAMES", "help": "Extra CoNLL columns to use as features, as 2,3."},
    "c1": {"type": float, "metavar": "X", "help": "The L1 penalty.  [default: 0]"},
    "c2": {"type": float, "metavar": "X", "help": "The L2 penalty.  [default: 1]"},
    "max_iterations": {"type": int, "metavar": "N", "help": "[default: until it converges]"},
    "algorithm": {
        "type": click.Choice(ALGORITHMS, case_sensitive=False),
        "help": "adagrad is quicker and less exact.  [default: lbfgs]",
    },
    "transition_classes": {
        "metavar": "NAMES",
        "help": 'Feature classes with a weight for each pair of labels, or "all".',
    },
    "sequence_type": {"metavar": "TYPE", "help": "sentence or document.  [default: sentence]"},
    "unconstrained": {"is_flag": True, "help": "Allow label sequences such as O, I-PER."},
    "ensemble": {
        "type": click.Choice(["none", *RECIPES], case_sensitive=False),
        "help": "[default: none]",
    },
    "members": {"type": int, "metavar": "N", "help": "[default: 50 bags, or 10 knockouts]"},
    "seed": {"type": int, "metavar": "N", "help": "[default: 0]"},
    "threads": {"type": click.IntRange(1), "metavar": "N", "help": "[default: one a core]"},
}


def training_options(command: Callable[..., Any]) -> Callable[..., Any]:
    """Add the options of training. The command gets `training`, keywords of `polycrf.train`."""

    @wraps(command)
    def gathered(*arguments: Any, **options: Any) -> Any:
        given = {name: options.pop(name) for name in _OPTIONS}
        given = {name: value for name, value in given.items() if value is not None}
        return command(*arguments, training=_keywords(given), **options)

    for name, settings in reversed(_OPTIONS.items()):
        click.option(f"--{name.replace('_', '-')}", **settings)(gathered)
    return gathered


def _keywords(given: dict[str, Any]) -> dict[str, Any]:
    given["constrained"] = not given.pop("unconstrained")
    if "columns" in given:
        columns = map(ExtraColumn, _names(given.pop("columns")))
        given["features"] = [given.get("features", DEFAULT_FEATURES), *columns]
    if given.get("transition_classes", "all") != "all":
        given["transition_classes"] = _names(given["transition_classes"])
    size = [given.pop("members")] if "members" in given else []
    if given.get("ensemble", "none") != "none":
        given["ensemble"] = RECIPES[given["ensemble"]](*size)
    elif size:
        raise click.UsageError("--members needs --ensemble, such as --ensemble bagging.")
    else:
        given["ensemble"] = None
    return given


def _names(listed: str) -> list[str]:
    return [name.strip() for name in listed.split(",")]
