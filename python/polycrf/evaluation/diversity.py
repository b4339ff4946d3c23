"""How differently the members of an ensemble err, pair by pair.

For two members, a, b, c and d are the shares of tokens that both, only the first, only the
second and neither get right.
"""

from collections.abc import Sequence
from dataclasses import dataclass, fields

import numpy as np
from numpy.typing import ArrayLike, NDArray

from polycrf.corpus.columns import Integers
from polycrf.errors import InputError
from polycrf.evaluation.counts import share

# Tokens in one matrix product: few enough for float32 to count exactly, and to bound memory.
_BLOCK = 8192


@dataclass(frozen=True, eq=False)
class Diversity:
    """Seven measures, each with a value for every row of `pairs`; NaN where one is undefined."""

    pairs: Integers  # [pairs, 2] member indices, the smaller first
    mean_accuracy: NDArray[np.float64]
    mean_error: NDArray[np.float64]
    disagreement: NDArray[np.float64]
    double_fault: NDArray[np.float64]
    q_statistic: NDArray[np.float64]
    correlation: NDArray[np.float64]
    kappa: NDArray[np.float64]

    def means(self) -> dict[str, float | None]:
        """Each measure's mean over the pairs for which it is defined; None if there are none."""
        means: dict[str, float | None] = {}
        for field in fields(self)[1:]:
            values = getattr(self, field.name)
            defined = values[~np.isnan(values)]
            means[field.name] = float(defined.mean()) if defined.size else None
        return means


def pairwise_diversity(
    gold: ArrayLike,
    predictions: Sequence[Integers] | Integers,
    *,
    scored: NDArray[np.bool_] | None = None,
    sample: int | None = None,
    seed: int = 0,
) -> Diversity:
    """Measure every pair of members, or every pair among `sample` members drawn at random.

    `predictions` has an array of label ids for each member, in the dictionary of `gold`. A pair
    is measured on the tokens that both members predict (a negative id is no prediction) and that
    `scored`, if given, marks.
    """
    gold = np.asarray(gold)
    members = np.arange(len(predictions))
    if len(members) < 2 or (sample is not None and sample < 2):
        raise InputError("diversity is measured between members: it needs at least two")
    if sample is not None and sample < len(members):
        members = np.sort(np.random.default_rng(seed).choice(members, sample, replace=False))
    rows = [np.asarray(predictions[member]) for member in members.tolist()]
    if any(row.shape != gold.shape for row in rows):
        raise InputError(f"each member needs one prediction for each of {gold.size:,} gold labels")

    shared, wrong_alone, wrong_together = _count_pairs(gold, rows, scored)
    first, second = np.triu_indices(len(members), 1)
    n = shared[first, second]
    d = wrong_together[first, second]
    b, c = wrong_alone[second, first], wrong_alone[first, second]
    a = n - b - c - d
    return Diversity(
        pairs=np.stack([members[first], members[second]], axis=1),
        mean_accuracy=share(2 * a + b + c, 2 * n, np.nan),
        mean_error=share(2 * d + b + c, 2 * n, np.nan),
        disagreement=share(b + c, n, np.nan),
        double_fault=share(d, n, np.nan),
        q_statistic=share(a * d - b * c, a * d + b * c, np.nan),
        correlation=share(a * d - b * c, np.sqrt((a + b) * (c + d) * (a + c) * (b + d)), np.nan),
        kappa=share(2 * (a * d - b * c), (a + b) * (b + d) + (a + c) * (c + d), np.nan),
    )


def _count_pairs(
    gold: Integers, rows: list[Integers], scored: NDArray[np.bool_] | None
) -> tuple[NDArray[np.float64], NDArray[np.float64], NDArray[np.float64]]:
    """At [i, j]: the tokens that i and j both predict, where only i errs, and where both do."""
    shared, wrong, together = np.zeros((3, len(rows), len(rows)))
    for start in range(0, len(gold), _BLOCK):
        block = slice(start, start + _BLOCK)
        labels, truth = np.stack([row[block] for row in rows]), gold[block]
        if scored is not None:
            labels, truth = labels[:, scored[block]], truth[scored[block]]
        present = labels >= 0
        errs = present & (labels != truth)
        # Most tokens are right in every member, and need not enter the products.
        hard = errs.any(axis=0)
        errors = errs[:, hard].astype(np.float32)
        together += errors @ errors.T
        if present.all():
            shared += len(truth)
            wrong += errors.sum(axis=1)[:, None]
        else:
            answers = present.astype(np.float32)
            shared += answers @ answers.T
            wrong += errors @ answers[:, hard].T
    return shared, wrong - together, together
