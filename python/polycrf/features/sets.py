"""Feature sets by name."""

from collections.abc import Callable, Sequence
from typing import TypeAlias

from polycrf.errors import InputError
from polycrf.features.composition import Combination
from polycrf.features.extraction import Strategy
from polycrf.features.report import report

Features: TypeAlias = str | Strategy | Sequence[str | Strategy]
"""A set's name, a strategy, or a list of those."""

FEATURE_SETS: dict[str, Callable[[], Strategy]] = {"report": report}
DEFAULT_FEATURES = "report"


def get_features(features: Features) -> Strategy:
    """The one strategy that `features` stands for."""
    if isinstance(features, Strategy):
        return features
    if isinstance(features, list | tuple):
        return Combination(tuple(map(get_features, features)))
    if callable(features):
        raise InputError("wrap a feature function in WordFunction or SentenceFunction")
    if features not in FEATURE_SETS:
        raise InputError(
            f"there is no feature set {features!r}; choose {' or '.join(FEATURE_SETS)}"
        )
    return FEATURE_SETS[str(features)]()
