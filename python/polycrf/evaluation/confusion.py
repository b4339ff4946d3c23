"""The confusion matrix, and every score on tokens that follows from it."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from polycrf.checks import unknown_label
from polycrf.corpus.columns import Integers
from polycrf.corpus.schemes import OUTSIDE
from polycrf.errors import InputError
from polycrf.evaluation.counts import Counts, Means, share


@dataclass(frozen=True, eq=False)
class ConfusionMatrix:
    """`counts[g, p]` tokens have the gold label `names[g]` and were given `names[p]`."""

    names: tuple[str, ...]
    counts: Integers

    @classmethod
    def from_ids(cls, gold: ArrayLike, predicted: ArrayLike, names: Sequence[str]) -> Self:
        """Count two arrays of indices into `names`.

        A token is left out where either index is outside `names`: an unknown gold label, or a
        missing prediction.
        """
        gold, predicted = np.asarray(gold), np.asarray(predicted)
        if gold.shape != predicted.shape:
            raise InputError(f"{predicted.size:,} predictions for {gold.size:,} gold labels")
        size = len(names)
        cells = gold.astype(np.intp) * size + predicted.astype(np.intp)
        if any(ids.size and not 0 <= ids.min() <= ids.max() < size for ids in (gold, predicted)):
            cells = cells[(gold >= 0) & (gold < size) & (predicted >= 0) & (predicted < size)]
        return cls(tuple(names), np.bincount(cells, minlength=size * size).reshape(size, size))

    def __add__(self, other: Self) -> Self:
        if self.names != other.names:
            raise InputError("only confusion matrices with the same labels can be added")
        return type(self)(self.names, self.counts + other.counts)

    @property
    def tokens(self) -> int:
        """How many tokens were scored."""
        return int(self.counts.sum())

    @property
    def accuracy(self) -> float:
        """The share of tokens that got their gold label, O included."""
        return float(share(self.counts.trace(), self.tokens))

    @property
    def not_o(self) -> Counts:
        """The aggregate over every label but O."""
        return self.aggregate(name for name in self.names if name != OUTSIDE)

    def per_label(self) -> dict[str, Counts]:
        """The counts of each label that occurs on either side."""
        counts = {name: self.aggregate([name]) for name in self.names}
        return {name: each for name, each in counts.items() if each.gold or each.predicted}

    def aggregate(self, labels: Iterable[str] | None = None) -> Counts:
        """Counts summed over `labels` (all by default), which gives micro-averaged scores."""
        chosen = self._indices(self.names if labels is None else labels)
        right = int(self.counts.diagonal()[chosen].sum())
        gold, predicted = self.counts[chosen].sum(), self.counts[:, chosen].sum()
        return Counts(int(gold), int(predicted), right, right)

    def mean(self, labels: Iterable[str] | None = None) -> Means:
        """Scores macro-averaged over `labels` (by default, those that occur on either side)."""
        chosen = self._indices(self.per_label() if labels is None else labels)
        each = [self.aggregate([self.names[index]]) for index in chosen] or [Counts()]
        rows = [(one.precision, one.recall, one.f1, one.accuracy) for one in each]
        return Means(*np.mean(rows, axis=0).tolist())

    def _indices(self, labels: Iterable[str]) -> list[int]:
        wanted = {labels} if isinstance(labels, str) else set(labels)
        if absent := sorted(wanted.difference(self.names)):
            raise unknown_label(absent[0], self.names)
        return [index for index, name in enumerate(self.names) if name in wanted]
