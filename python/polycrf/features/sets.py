"""Feature sets by name, and in files."""

from collections.abc import Callable, Sequence
from os import PathLike
from pathlib import Path
from typing import TypeAlias

from polycrf.errors import InputError
from polycrf.features.composition import Combination
from polycrf.features.description import describe, is_self_contained, restore
from polycrf.features.extraction import Strategy
from polycrf.features.informal import informal
from polycrf.features.report import report
from polycrf.files import StrPath, damaged, read_arrays, write_arrays

Features: TypeAlias = StrPath | Strategy | Sequence[StrPath | Strategy]
"""A set's name, a file that `save_features` wrote, a strategy, or a list of those."""

_KIND, _VERSION = "feature set", 1

FEATURE_SETS: dict[str, Callable[[], Strategy]] = {"informal": informal, "report": report}
DEFAULT_FEATURES = "informal"


def get_features(features: Features) -> Strategy:
    """The one strategy that `features` stands for."""
    if isinstance(features, Strategy):
        return features
    if isinstance(features, list | tuple):
        return Combination(tuple(map(get_features, features)))
    if callable(features):
        raise InputError("wrap a feature function in WordFunction or SentenceFunction")
    if isinstance(features, str) and features.lower() in FEATURE_SETS:
        return FEATURE_SETS[features.lower()]()
    if isinstance(features, str | PathLike) and Path(features).is_file():
        return _read_features(features)
    raise InputError(
        f"there is no feature set {str(features)!r}; choose {', '.join(FEATURE_SETS)},"
        " or a file that `polycrf select` wrote"
    )


def save_features(features: Features, path: StrPath) -> None:
    """Write a feature set to a file, whose path then serves as `features`."""
    description, arrays = describe(get_features(features))
    if not is_self_contained(description):
        raise InputError("a file cannot hold your own strategies: pass them to train in Python")
    write_arrays(path, _KIND, _VERSION, {"features": description}, arrays)


def _read_features(path: StrPath) -> Strategy:
    meta, arrays = read_arrays(path, _KIND, _VERSION)
    try:
        return restore(meta["features"], arrays)
    except InputError as error:
        raise InputError(str(error), path) from None
    except (ValueError, LookupError, TypeError, AttributeError) as error:
        raise damaged(path, _KIND) from error
