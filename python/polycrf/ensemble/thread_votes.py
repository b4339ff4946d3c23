"""The votes that pool the tokens with the same word, in any letter case, within a thread.

A document with no replies is a thread of its own, and so is each one in a corpus with no threads.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from polycrf.corpus.columns import Integers, owners_of, tokens_in
from polycrf.corpus.threads import ThreadGraph
from polycrf.ensemble.registry import register
from polycrf.ensemble.tallies import Agenda, Counting, Tally, Vote
from polycrf.errors import InputError

_PAIRS_AT_ONCE = 1 << 20


@register("thread", "vote")
@dataclass(frozen=True)
class SimpleThreadMajority(Vote):
    """A word gets the label with the most votes in its thread, and the first label wins a tie."""

    def start(self, agenda: Agenda) -> Tally:
        graph, messages, words = _layout(agenda)
        return _Pooled(agenda, _numbered(graph.threads[messages] << 32 | words)[1])


@register("weighted-thread", "vote")
@dataclass(frozen=True)
class WeightedThreadMajority(Vote):
    """As `SimpleThreadMajority`, but a vote from d replies away has the weight 1 / (1 + d)."""

    def start(self, agenda: Agenda) -> Tally:
        graph, messages, words = _layout(agenda)
        keys, groups = _numbered(messages << 32 | words)
        return _Weighted(agenda, groups, keys, graph)


def _layout(agenda: Agenda) -> tuple[ThreadGraph, Integers, Integers]:
    """The thread graph, and each token's place in it and case-folded word."""
    corpus = agenda.corpus
    if corpus is None or corpus.token_count != agenda.shape[0]:
        raise InputError("a thread vote needs the words of a corpus: choose another vote")
    corpus, tokens = agenda.source or (corpus, slice(None))
    graph = next(iter(corpus.threads.values()), None)
    if graph is None:
        none = np.zeros(0, np.int64)
        count = len(corpus.documents)
        graph = ThreadGraph(np.zeros(count + 1, np.int64), none, np.arange(count))
    ranges = corpus.ranges(graph.sequence_type)
    messages = owners_of(ranges)
    if len(messages) != corpus.token_count:
        raise InputError(f"a thread vote needs every token to be in a {graph.sequence_type}")
    return graph, messages[tokens], corpus.words.map(str.casefold).ids[tokens].astype(np.int64)


def _numbered(keys: Integers) -> tuple[Integers, Integers]:
    """The distinct keys in order, and each key's place among them."""
    distinct, places = np.unique(keys, return_inverse=True)
    return distinct, places


def _sums(groups: Integers, rows: NDArray[Any], count: int) -> NDArray[np.float64]:
    """The rows added up by group."""
    return np.stack([np.bincount(groups, column, count) for column in rows.T], axis=1, dtype=float)


class _Pooled(Tally):
    """Each token scores the votes of its group."""

    def __init__(self, agenda: Agenda, groups: Integers) -> None:
        super().__init__(agenda)
        self._groups, self._own = groups, Counting(agenda)

    def add(self, predictions: ArrayLike) -> None:
        self._own.add(predictions)

    def scores(self) -> NDArray[np.float32]:
        own = self._own.scores()
        totals = self._spread(_sums(self._groups, own, self._groups.max(initial=-1) + 1))
        scores = totals.astype(np.float32)[self._groups]
        # A token that no member predicted stays open, so that out-of-bag scores leave it out.
        scores[np.einsum("tl->t", own) == 0] = 0
        return scores

    def _spread(self, totals: NDArray[np.float64]) -> NDArray[np.float64]:
        return totals


class _Weighted(_Pooled):
    """A group is a word in a message, and `keys` are the groups' `message << 32 | word`."""

    def __init__(
        self, agenda: Agenda, groups: Integers, keys: Integers, graph: ThreadGraph
    ) -> None:
        super().__init__(agenda, groups)
        self._keys, self._graph = keys, graph

    def _spread(self, totals: NDArray[np.float64]) -> NDArray[np.float64]:
        spread = totals.copy()
        for here, there, weights in self._links():
            first, count = here[0], here[-1] + 1 - here[0]
            votes = totals[there] * weights[:, None]
            spread[first : first + count] += _sums(here - first, votes, count)
        return spread

    def _links(self) -> Iterator[tuple[Integers, Integers, NDArray[np.float64]]]:
        """Batches of the pairs of groups with one word and thread, in order, and their weights."""
        graph, messages = self._graph, self._keys >> 32
        pools = _numbered(graph.threads[messages] << 32 | self._keys & 0xFFFFFFFF)[1]
        by_pool, sizes = np.argsort(pools, kind="stable"), np.bincount(pools)
        pool_ranges = np.stack([np.cumsum(sizes) - sizes, np.cumsum(sizes)], axis=1)
        shared = np.flatnonzero(sizes[pools] > 1)
        # A batch also holds the distances from each of its messages to that one's whole thread.
        opens = np.diff(messages[shared], prepend=-1) > 0
        work = np.cumsum(sizes[pools[shared]] + opens * graph.sizes()[messages[shared]])
        for batch in np.split(shared, np.flatnonzero(np.diff(work // _PAIRS_AT_ONCE)) + 1):
            ranges = pool_ranges[pools[batch]]
            here, there = batch[owners_of(ranges)], by_pool[tokens_in(ranges)]
            here, there = here[here != there], there[here != there]
            if len(here):
                source, target, distance = graph.distances(messages[batch])
                known = source << 32 | target
                order = np.argsort(known)
                found = np.searchsorted(known[order], messages[here] << 32 | messages[there])
                yield here, there, 1 / (1 + distance[order][found])
