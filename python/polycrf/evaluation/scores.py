"""Scoring predicted labels against a corpus."""

from dataclasses import dataclass, replace
from operator import attrgetter
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from polycrf.corpus import Corpus, Labels, Scheme
from polycrf.corpus.columns import Integers, running_totals
from polycrf.corpus.schemes import OUTSIDE, label_order, labels_to_spans, split_label
from polycrf.errors import InputError
from polycrf.evaluation.confusion import ConfusionMatrix
from polycrf.evaluation.counts import Counts, table
from polycrf.evaluation.entities import Entities, EntityScores

METRICS = {"entity_f1": "Entity F1", "not_o_f1": "Not-O F1", "accuracy": "Accuracy"}
"""The single figures that reports, plots and feature selection go by, and their titles."""
DEFAULT_METRIC = "not_o_f1"


def checked_metric(metric: str) -> str:
    """`metric`, if it is one of `METRICS`."""
    if metric not in list(METRICS):
        raise InputError(f"there is no metric {metric!r}; choose {', '.join(METRICS)}")
    return metric


@dataclass(frozen=True, eq=False, repr=False)
class Scores:
    """How well predictions match gold: on entities, and on tokens."""

    entities: EntityScores
    confusion: ConfusionMatrix
    unscored: int = 0
    """Tokens left out, because their gold label is unknown or they have no prediction."""

    @property
    def entity(self) -> Counts:
        """Entities with the right start, end and type. Plain tags have none."""
        return self.entities.exact

    @property
    def not_o(self) -> Counts:
        """Tokens, summed over every label but O."""
        return self.confusion.not_o

    @property
    def accuracy(self) -> float:
        """The share of tokens with the right label."""
        return self.confusion.accuracy

    def value(self, metric: str) -> float:
        """One of `METRICS`."""
        return float(attrgetter(checked_metric(metric).replace("_f1", ".f1"))(self))

    def to_dict(self) -> dict[str, Any]:
        """The scores as JSON values, each share from 0 to 1."""
        return self.entities.to_dict() | {
            "not_o": self.not_o.to_dict(),
            "accuracy": self.accuracy,
            "labels": {name: row.to_dict() for name, row in self.confusion.per_label().items()},
            "tokens": self.confusion.tokens,
            "unscored_tokens": self.unscored,
        }

    def __str__(self) -> str:
        rows = [("Tokens, Not-O", self.not_o)]
        if self.entities.exact_by_type:
            rows = self.entities.rows() + rows
        else:
            rows += [(f"  {name}", row) for name, row in self.confusion.per_label().items()]
        summary = f"Accuracy {self.accuracy:.2%} on {self.confusion.tokens:,} tokens"
        if self.unscored:
            summary += f"; {self.unscored:,} more have no known label or no prediction"
        return f"{table(rows)}\n{summary}"

    def __repr__(self) -> str:
        return (
            f"<Scores: entity F1 {self.entity.f1:.4f}, Not-O F1 {self.not_o.f1:.4f},"
            f" accuracy {self.accuracy:.4f}>"
        )


class Paired(NamedTuple):
    """Gold and predicted labels in one dictionary; both are -1 on a token that is not scored."""

    names: tuple[str, ...]
    gold: Integers
    predicted: Integers
    type_names: tuple[str, ...]
    gold_entities: Entities
    predicted_entities: Entities


