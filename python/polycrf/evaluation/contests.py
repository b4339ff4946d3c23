"""Two models' predictions on one corpus, and whether the difference between them is real."""

from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from polycrf.corpus import Corpus, Labels
from polycrf.corpus.columns import Integers
from polycrf.corpus.schemes import OUTSIDE
from polycrf.evaluation.entities import exact_matches
from polycrf.evaluation.scores import Paired, Scorer
from polycrf.evaluation.significance import Bootstrap, McNemar, mcnemar, paired_bootstrap

# With fewer documents than this, a bootstrap over them is too coarse, and sentences are drawn.
_ENOUGH_DOCUMENTS = 20


@dataclass(frozen=True)
class Contest:
    """Bootstraps of both F1 scores over `unit`s, and McNemar's test on wholly right sentences."""

    unit: str
    entity: Bootstrap
    not_o: Bootstrap
    sentences: McNemar

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)

    def __str__(self) -> str:
        tests = [("Not-O F1", self.not_o)]
        if self.entity.first or self.entity.second:
            tests.insert(0, ("Entity F1", self.entity))
        lines = [
            f"{name} {100 * test.first:.2f} against {100 * test.second:.2f}:"
            f" {100 * test.difference:+.2f}, 95% interval {100 * test.low:+.2f} to"
            f" {100 * test.high:+.2f}, p = {test.p_value:.2g} (bootstrap of {self.unit}s)"
            for name, test in tests
        ]
        lines.append(
            f"Sentences that only one side has wholly right: {self.sentences.only_first:,} against"
            f" {self.sentences.only_second:,}, p = {self.sentences.p_value:.2g} (McNemar)"
        )
        return "\n".join(lines)


def contest(
    gold: Corpus,
    first: Labels,
    second: Labels,
    *,
    by: str | None = None,
    resamples: int = 10_000,
    seed: int = 0,
) -> Contest:
    """Test whether `first` and `second` differ by more than chance.

    `by` is the sequence type to resample. By default that is the document, since a name that
    recurs in one makes its sentences dependent; with under 20 documents it is the sentence.
    """
    by = by or ("document" if len(gold.documents) >= _ENOUGH_DOCUMENTS else "sentence")
    scorer, units = Scorer(gold), gold.ranges(by)
    pairs = scorer.pair(first), scorer.pair(second)
    entity, not_o = (
        paired_bootstrap(*(count(pair, units) for pair in pairs), resamples=resamples, seed=seed)
        for count in (_entity_counts, _not_o_counts)
    )
    sentences = gold.sequences["sentence"]
    right = [_within(np.flatnonzero(p.gold != p.predicted), sentences) == 0 for p in pairs]
    return Contest(by, entity, not_o, mcnemar(*right))


def _within(tokens: Integers, ranges: Integers) -> NDArray[np.int64]:
    """How many of the ordered `tokens` lie in each range."""
    return np.diff(np.searchsorted(tokens, ranges), axis=1)[:, 0]


def _entity_counts(pair: Paired, units: Integers) -> Integers:
    gold, predicted = pair.gold_entities, pair.predicted_entities
    starts = gold.starts[exact_matches(gold, predicted)], predicted.starts, gold.starts
    return np.stack([_within(tokens, units) for tokens in starts], axis=1)


def _not_o_counts(pair: Paired, units: Integers) -> Integers:
    counted = np.array([name != OUTSIDE for name in pair.names] + [False])  # the last is for -1
    gold, predicted = counted[pair.gold], counted[pair.predicted]
    masks = gold & (pair.gold == pair.predicted), predicted, gold
    return np.stack([_within(np.flatnonzero(mask), units) for mask in masks], axis=1)
