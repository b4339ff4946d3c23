"""Whether one model really beats another: the paired bootstrap and McNemar's test."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from polycrf.errors import InputError
from polycrf.evaluation.counts import share

# Draws held in memory at once.
_BLOCK = 1 << 20


@dataclass(frozen=True)
class Bootstrap:
    """Two models' F1, a 95% interval for the first less the second, and a two-sided p-value."""

    first: float
    second: float
    low: float
    high: float
    p_value: float

    @property
    def difference(self) -> float:
        return self.first - self.second


@dataclass(frozen=True)
class McNemar:
    """How many items only the first or only the second model gets right; a two-sided p-value."""

    only_first: int
    only_second: int
    p_value: float


def paired_bootstrap(
    first: ArrayLike, second: ArrayLike, *, resamples: int = 10_000, seed: int = 0
) -> Bootstrap:
    """Resample independent units, such as documents, and score both models on each resample.

    Each model has a row for each unit: its counts of correct, predicted and gold items. The
    interval is the percentile interval, and the p-value is twice the share of resamples on the
    rarer side of zero, so the two agree.
    """
    first, second = np.asarray(first, np.float64), np.asarray(second, np.float64)
    if first.shape != second.shape or first.ndim != 2 or first.shape[1] != 3:
        raise InputError("each model needs a row (correct, predicted, gold) for each unit")
    if len(first) < 2 or resamples < 1:
        raise InputError("a bootstrap needs at least two units to draw from, and one resample")
    # Equal rows are interchangeable, so a resample only draws how often each distinct row occurs.
    rows, repeats = np.unique(np.hstack([first, second]), axis=0, return_counts=True)
    random = np.random.default_rng(seed)
    step = max(1, _BLOCK // len(rows))
    totals = np.concatenate(
        [
            random.multinomial(len(first), repeats / len(first), min(step, resamples - done)) @ rows
            for done in range(0, resamples, step)
        ]
    )
    differences = _f1(totals[:, :3]) - _f1(totals[:, 3:])
    low, high = np.quantile(differences, [0.025, 0.975]).tolist()
    rarer = min(int((differences <= 0).sum()), int((differences >= 0).sum()))
    p_value = min(1.0, 2 * (rarer + 1) / (resamples + 1))
    return Bootstrap(float(_f1(first.sum(0))), float(_f1(second.sum(0))), low, high, p_value)


def _f1(counts: NDArray[np.float64]) -> NDArray[np.float64]:
    return share(2 * counts[..., 0], counts[..., 1] + counts[..., 2])


def mcnemar(first: ArrayLike, second: ArrayLike) -> McNemar:
    """The exact test, given for each independent item whether each model gets it right."""
    first, second = np.asarray(first, bool), np.asarray(second, bool)
    if first.shape != second.shape:
        raise InputError(f"the models are judged on {first.size:,} and {second.size:,} items")
    b, c = int((first & ~second).sum()), int((second & ~first).sum())
    # p = 2 Σ C(n, k) / 2^n over k ≤ min(b, c), where C(n, k) = C(n, k - 1) (n - k + 1) / k.
    n, k = b + c, np.arange(1, min(b, c) + 1)
    log_choices = np.concatenate([[0.0], np.cumsum(np.log((n - k + 1) / k))])
    return McNemar(b, c, min(1.0, 2 * float(np.exp(log_choices - n * math.log(2)).sum())))
