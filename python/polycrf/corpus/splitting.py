"""Dealing sequences into parts, at random or by greedy stratification."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from polycrf.corpus.columns import Integers
from polycrf.errors import InputError


def assign_parts(
    count: int, unit: str, shares: int | Sequence[float], seed: int, labels: Integers | None = None
) -> NDArray[np.int64]:
    """The part of each of `count` sequences; no part is empty.

    With `labels`, which counts each label in each sequence, the parts are stratified.
    """
    parts = int(shares) if isinstance(shares, int | np.integer) else len(shares)
    if count < parts:
        finer = "" if unit == "sentence" else ", or split by sentence"
        raise InputError(f"{count} {unit}s cannot make {parts} parts: ask for fewer{finer}")
    weights = np.ones(max(parts, 0)) if np.ndim(shares) == 0 else np.array(shares, float)
    if parts < 1 or not (np.isfinite(weights) & (weights > 0)).all():
        raise InputError(f"a split needs a number of parts, or shares above 0, not {shares}")
    weights /= weights.sum()
    order = np.random.default_rng(seed).permutation(count)
    if labels is None:
        sizes = np.diff(np.rint(np.cumsum(weights) * count).astype(np.int64), prepend=0)
        assigned = np.empty(count, np.int64)
        assigned[order] = np.repeat(np.arange(parts), sizes)
    else:
        assigned = _stratify(labels, weights, order)
    for empty in np.flatnonzero(np.bincount(assigned, minlength=parts) == 0):
        fullest = np.bincount(assigned).argmax()
        assigned[order[assigned[order] == fullest][0]] = empty
    return assigned


def _stratify(labels: Integers, shares: NDArray[np.float64], order: Integers) -> NDArray[np.int64]:
    """Give each sequence in turn to the part that then best matches the label proportions.

    With x a sequence's fraction of each label's tokens, and h what a part holds, that is the part
    where x · (h + x/2) / share is least: there the sum of |h|² / share grows least, and that sum
    is lowest when each part has its share of every label. Heavy sequences go first, so that light
    ones can even things out.
    """
    fractions = labels / np.maximum(labels.sum(axis=0), 1)
    weights = (fractions**2).sum(axis=1)
    held = np.zeros((len(shares), labels.shape[1]))
    assigned = np.empty(len(labels), np.int64)
    for index in order[np.argsort(-weights[order], kind="stable")].tolist():
        part = ((held @ fractions[index] + weights[index] / 2) / shares).argmin()
        held[part] += fractions[index]
        assigned[index] = part
    return assigned
