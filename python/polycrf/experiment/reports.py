"""Scores over the folds of an experiment (report 5.2.3), as numbers, JSON and text."""

import operator
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import reduce
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from polycrf.ensemble.growth import Curve
from polycrf.errors import InputError
from polycrf.evaluation import ConfusionMatrix, Counts, Scores
from polycrf.evaluation.scores import DEFAULT_METRIC, METRICS, checked_metric
from polycrf.text.printing import aligned

# For each measure of a label, whether a fold's counts define it.
_DEFINED: dict[str, Callable[[Counts], int]] = {
    "precision": lambda counts: counts.predicted,
    "recall": lambda counts: counts.gold,
    "f1": lambda counts: counts.gold + counts.predicted,
    "accuracy": lambda counts: counts.gold + counts.predicted,
}
_SIZES_SHOWN = (1, 2, 3, 5)


class Spread(NamedTuple):
    """A mean over folds, and the sample standard deviation, which takes two folds."""

    mean: float
    deviation: float | None

    @classmethod
    def of(cls, values: Iterable[float]) -> "Spread":
        """The spread of some scores. The mean of none is 0, as any share of nothing is."""
        listed = list(values) or [0.0]
        deviation = float(np.std(listed, ddof=1)) if len(listed) > 1 else None
        return cls(float(np.mean(listed)), deviation)

    def __str__(self) -> str:
        deviation = "" if self.deviation is None else f" ± {100 * self.deviation:5.2f}"
        return f"{100 * self.mean:6.2f}{deviation}"


@dataclass(frozen=True, eq=False, repr=False)
class Report:
    """The scores of each fold's vote and, if they were asked for, of its members."""

    title: str
    folds: list[Scores]
    members: list[list[Scores]] | None = None

    def values(self, metric: str = DEFAULT_METRIC) -> NDArray[np.float64]:
        """Each fold's "entity_f1", "not_o_f1" or "accuracy"."""
        return _values(self.folds, metric)

    def spread(self, metric: str = DEFAULT_METRIC) -> Spread:
        """The mean and deviation of `values`."""
        return Spread.of(self.values(metric))

    def member_values(self, metric: str = DEFAULT_METRIC) -> list[NDArray[np.float64]]:
        """For each fold, each member's score on its own."""
        if self.members is None:
            raise InputError("the members were not scored: ask for report(members=True)")
        return [_values(fold, metric) for fold in self.members]

    def mean_member(self, metric: str = DEFAULT_METRIC) -> Spread:
        """The spread over the folds of their members' mean."""
        return Spread.of(fold.mean() for fold in self.member_values(metric))

    @property
    def confusion(self) -> ConfusionMatrix:
        """The sum over the folds."""
        return reduce(operator.add, (fold.confusion for fold in self.folds))

    def labels(self) -> dict[str, dict[str, Spread]]:
        """Each label's precision, recall, F1 and accuracy, over the folds that define them."""
        return {
            name: _measures([fold.confusion.aggregate([name]) for fold in self.folds])
            for name in self.confusion.per_label()
        }

    def _totals(self) -> dict[str, dict[str, Spread]]:
        return {
            "not_o": _measures([fold.not_o for fold in self.folds]),
            "entity": _measures([fold.entity for fold in self.folds]),
        }

    def to_dict(self) -> dict[str, Any]:
        """JSON values from 0 to 1: means as in `Scores.to_dict`, each with a "deviation" beside."""
        fields: dict[str, Any] = {"title": self.title}
        fields |= {name: _fields(row) for name, row in self._totals().items()}
        fields |= _fields({"accuracy": self.spread("accuracy")})
        fields["labels"] = {name: _fields(row) for name, row in self.labels().items()}
        fields["folds"] = [fold.to_dict() for fold in self.folds]
        if self.members is not None:
            fields["mean_member"] = _fields({name: self.mean_member(name) for name in METRICS})
            fields["members"] = [[member.to_dict() for member in fold] for fold in self.members]
        return fields

    def text(self, per_fold: bool = False) -> str:
        """The table of labels in percent; then any members' scores, and perhaps each fold's."""
        totals, has_entities = self._totals(), any(fold.entity.gold for fold in self.folds)
        named = [*self.labels().items(), ("Not-O", totals["not_o"])]
        named += [("Entities", totals["entity"])] * has_entities
        rows = [[name, *map(str, row.values())] for name, row in named]
        parts = [self.title, _table(["", "precision", "recall", "F1", "TP/(TP+FP+FN)"], rows)]

        metrics = list(METRICS)[not has_entities :]
        rows = []
        for number, fold in enumerate(self.folds, start=1):
            members = self.members[number - 1] if self.members else []
            scored = [(f"Fold {number}", fold)] if per_fold or members else []
            scored += [(f"  member {at}", one) for at, one in enumerate(members, start=1)]
            rows += [
                [name, *(str(Spread(one.value(metric), None)) for metric in metrics)]
                for name, one in scored
            ]
        if self.members:
            rows.append(["Mean member", *(str(self.mean_member(metric)) for metric in metrics)])
        rows.append(["All folds", *(str(self.spread(metric)) for metric in metrics)])
        return "\n\n".join([*parts, _table(["", *map(METRICS.__getitem__, metrics)], rows)])

    def __str__(self) -> str:
        return self.text()

    def __repr__(self) -> str:
        return f"<Report of {len(self.folds)} fold(s): Not-O F1 {self.spread().mean:.4f}>"


