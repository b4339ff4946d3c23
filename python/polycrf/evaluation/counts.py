"""Precision, recall and F1, from counts of what was found."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from polycrf.text.printing import aligned


def share(part: ArrayLike, whole: ArrayLike, undefined: float = 0.0) -> NDArray[np.float64]:
    """`part / whole`, element by element, and `undefined` where `whole` is zero."""
    shares = np.full(np.broadcast(part, whole).shape, undefined)
    np.divide(part, whole, out=shares, where=np.not_equal(whole, 0))
    return shares


@dataclass(frozen=True)
class Counts:
    """How many items each side has, and how many of those the other side confirms.

    `found` (gold items that were predicted) and `correct` (predictions that are in gold) differ
    only where one item can match several, as in matching by overlap. A share of nothing is 0.
    """

    gold: int = 0
    predicted: int = 0
    found: int = 0
    correct: int = 0

    def __add__(self, other: Self) -> Self:
        return type(self)(
            self.gold + other.gold,
            self.predicted + other.predicted,
            self.found + other.found,
            self.correct + other.correct,
        )

    @property
    def false_positives(self) -> int:
        return self.predicted - self.correct

    @property
    def precision(self) -> float:
        return self.correct / self.predicted if self.predicted else 0.0

    @property
    def recall(self) -> float:
        return self.found / self.gold if self.gold else 0.0

    @property
    def f1(self) -> float:
        total = self.precision + self.recall
        return 2 * self.precision * self.recall / total if total else 0.0

    @property
    def accuracy(self) -> float:
        """TP / (TP + FP + FN): true negatives would put every rare label near 1."""
        return self.found / (self.gold + self.false_positives) if self.found else 0.0

    def to_dict(self) -> dict[str, Any]:
        return {
            "precision": self.precision,
            "recall": self.recall,
            "f1": self.f1,
            "gold": self.gold,
            "predicted": self.predicted,
        }


@dataclass(frozen=True)
class Means:
    """Scores averaged over labels, each label counting the same."""

    precision: float
    recall: float
    f1: float
    accuracy: float


def table(rows: list[tuple[str, Counts]]) -> str:
    """Named counts as aligned text, with scores in percent."""
    cells = [("", "precision", "recall", "F1", "gold", "predicted")]
    for name, row in rows:
        precision, recall, f1 = (f"{100 * own:6.2f}" for own in (row.precision, row.recall, row.f1))
        cells.append((name, precision, recall, f1, f"{row.gold:9,}", f"{row.predicted:,}"))
    return aligned(cells, "<>>>>>")
