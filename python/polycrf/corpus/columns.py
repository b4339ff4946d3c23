"""What a corpus is stored in: interned strings, token ranges, and items made on demand."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate, count
from operator import itemgetter
from typing import Any, TypeAlias, TypeVar, overload

import numpy as np
from numpy.typing import ArrayLike, NDArray

from polycrf.errors import InputError

Item = TypeVar("Item")
Integers: TypeAlias = NDArray[np.integer[Any]]
Ranges: TypeAlias = NDArray[np.int64]
"""Half-open token ranges, of shape (n, 2)."""


def numbering() -> dict[str, int]:
    """A dictionary that gives each new key the next number from 0."""
    return defaultdict(count().__next__)


@dataclass(frozen=True, eq=False)
class Column:
    """A string for each token: token i has `values[ids[i]]`. The values are distinct."""

    values: Sequence[str]
    ids: NDArray[np.uint32]

    @classmethod
    def of(cls, strings: Iterable[str]) -> "Column":
        """Intern `strings`, numbering them in order of first appearance."""
        numbers = numbering()
        ids = np.fromiter(map(numbers.__getitem__, strings), np.uint32)
        return cls(list(numbers), ids)

    @classmethod
    def join(cls, columns: Sequence["Column"]) -> "Column":
        """The columns end to end."""
        merged = cls.of([value for column in columns for value in column.values])
        firsts = accumulate((len(column.values) for column in columns), initial=0)
        ids = [merged.ids[first:][c.ids] for c, first in zip(columns, firsts, strict=False)]
        return cls(merged.values, np.concatenate(ids))

    def __len__(self) -> int:
        return len(self.ids)

    def __getitem__(self, token: int) -> str:
        return self.values[int(self.ids[token])]

    def __iter__(self) -> Iterator[str]:
        return iter(self.strings())

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Column) and self.strings() == other.strings()

    def strings(self, start: int = 0, end: int | None = None) -> list[str]:
        """The strings of the tokens from `start` to `end`."""
        ids = self.ids[start:end].tolist()
        values = list(self.values) if len(ids) >= len(self.values) else self.values
        return list(map(values.__getitem__, ids))

    def take(self, tokens: Integers) -> "Column":
        """The column of these tokens, without the values that none of them has."""
        ids = self.ids[tokens]
        used = np.zeros(len(self.values), bool)
        used[ids] = True
        values = list(map(self.values.__getitem__, np.flatnonzero(used).tolist()))
        return Column(values, (np.cumsum(used) - 1).astype(np.uint32)[ids])

    def map(self, change: Callable[[str], str]) -> "Column":
        """The column with `change` applied, once to each distinct value."""
        changed = Column.of(map(change, self.values))
        return Column(changed.values, changed.ids[self.ids])


def columns_of(rows: Sequence[Any]) -> list[Column]:
    """The columns of tokens that are all words, or all equally long rows of strings."""
    try:
        (is_word,) = {issubclass(kind, str) for kind in set(map(type, rows))} or {True}
        (width,) = {0} if is_word else set(map(len, rows))
        table = [Column.of(map(itemgetter(n), rows)) for n in range(width)] or [Column.of(rows)]
        if not all(isinstance(value, str) for column in table for value in column.values):
            raise TypeError
    except (TypeError, ValueError):
        raise InputError(
            "every token must be a word, or every token a (word, label) pair of strings"
        ) from None
    return table


class Lazy(Sequence[Item]):
    """A sequence whose items are made when they are asked for. It pickles as a list."""

    def __init__(self, length: int, make: Callable[[int], Item]) -> None:
        self._length = length
        self._make = make

    def __len__(self) -> int:
        return self._length

    @overload
    def __getitem__(self, index: int) -> Item: ...
    @overload
    def __getitem__(self, index: slice) -> list[Item]: ...
    def __getitem__(self, index: int | slice) -> Item | list[Item]:
        chosen = range(self._length)[index]
        return self._make(chosen) if isinstance(chosen, int) else list(map(self._make, chosen))

    def __iter__(self) -> Iterator[Item]:
        return map(self._make, range(self._length))

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Sequence) and list(self) == list(other)

    def __reduce__(self) -> tuple[Any, ...]:
        return list, (list(self),)

    def __repr__(self) -> str:
        return f"<{self._length:,} items>"


def picked(items: Sequence[Item], indices: Integers) -> Sequence[Item]:
    """A view of `items` at `indices`."""
    return Lazy(len(indices), lambda index: items[int(indices[index])])


def chained(parts: Sequence[Sequence[Item]]) -> Sequence[Item]:
    """A view of `parts` end to end."""
    firsts = list(accumulate(map(len, parts), initial=0))

    def item(index: int) -> Item:
        part = bisect_right(firsts, index) - 1
        return parts[part][index - firsts[part]]

    return Lazy(firsts[-1], item)


def running_totals(lengths: ArrayLike) -> NDArray[np.int64]:
    """The sum of the lengths before each, and last of all of them."""
    return np.append(0, np.cumsum(lengths, dtype=np.int64))


def ranges_of(lengths: ArrayLike) -> Ranges:
    """Ranges of these lengths, end to end from 0."""
    sizes = np.asarray(lengths, np.int64)
    ends = np.cumsum(sizes)
    return np.stack([ends - sizes, ends], axis=1)


def ranges_between(edges: Integers) -> Ranges:
    """The ranges that are not empty between these edges, which rise from 0."""
    ranges = ranges_of(np.diff(edges))
    return ranges[ranges[:, 0] < ranges[:, 1]]


def lengths_of(ranges: Integers) -> NDArray[np.int64]:
    """How many tokens each range has."""
    return (ranges[:, 1] - ranges[:, 0]).astype(np.int64, copy=False)


def tokens_in(ranges: Integers) -> NDArray[np.int64]:
    """Every index in each range, in order."""
    lengths = lengths_of(ranges)
    shifts = np.repeat(ranges[:, 1] - np.cumsum(lengths), lengths)
    return np.arange(len(shifts), dtype=np.int64) + shifts


def owners_of(ranges: Integers) -> NDArray[np.int64]:
    """For each index of `tokens_in(ranges)`, the number of its range."""
    return np.repeat(np.arange(len(ranges), dtype=np.int64), lengths_of(ranges))


def merge_neighbours(ranges: Ranges) -> Ranges:
    """`ranges`, with those that follow on directly made one."""
    edge = np.ones(len(ranges) + 1, bool)
    edge[1:-1] = ranges[1:, 0] != ranges[:-1, 1]
    return np.stack([ranges[edge[:-1], 0], ranges[edge[1:], 1]], axis=1)


def clip(ranges: Ranges, windows: Ranges) -> tuple[Ranges, NDArray[np.int64], NDArray[np.int64]]:
    """The pieces of ordered `ranges` inside each window, and each piece's range and window."""
    low = np.searchsorted(ranges[:, 1], windows[:, 0], side="right")
    high = np.maximum(low, np.searchsorted(ranges[:, 0], windows[:, 1]))
    met = np.stack([low, high], axis=1)
    origin, window = tokens_in(met), owners_of(met)
    pieces = np.clip(ranges[origin], windows[window, :1], windows[window, 1:])
    kept = lengths_of(pieces) > 0
    return pieces[kept], origin[kept], window[kept]
