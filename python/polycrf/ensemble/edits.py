"""Changes to a trained CRF's weights (report 6.4 and A.1.2).

A `RandomEdit` is kept as a seed and applied on use, so its result shares the weights of its source.
The others make a new table of weights.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from math import inf
from typing import Protocol, runtime_checkable

import numpy as np

from polycrf import _core
from polycrf.checks import check_flag, check_number
from polycrf.corpus import Scheme
from polycrf.corpus.columns import Integers
from polycrf.corpus.schemes import allowed_transitions
from polycrf.crf import Task
from polycrf.crf.training import Mask
from polycrf.ensemble.out_of_bag import gold_labels
from polycrf.ensemble.registry import register
from polycrf.ensemble.sampling import used_tokens
from polycrf.ensemble.tallies import sequence_sums
from polycrf.ensemble.weights import Weights

_LIMIT = -_core.KNOCKED_OUT


@runtime_checkable
class Edit(Protocol):
    """Makes a CRF from one that was trained on `task`.

    With `reads_labels = True`, the result counts as having seen every training sequence.
    """

    def apply(self, model: _core.Model, task: Task, seed: int) -> _core.Model: ...


@dataclass(frozen=True)
class RandomEdit(ABC):
    """Changes a random `share` of the non-zero weights, or of the `whole_features`."""

    share: float = 0.05

    def __post_init__(self) -> None:
        factor, value, whole_features = self._change()
        check_number("share", self.share, 0, 1)
        check_number("factor", factor, -_LIMIT, _LIMIT)
        check_number("value", value, -inf, _LIMIT)
        check_flag("whole_features", whole_features)

    @abstractmethod
    def _change(self) -> tuple[float, float, bool]:
        """The factor, the value that is then added, and whether features are chosen whole."""

    def apply(self, model: _core.Model, task: Task, seed: int) -> _core.Model:
        factor, value, whole_features = self._change()
        return model.edited(self.share, factor, value, bool(whole_features), seed)


@register("drop", "edit")
@dataclass(frozen=True)
class Drop(RandomEdit):
    """Knocks weights out. `value` may be `-inf`, as in the report, but 0 is far more accurate."""

    value: float = 0.0
    whole_features: bool = False

    def _change(self) -> tuple[float, float, bool]:
        return 0, self.value, self.whole_features


@register("flip", "edit")
@dataclass(frozen=True)
class FlipSigns(RandomEdit):
    """Negates weights."""

    whole_features: bool = False

    def _change(self) -> tuple[float, float, bool]:
        return -1, 0, self.whole_features


@register("scale", "edit")
@dataclass(frozen=True)
class Scale(RandomEdit):
    """Multiplies weights by `factor`."""

    factor: float = 2.0
    whole_features: bool = False

    def _change(self) -> tuple[float, float, bool]:
        return self.factor, 0, self.whole_features


class FixedEdit(ABC):
    """An edit that needs no seed. A subclass changes the arrays in place."""

    @abstractmethod
    def change(self, weights: Weights, task: Task) -> None: ...

    def apply(self, model: _core.Model, task: Task, seed: int) -> _core.Model:
        weights = Weights.of(model, task.job.store.vocabulary, task.labels)
        self.change(weights, task)
        return weights.model()


def _reset_small(weights: Weights, size: float, value: float) -> None:
    for table in weights.tables:
        table[(np.abs(table) < size) & (table != 0)] = value


@register("threshold", "edit")
@dataclass(frozen=True)
class Threshold(FixedEdit):
    """Sets the weights that are smaller than `size` to 0."""

    size: float = 0.01

    def __post_init__(self) -> None:
        check_number("size", self.size, 0, _LIMIT)

    def change(self, weights: Weights, task: Task) -> None:
        _reset_small(weights, self.size, 0)


@register("boost", "edit")
@dataclass(frozen=True)
class Boost(FixedEdit):
    """Multiplies by `factor` the weights on the right labelling of the worst `share` of sequences.

    The worst are the training sequences whose right labels have the lowest mean log-probability.
    """

    share: float = 0.05
    factor: float = 1.1
    reads_labels = True

    def __post_init__(self) -> None:
        check_number("share", self.share, 0, 1)
        check_number("factor", self.factor, 0, _LIMIT)

    def change(self, weights: Weights, task: Task) -> None:
        store, gold = task.job.store, gold_labels(task)
        known = gold.known & used_tokens(task.job)
        marginals = _core.marginals(weights.model(), store, task.constraints, task.threads)[0]
        losses = np.zeros(store.tokens)
        losses[known] = -np.log(np.maximum(marginals[known, gold.ids[known]], 1e-30))
        counts = sequence_sums(known, store.offsets)
        ranked = np.flatnonzero(counts)
        means = sequence_sums(losses, store.offsets)[ranked] / counts[ranked]
        worst = np.zeros(store.sequences, bool)
        worst[ranked[np.argsort(-means, kind="stable")[: round(self.share * len(ranked))]]] = True
        chosen = known & np.repeat(worst, np.diff(store.offsets))

        for label in np.unique(gold.ids[chosen]):
            features = _core.features_on(store, chosen & (gold.ids == label))
            weights.state[features, label] *= self.factor
        pairs = np.where(chosen, label_pairs(task), -1)
        for pair in np.unique(pairs[pairs >= 0]):
            earlier, later = divmod(pair, len(task.labels))
            weights.transitions[earlier, later] *= self.factor
            if len(weights.edge_features):
                rows = _core.features_on(store, pairs == pair)[weights.edge_features]
                weights.edges[rows, earlier, later] *= self.factor


@register("clean-transitions", "edit")
@dataclass(frozen=True)
class CleanTransitions(FixedEdit):
    """Lambda cleaning: sets the weights of unexpected transitions to `value`.

    Unexpected are those that the labels' scheme rules out or, with plain tags, that training lacks.
    """

    value: float = -20.0

    def __post_init__(self) -> None:
        check_number("value", self.value, -inf, _LIMIT)

    def change(self, weights: Weights, task: Task) -> None:
        unexpected = _unexpected(task)
        weights.transitions[unexpected] = self.value
        weights.edges[unexpected & (weights.edges != 0)] = self.value


@register("clean-weights", "edit")
@dataclass(frozen=True)
class CleanWeights(FixedEdit):
    """Lambda cleaning: `CleanTransitions`, and `value` for each weight too small to be told from
    noise, which is the largest weight that an unexpected transition has.

    The report's form is `CleanWeights(-20, negative=True)`. It ruins a model in which training has
    pushed those transitions far below zero, so by default only positive weights count as noise.
    """

    value: float = 0.0
    negative: bool = False

    def __post_init__(self) -> None:
        check_number("value", self.value, -inf, _LIMIT)
        check_flag("negative", self.negative)

    def change(self, weights: Weights, task: Task) -> None:
        unexpected = _unexpected(task)
        noise = np.append(weights.transitions[unexpected], weights.edges[:, unexpected])
        _reset_small(
            weights, (np.abs(noise) if self.negative else noise).max(initial=0), self.value
        )
        CleanTransitions().change(weights, task)


def label_pairs(task: Task) -> Integers:
    """`earlier * labels + later` for the transition into each training token, or -1."""
    job, count = task.job, len(task.labels)
    ids, offsets = np.asarray(job.targets.ids, np.int64), job.store.offsets
    known = (ids < count) & used_tokens(job)
    pairs = np.full(len(ids), -1)
    pairs[1:] = np.where(known[:-1] & known[1:], ids[:-1] * count + ids[1:], -1)
    pairs[offsets[offsets < len(ids)]] = -1
    return pairs


def _unexpected(task: Task) -> Mask:
    count, scheme = len(task.labels), gold_labels(task).scheme
    if scheme is not Scheme.PLAIN:
        return ~allowed_transitions(task.labels, scheme)[1]
    pairs = label_pairs(task)
    return np.asarray(np.bincount(pairs[pairs >= 0], None, count * count) == 0).reshape(
        count, count
    )