class Scorer:
    """Scores any number of predictions against one corpus, which it prepares once."""

    def __init__(self, gold: Corpus) -> None:
        if gold.labels is None or not gold.labels.known.any():
            source = gold.documents[0].source if len(gold.documents) else None
            raise InputError("there are no gold labels to score against", source)
        self._sentences = gold.sequences["sentence"]
        self._plain = gold.labels.scheme is Scheme.PLAIN
        self._gold = self._comparable(gold.labels)

    def score(self, predicted: Labels) -> Scores:
        """Score a label for each gold token. A negative or unknown id is no prediction."""
        pair = self.pair(predicted)
        confusion = ConfusionMatrix.from_ids(pair.gold, pair.predicted, pair.names)
        entities = EntityScores.match(pair.gold_entities, pair.predicted_entities, pair.type_names)
        return Scores(entities, confusion, len(predicted) - confusion.tokens)

    def pair(self, predicted: Labels) -> Paired:
        """Put both sides in one dictionary, and leave out what cannot be judged."""
        if len(predicted) != len(self._gold):
            raise InputError(f"{len(predicted):,} predictions for {len(self._gold):,} gold tokens")
        scored = predicted.known & (predicted.ids >= 0)
        self._check_kind(predicted)
        predicted = self._comparable(predicted).spelled_like(self._gold.names)
        names = tuple(sorted({*self._gold.names, *predicted.names}, key=label_order))
        gold, guesses = self._gold.with_names(names), predicted.with_names(names).ids
        truth = _judged(gold, guesses, scored) if len(gold.sets) else gold.ids
        scored &= truth < len(names)
        type_names, gold_entities = self._entities(truth, names, scored)
        _, predicted_entities = self._entities(guesses, names, scored)
        if not scored.all():
            truth, guesses = np.where(scored, truth, -1), np.where(scored, guesses, -1)
        return Paired(names, truth, guesses, type_names, gold_entities, predicted_entities)

    def _check_kind(self, predicted: Labels) -> None:
        gold, given = set(self._gold.names) - {OUTSIDE}, set(predicted.names) - {OUTSIDE}
        if self._plain == (predicted.scheme is Scheme.PLAIN) or not gold or not given:
            return
        if {split_label(name)[1] for name in gold}.isdisjoint(split_label(n)[1] for n in given):
            raise InputError(
                f"gold has labels such as {min(gold)} and the predictions such as {min(given)}:"
                " one side marks entities and the other has plain tags; check the label column"
            )

    def _comparable(self, labels: Labels) -> Labels:
        """Entity labels in IOB2. Those already in it keep their mistakes, such as O, I-PER."""
        if self._plain:
            return labels
        if labels.scheme is Scheme.IOB2 and all(map(_is_iob2, labels.names)):
            return labels
        if labels.scheme is Scheme.PLAIN:
            labels = replace(labels, scheme=Scheme.IO)
        return labels.to_scheme(Scheme.IOB2, self._sentences)

    def _entities(
        self, ids: Integers, names: tuple[str, ...], scored: NDArray[np.bool_]
    ) -> tuple[tuple[str, ...], Entities]:
        """The types, and the entities that have a scored token."""
        if self._plain:
            return (), Entities(*np.zeros((3, 0), np.int64))
        spans = labels_to_spans(ids, names, self._sentences, Scheme.IOB2)
        entities = Entities(spans.starts, spans.ends, spans.types)
        if not scored.all():
            before = running_totals(scored)
            entities = entities.take(before[spans.ends] > before[spans.starts])
        return spans.type_names, entities


def _is_iob2(name: str) -> bool:
    return name in (OUTSIDE, "B", "I") or name.startswith(("B-", "I-"))


def _judged(gold: Labels, guesses: Integers, guessed: NDArray[np.bool_]) -> Integers:
    """Gold's ids, with O on each token that was checked for the predicted type and is not one.

    Without this, text reviewed for some types only could never show a false positive.
    """
    if OUTSIDE not in gold.names:
        return gold.ids
    outside, tokens = gold.names.index(OUTSIDE), np.flatnonzero(~gold.known & guessed)
    sets = gold.ids[tokens] - len(gold.names)
    ids = gold.ids.copy()
    ids[tokens[gold.sets[sets, outside] & ~gold.sets[sets, guesses[tokens]]]] = outside
    return ids


def compare(gold: Corpus, predicted: Labels) -> Scores:
    """Score a label for each token of `gold`. The sides may differ in dictionary and scheme."""
    return Scorer(gold).score(predicted)
