"""Following one CRF's training: its log, scores on dev data, early stopping and callbacks."""

import sys
import time
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any, TypeAlias

import numpy as np

from polycrf import _core
from polycrf.corpus.columns import owners_of, ranges_of
from polycrf.crf import Constraints, Fit, Task
from polycrf.crf.label_lists import LabelLists
from polycrf.errors import InputError
from polycrf.evaluation import ConfusionMatrix

Iteration: TypeAlias = dict[str, Any]
"""`num`, `loss` and `time`, and the scores of `Dev`."""
Callback: TypeAlias = Callable[[Iteration], object]
Metric: TypeAlias = Callable[[list[list[Any]], list[list[str]]], float]


@dataclass(frozen=True)
class TrainingLog:
    """What each iteration reached."""

    iterations: list[Iteration] = field(default_factory=list)

    @property
    def last_iteration(self) -> Iteration | None:
        return self.iterations[-1] if self.iterations else None


class Dev:
    """Held-out data. A label that the model lacks is wrong, and counts as unknown in the loss."""

    def __init__(
        self, store: _core.Store, lists: LabelLists, labels: tuple[str, ...], metric: Metric | None
    ) -> None:
        self._store, self._labels, self._metric = store, labels, metric
        self._targets = lists.targets(labels, strict=False)
        self._names = tuple(dict.fromkeys([*labels, *lists.labels()]))
        self._gold = lists.targets(self._names).ids
        self._known = self._gold < len(self._names)
        ranges = ranges_of(lists.lengths)
        self._owners = owners_of(ranges)
        flat = list(map(lists.values.__getitem__, lists.ids.tolist()))
        self._lists = [flat[start:end] for start, end in ranges.tolist()]
        if not lists.labels():
            raise InputError("the dev data has no labelled token")

    def scores(self, model: _core.Model) -> Iteration:
        """Accuracy and averages over labels, as CRFsuite names them; `dev_loss`; `dev_score`."""
        store = self._store
        path = _core.best_paths([model], store, None, 1).ravel()
        confusion = ConfusionMatrix.from_ids(self._gold, path, self._names)
        means, wrong = confusion.mean(), self._owners[self._known & (self._gold != path)]
        loss = -log_probabilities(model, store, Constraints(tokens=self._targets), 1).sum()
        score = -loss
        if self._metric:
            score = self._metric(self._lists, _core.label_lists(self._labels, path, store))
        return {
            "item_accuracy_float": confusion.accuracy,
            "instance_accuracy_float": 1 - len(np.unique(wrong)) / store.sequences,
            "avg_precision": means.precision,
            "avg_recall": means.recall,
            "avg_f1": means.f1,
            "dev_loss": float(loss),
            "dev_score": float(score),
        }


def log_probabilities(
    model: _core.Model, store: _core.Store, allowed: Constraints | None, threads: int | None
) -> np.ndarray[Any, np.dtype[np.float64]]:
    """For each sequence, the log of the summed probability of the `allowed` labellings."""
    some, every = (_core.log_partitions(model, store, own, threads) for own in (allowed, None))
    return np.minimum(some - every, 0.0)


@dataclass(eq=False)
class Monitor:
    """Trains one CRF and looks on."""

    dev: Dev | None
    patience: int | None
    """Keep the best iteration on `dev`, and stop after this many that are no better."""
    callback: Callback | None
    verbose: bool
    log: TrainingLog = field(default_factory=TrainingLog)
    _best: tuple[float, Fit] | None = None
    _clock: float = 0.0

    def fit(self, task: Task) -> Fit:
        """The last iteration's fit or, with `patience`, the best one's."""
        self._clock = time.perf_counter()
        fit = task.fit(
            replace(task.job, observer=self._observe, snapshot_every=int(bool(self.dev)))
        )
        return fit if self._best is None else replace(self._best[1], stop=fit.stop)

    def _observe(self, number: int, objective: float, model: _core.Model | None) -> bool:
        began, self._clock = self._clock, time.perf_counter()
        iteration = {"num": number, "loss": objective, "time": self._clock - began}
        is_stale = False
        if self.dev and model:
            iteration |= self.dev.scores(model)
            if self.patience is not None:
                if self._best is None or iteration["dev_score"] > self._best[0]:
                    self._best = iteration["dev_score"], Fit(model, objective, number, "asked")
                is_stale = number - self._best[1].iterations >= self.patience
        self.log.iterations.append(iteration)
        if self.verbose:
            print(*(f"{name}={value:.7g}" for name, value in iteration.items()), file=sys.stderr)
        return bool(self.callback and self.callback(dict(iteration))) or is_stale
