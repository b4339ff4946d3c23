"""From what users pass to `CRF` to stores, constraints and costs."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice
from numbers import Real
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from polycrf import _core
from polycrf.checks import unknown_label
from polycrf.corpus import Scheme
from polycrf.corpus.columns import running_totals
from polycrf.corpus.schemes import allowed_transitions, has_prefixes
from polycrf.crf import Constraints
from polycrf.crf.label_lists import Label, LabelLists
from polycrf.errors import InputError

_MAX_COST = 1e4


@dataclass(frozen=True, eq=False)
class Stacked:
    """An `X` that is one NumPy or SciPy matrix, with a row for each token of each sequence."""

    matrix: Any
    lengths: ArrayLike
    """The number of tokens in each sequence."""

    def offsets(self) -> NDArray[np.int64]:
        """Where each sequence starts, and the last one ends."""
        lengths, shape = np.asarray(self.lengths), np.shape(self.matrix)
        if lengths.ndim != 1 or (
            len(lengths) and (lengths.dtype.kind not in "iu" or lengths.min() < 0)
        ):
            raise InputError("lengths must be a list with the number of tokens in each sequence")
        if shape[:1] != (lengths.sum(),):
            raise InputError(
                f"the lengths sum to {lengths.sum()}, and the matrix's shape is {shape}"
            )
        return running_totals(lengths)


Tokens: TypeAlias = Any
"""A sequence: a dict, a list of names or a vector for each token, or a matrix with a row each."""
Sequences: TypeAlias = Iterable[Tokens] | Stacked
Labellings: TypeAlias = Iterable[Iterable[Label]]
Forbidden: TypeAlias = str | Iterable[tuple[str | None, str | None]]
"""Pairs `(earlier, later)`, with None for the start or the end; or a scheme, such as "IOB2"."""


def read_features(
    X: Sequences,
    widths: dict[str, int],
    vocabulary: _core.Vocabulary | None = None,
    grow: bool = False,
    threads: int | None = None,
) -> _core.Store:
    """The store of `X`. Vectors must have their `widths`, to which those of new ones are added."""
    if hasattr(X[0] if isinstance(X, list) and X else X, "columns"):
        raise InputError(
            'a data frame is no sequence of features: give frame.to_dict("records") for each'
            " sequence, or frame.to_numpy() if it holds only numbers"
        )
    if isinstance(X, list):
        return _core.read_sequences(X, vocabulary, grow, widths, None, threads)
    if isinstance(X, Stacked):
        return _core.read_sequences([X.matrix], vocabulary, grow, widths, X.offsets(), threads)
    if hasattr(X, "tocsr") or (
        isinstance(X, np.ndarray) and X.ndim == 2 and X.dtype.kind in "fiub"
    ):
        raise InputError(
            "X is one matrix: give a matrix for each sequence, or polycrf.Stacked(X, lengths)"
        )
    return _core.read_sequences(X, vocabulary, grow, widths, None, threads)


def read_labelled(
    X: Sequences,
    y: Labellings,
    widths: dict[str, int],
    vocabulary: _core.Vocabulary | None = None,
    grow: bool = False,
    suffix: str = "",
    threads: int | None = None,
) -> tuple[_core.Store, LabelLists]:
    """The store of `X`, and its labels. Messages put `suffix` after their names."""
    if isinstance(X, Iterator) and isinstance(y, Iterator):
        # Both may draw on one source, which would otherwise have to keep all of X for y's sake.
        taken: list[Iterable[Label]] = []
        store = read_features(_in_step(X, y, taken), widths, vocabulary, grow, threads)
        y = [*taken, *y]
    else:
        store = read_features(X, widths, vocabulary, grow, threads)
    lists = LabelLists.of(y, f"y{suffix}")
    lists.check_lengths(np.diff(store.offsets), f"X{suffix}")
    return store, lists


def _in_step(X: Iterator[Tokens], y: Iterator[Any], taken: list[Any]) -> Iterator[Tokens]:
    for tokens in X:
        yield tokens
        taken += (list(own) if isinstance(own, Iterable) else own for own in islice(y, 1))


def constraints_of(
    labels: Sequence[str],
    store: _core.Store,
    allowed: Labellings | None,
    forbidden: Forbidden | None,
    name: str = "allowed",
) -> Constraints | None:
    """What gives tokens only their `allowed` labels, and avoids the `forbidden` transitions."""
    tokens = None
    if allowed is not None:
        lists = LabelLists.of(allowed, name)
        lists.check_lengths(np.diff(store.offsets))
        tokens = lists.targets(labels)
    if forbidden is None:
        return None if tokens is None else Constraints(tokens=tokens)
    if isinstance(forbidden, str):
        if forbidden.upper() not in list(Scheme):
            raise InputError(f"there is no scheme {forbidden!r}; choose from {', '.join(Scheme)}")
        if not has_prefixes(labels):
            raise InputError("a scheme needs labels such as B-PER: list the forbidden pairs")
        return Constraints(*allowed_transitions(labels, Scheme(forbidden.upper())), tokens)
    # The last row and column stand for the start and the end.
    pairs = np.ones((len(labels) + 1,) * 2, bool)
    for pair in forbidden:
        earlier, later = (-1 if one is None else number_of(one, labels) for one in _pair(pair))
        pairs[earlier, later] = False
    return Constraints(pairs[-1, :-1], pairs[:-1, :-1], pairs[:-1, -1], tokens)


def cost_matrix(costs: Mapping[Any, float], labels: Sequence[str]) -> NDArray[np.float32]:
    """`[true, other]` margins. A pair's cost overrides that of its true label."""
    if not isinstance(costs, Mapping):
        raise InputError(f'label_costs must be a dict, such as {{"B-PER": 2}}, not {costs!r}')
    matrix = np.zeros((len(labels),) * 2, np.float32)
    for key, cost in sorted(costs.items(), key=lambda item: not isinstance(item[0], str)):
        if not (isinstance(cost, Real) and abs(float(cost)) <= _MAX_COST):
            raise InputError(f"the cost of {key!r} must be a number up to 10,000, not {cost!r}")
        matrix[
            tuple(number_of(one, labels) for one in ([key] if isinstance(key, str) else _pair(key)))
        ] = cost
    np.fill_diagonal(matrix, 0)
    return matrix


def sequence_weights(weights: ArrayLike) -> NDArray[np.float32]:
    """A number for each sequence; training checks their count and their range."""
    try:
        return np.fromiter(weights, np.float32)  # type: ignore[arg-type]
    except (TypeError, ValueError) as error:
        raise InputError("sample_weight must have one number for each sequence") from error


def number_of(label: str, labels: Sequence[str]) -> int:
    """The place of `label` among `labels`."""
    if label not in labels:
        raise unknown_label(label, labels)
    return labels.index(label)


def _pair(given: Any) -> Sequence[Any]:
    if not isinstance(given, tuple | list) or len(given) != 2:
        raise InputError(f'expected a pair of labels, such as ("O", "I-PER"), not {given!r}')
    return given