@dataclass(frozen=True, eq=False, repr=False)
class GrowthReport:
    """The scores of each fold's vote among its first 1, 2, 3, ... members."""

    title: str
    curves: list[Curve]

    @property
    def sizes(self) -> list[int]:
        """The numbers of members."""
        return max((curve.sizes for curve in self.curves), key=len)

    def values(self, metric: str = DEFAULT_METRIC) -> NDArray[np.float64]:
        """`[fold, size]` scores. A fold with fewer members than another keeps its last score."""
        rows = [curve.to_dict()[checked_metric(metric)] for curve in self.curves]
        width = len(self.sizes)
        return np.array([np.pad(row, (0, width - len(row)), "edge") for row in rows])

    def spread(self, metric: str = DEFAULT_METRIC) -> list[Spread]:
        """The mean and deviation over the folds, at each size."""
        return list(map(Spread.of, self.values(metric).T))

    def to_dict(self) -> dict[str, Any]:
        """JSON values: for each metric, its "mean" and "deviation" at each of the "members"."""
        fields: dict[str, Any] = {"members": self.sizes}
        for metric in METRICS:
            means, deviations = zip(*self.spread(metric), strict=True)
            fields[metric] = {"mean": list(means), "deviation": list(deviations)}
        return fields

    def __str__(self) -> str:
        """A table at round sizes."""
        metrics = list(METRICS)[not any(curve.entities.any() for curve in self.curves) :]
        sizes, columns = self.sizes, [self.spread(metric) for metric in metrics]
        rows = [
            [f"{size:,}", *(str(column[at]) for column in columns)]
            for at, size in enumerate(sizes)
            if int(str(size).rstrip("0")) in _SIZES_SHOWN or size == sizes[-1]
        ]
        return _table(["Members", *map(METRICS.__getitem__, metrics)], rows)

    def __repr__(self) -> str:
        return f"<GrowthReport of {len(self.curves)} fold(s), up to {self.sizes[-1]:,} members>"


def _values(scores: Sequence[Scores], metric: str) -> NDArray[np.float64]:
    return np.array([each.value(metric) for each in scores])


def _measures(folds: Sequence[Counts]) -> dict[str, Spread]:
    return {
        name: Spread.of(getattr(counts, name) for counts in folds if is_defined(counts))
        for name, is_defined in _DEFINED.items()
    }


def _fields(row: dict[str, Spread]) -> dict[str, Any]:
    deviations = {name: spread.deviation for name, spread in row.items()}
    return {name: spread.mean for name, spread in row.items()} | {"deviation": deviations}


def _table(head: list[str], rows: list[list[str]]) -> str:
    """Aligned text, in which a lone mean stands under the means of the other rows."""
    head = [head[0], *(f"{name:>6}" for name in head[1:])]
    return aligned([head, *rows], "<" * len(head), gap=3)
