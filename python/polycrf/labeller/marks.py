"""What has been said about one document, and the edits of it.

A name is a span, never a label on each token, so no edit can make an impossible transition.
"""

from bisect import bisect_left
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from operator import attrgetter

import numpy as np
from numpy.typing import NDArray

from polycrf.corpus import Reviewed, Span
from polycrf.corpus.columns import Integers, ranges_between
from polycrf.errors import InputError

_start = attrgetter("start")


@dataclass(frozen=True)
class Offsets:
    """Where the tokens of one document lie in its text."""

    starts: Integers
    ends: Integers

    def extent(self, first: int, last: int) -> tuple[int, int]:
        """The characters of the tokens `first:last`."""
        return int(self.starts[first]), int(self.ends[last - 1])

    def touched(self, start: int, end: int) -> tuple[int, int]:
        """The tokens that have any of these characters."""
        return _count_to(self.ends, start), _count_to(self.starts, end - 1)

    def within(self, start: int, end: int) -> tuple[int, int]:
        """The tokens that lie wholly in these characters."""
        return _count_to(self.starts, start - 1), _count_to(self.ends, end)


def _count_to(offsets: Integers, limit: int) -> int:
    # With a key of another type, NumPy would first convert the whole array.
    return int(offsets.searchsorted(offsets.dtype.type(limit), "right"))


@dataclass(frozen=True)
class Marks:
    """Confirmed names, the text that was checked, and what is still suspect; in characters.

    Each part of `reviewed` names its labels, so that a label added later is unknown there.
    `flags` are where tokens start that were imported with an impossible transition.
    """

    spans: tuple[Span, ...] = ()
    reviewed: tuple[Reviewed, ...] = ()
    flags: tuple[int, ...] = ()

    def __bool__(self) -> bool:
        return bool(self.spans or self.reviewed)

    def labels(self) -> set[str]:
        """Every label that is used or was checked for."""
        checked = (label for part in self.reviewed for label in part.labels or ())
        return {span.label for span in self.spans}.union(checked)

    def named(self, spans: Iterable[Span]) -> "Marks":
        """With these names, which lie apart, in place of the names and flags that they overlap."""
        added = sorted(spans, key=_start)
        if any(one.end > other.start for one, other in pairwise(added)):
            raise InputError("names cannot overlap")

        def is_free(start: int, end: int) -> bool:
            before = bisect_left(added, end, key=_start)
            return not before or added[before - 1].end <= start

        kept = [span for span in self.spans if is_free(span.start, span.end)]
        flags = tuple(at for at in self.flags if is_free(at, at + 1))
        return replace(self, spans=tuple(sorted(kept + added, key=_start)), flags=flags)

    def unnamed(self, start: int, end: int) -> "Marks":
        """Without the names and flags that these characters have."""
        spans = tuple(span for span in self.spans if span.end <= start or span.start >= end)
        return replace(self.unflagged(start, end), spans=spans)

    def unflagged(self, start: int, end: int) -> "Marks":
        """Without the flags on these characters."""
        return replace(self, flags=tuple(at for at in self.flags if not start <= at < end))

    def checked(
        self, tokens: Offsets, first: int, last: int, labels: Sequence[str], value: bool = True
    ) -> "Marks":
        """With the tokens `first:last` checked for `labels`, or no longer checked for them."""
        names = sorted(self.labels().union(labels))
        table = self._table(tokens, names)
        table[first:last, np.isin(names, labels)] = value
        changes = np.flatnonzero((table[1:] != table[:-1]).any(axis=1)) + 1
        reviewed = tuple(
            Reviewed(*tokens.extent(low, high), tuple(np.compress(table[low], names).tolist()))
            for low, high in ranges_between(np.concatenate([[0], changes, [len(table)]]))
            if table[low].any()
        )
        return replace(self, reviewed=reviewed)

    def settled(self, tokens: Offsets, labels: Sequence[str]) -> NDArray[np.bool_]:
        """For each token, whether it is in a name or was checked for all `labels`, with no flag."""
        known: NDArray[np.bool_] = np.logical_and.reduce(self._table(tokens, labels), axis=1)
        if not known.all():
            for span in self.spans:
                known[slice(*tokens.touched(span.start, span.end))] = True
        return known & ~np.isin(tokens.starts, self.flags) if self.flags else known

    def _table(self, tokens: Offsets, labels: Sequence[str]) -> NDArray[np.bool_]:
        """`[token, label]`: whether the token was checked for the label."""
        table = np.zeros((len(tokens.starts), len(labels)), bool)
        for part in self.reviewed:
            own = np.array([label in (part.labels or ()) for label in labels], bool)
            table[slice(*tokens.within(part.start, part.end))] |= own
        return table
