"""Scores as an ensemble grows, at little more than the cost of one vote.

    growth = Growth(vote.start(agenda), gold)
    for ballot in ballots:
        growth.add(ballot)
    [counts.f1 for counts in growth.curve().not_o]

After each member only the sentences whose winners changed are scored: what they scored before is
taken off, and what they score now is added.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from polycrf.corpus import Column, Corpus, Labels, Scheme
from polycrf.corpus.columns import Integers, owners_of, ranges_between, tokens_in
from polycrf.corpus.schemes import OUTSIDE
from polycrf.ensemble.tallies import MISSING, Ballot, Tally
from polycrf.errors import InputError
from polycrf.evaluation import Counts, Scorer
from polycrf.evaluation.counts import share
from polycrf.evaluation.entities import exact_matches
from polycrf.evaluation.scores import Paired

_TOKENS_AT_ONCE = 1 << 18


@dataclass(frozen=True, eq=False)
class Curve:
    """Row i of each part scores the first `sizes[i]` members, as `polycrf.evaluation.Scorer` would.

    The last axis of `tokens` and `entities` counts those in gold, those predicted, and those right.
    """

    sizes: list[int]
    labels: tuple[str, ...]
    tokens: Integers
    """`[size, label, 3]`."""
    entities: Integers
    """`[size, 3]`."""

    @property
    def not_o(self) -> list[Counts]:
        """Tokens, summed over every label but O."""
        return _counts(self.tokens[:, [name != OUTSIDE for name in self.labels]].sum(axis=1))

    @property
    def entity(self) -> list[Counts]:
        """Entities with the right start, end and type."""
        return _counts(self.entities)

    @property
    def accuracy(self) -> list[float]:
        """The share of the scored tokens that have the right label."""
        gold, _, right = self.tokens.sum(axis=1).T
        return list(share(right, gold).tolist())

    def label(self, name: str) -> list[Counts]:
        """The tokens of one label."""
        return _counts(self.tokens[:, self.labels.index(name)])

    def to_dict(self) -> dict[str, Any]:
        """The main scores as lists of JSON values."""
        return {
            "members": self.sizes,
            "entity_f1": [counts.f1 for counts in self.entity],
            "not_o_f1": [counts.f1 for counts in self.not_o],
            "accuracy": self.accuracy,
        }


def _counts(rows: Integers) -> list[Counts]:
    return [Counts(gold, predicted, right, right) for gold, predicted, right in rows.tolist()]


class Growth:
    """Feeds a new tally, and scores its result after each member.

    `gold` has a label for each token, in any dictionary; `scheme` is that of the agenda's labels,
    and by default gold's. A token with no vote yet, or with an unknown gold label, is left out.
    """

    def __init__(self, tally: Tally, gold: Labels, scheme: Scheme | None = None) -> None:
        agenda = tally.agenda
        if len(gold) != agenda.shape[0]:
            raise InputError(f"{len(gold):,} gold labels for {agenda.shape[0]:,} tokens")
        self.tally, self.members = tally, 0
        self._gold, self._scheme = gold, scheme or gold.scheme
        corpus = agenda.corpus
        self._sentences = corpus.sequences["sentence"] if corpus else ranges_between(agenda.offsets)
        if gold.scheme not in (Scheme.PLAIN, Scheme.IOB2):
            self._gold = gold.to_scheme(Scheme.IOB2, self._sentences)
        self._sentence_of = owners_of(self._sentences)
        self._winners = np.full(len(gold), MISSING, np.int16)
        self._sizes: list[int] = []
        self._pending: list[tuple[Integers, Ballot]] = []
        self._pending_tokens = 0
        self._labels: tuple[str, ...] = ()
        self._changes: list[Integers] = []

    def add(self, predictions: ArrayLike, *, score: bool = True) -> None:
        """Count one more member. Without `score`, this size gets no row, which suits slow votes."""
        self.tally.add(predictions)
        self.members += 1
        if not score:
            return
        before, self._winners = self._winners, self.tally.result()
        flags = np.zeros(len(self._sentences), bool)
        flags[self._sentence_of[(before != self._winners).nonzero()]] = True
        tokens = tokens_in(self._sentences.compress(flags, axis=0))
        # Before the first row nothing is scored, and so nothing is taken off.
        old = tokens if self._sizes else tokens[:0]
        self._sizes.append(self.members)
        self._pending += [(old, before[old]), (tokens, self._winners[tokens])]
        self._pending_tokens += 2 * len(tokens)
        if self._pending_tokens >= _TOKENS_AT_ONCE:
            self._score_pending()

    def curve(self) -> Curve:
        """The scores so far."""
        if self._pending:
            self._score_pending()
        totals = np.zeros((len(self._sizes), len(self._labels) + 1, 3), np.int64)
        if self._changes:
            np.cumsum(np.concatenate(self._changes), axis=0, out=totals)
        return Curve(list(self._sizes), self._labels, totals[:, :-1], totals[:, -1])

    def _score_pending(self) -> None:
        """Score all waiting parts in one go. A part is the old or new winners of one member."""
        parts, self._pending, self._pending_tokens = self._pending, [], 0
        tokens, guesses = map(np.concatenate, zip(*parts, strict=True))
        sizes = np.array([len(own) for own, _ in parts])
        # A token that is rightly O only needs counting, and no entity reaches across it.
        easy, names = np.zeros(len(tokens), bool), self.tally.agenda.labels
        if OUTSIDE in names and OUTSIDE in self._gold.names:
            easy = guesses == names.index(OUTSIDE)
            easy &= self._gold.ids[tokens] == self._gold.names.index(OUTSIDE)
        kept = np.flatnonzero(~easy)
        part = np.repeat(np.arange(len(parts)), np.diff(kept.searchsorted([0, *sizes.cumsum()])))
        pair = self._pair(tokens[kept], guesses[kept], part)

        self._labels, rows = pair.names, len(pair.names) + 1
        first_cell, scored = part * rows, np.flatnonzero(pair.gold >= 0)
        gold, predicted = (first_cell[scored] + ids[scored] for ids in (pair.gold, pair.predicted))
        wanted, found = pair.gold_entities, pair.predicted_entities
        columns = (
            (gold, wanted.starts),
            (predicted, found.starts),
            (gold[gold == predicted], wanted.starts[exact_matches(wanted, found)]),
        )
        counted = [
            np.bincount(np.append(cells, first_cell[starts] + rows - 1), None, len(parts) * rows)
            for cells, starts in columns
        ]
        counts = np.stack(counted, axis=1).reshape(len(parts), rows, 3)
        if easy.any():
            rest = sizes - np.bincount(part, minlength=len(parts))
            counts[:, pair.names.index(OUTSIDE)] += rest[:, None]
        self._changes.append(counts[1::2] - counts[::2])

    def _pair(self, tokens: Integers, guesses: Ballot, part: Integers) -> Paired:
        """These tokens as a corpus of their own, with a sentence for each run of neighbours."""
        keys = np.stack([tokens - np.arange(len(tokens)), self._sentence_of[tokens], part])
        breaks = np.diff(keys).any(axis=0)
        # One more token, with a known label and no prediction, keeps that corpus scorable.
        edges = np.concatenate([[0], np.flatnonzero(breaks) + 1, [len(tokens), len(tokens) + 1]])
        gold = self._gold.take(np.append(tokens, self._gold.known.argmax()))
        ids, blank = np.append(guesses, MISSING).astype(np.int32), np.zeros(len(gold), np.int32)
        words, sequences = Column([""], blank.view(np.uint32)), {"sentence": ranges_between(edges)}
        scorer = Scorer(Corpus([], words, blank, blank, sequences, gold))
        return scorer.pair(Labels(self.tally.agenda.labels, ids, self._scheme))
