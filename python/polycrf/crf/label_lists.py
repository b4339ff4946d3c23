"""Labels as users of `CRF` give them: a list for each sequence."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from polycrf.checks import unknown_label
from polycrf.corpus import Column
from polycrf.corpus.columns import Integers
from polycrf.crf.training import Mask, Targets
from polycrf.errors import InputError

Label: TypeAlias = str | Collection[str] | None
"""A token's label, a set of the labels that it may have, or None for any."""


@dataclass(frozen=True, eq=False)
class LabelLists:
    """Token i has `values[ids[i]]`, which is a label, a frozen set of labels, or None."""

    values: Sequence[Any]
    ids: Integers
    lengths: NDArray[np.int64]
    name: str
    """What messages call them."""

    @classmethod
    def of(cls, lists: Iterable[Iterable[Any]], name: str = "y") -> "LabelLists":
        """Intern `lists`, in order of first appearance."""
        try:
            listed = list(map(list, lists))  # A generator may fill one list again and again.
            try:
                column = Column.of(chain.from_iterable(listed))
            except TypeError:
                column = Column.of(map(_frozen, chain.from_iterable(listed)))
        except TypeError as error:
            raise InputError(f"{name} must hold a list of labels for each sequence") from error
        lengths = np.fromiter(map(len, listed), np.int64, len(listed))
        return cls(list(map(_frozen, column.values)), column.ids, lengths, name)

    def check_lengths(self, lengths: Integers, other: str = "X") -> None:
        """Fail unless there is a label for each token of sequences with these `lengths`."""
        own = self.lengths
        if len(own) != len(lengths):
            raise InputError(f"{other} has {len(lengths)} sequences and {self.name} has {len(own)}")
        for at in np.flatnonzero(own != lengths):
            raise InputError(
                f"sequence {at} has {lengths[at]} tokens in {other} and {own[at]} in {self.name}"
            )

    @property
    def definite(self) -> Mask:
        """Which of `values` are one label."""
        return np.array([not isinstance(v, frozenset | None) for v in self.values], bool)

    def labels(self) -> list[str]:
        """Every label that is named, in order of first appearance."""
        found: dict[str, None] = {}
        for number, value in enumerate(self.values):
            members = _members(value)
            if value == frozenset() or not all(isinstance(one, str) for one in members):
                raise InputError(
                    f"{self._place(number)}: a label must be a string, a set of strings that is not"
                    f" empty, or None if it is unknown, not {value!r}"
                )
            found |= dict.fromkeys(sorted(map(str.__str__, members)))
        return list(found)

    def targets(self, labels: Sequence[str], strict: bool = True) -> Targets:
        """The labels by their place in `labels`. Unless `strict`, others count as unknown."""
        named, numbers = self.labels(), {name: at for at, name in enumerate(labels)}
        if strict and (absent := [name for name in named if name not in numbers]):
            raise unknown_label(absent[0], labels)
        table, sets = [], list[Mask]()
        for value in self.values:
            allowed = [numbers[name] for name in _members(value) if name in numbers]
            table.append(allowed[0] if len(allowed) == 1 else len(labels) + len(sets))
            if len(allowed) != 1:
                sets.append(np.isin(np.arange(len(labels)), allowed) | (not allowed))
        ids = np.array(table, np.uint32)[self.ids]
        return Targets(len(labels), ids, np.array(sets) if sets else None)

    def _place(self, number: int) -> str:
        token, ends = int(np.argmax(self.ids == number)), np.cumsum(self.lengths)
        at = int(np.searchsorted(ends, token, side="right"))
        return f"{self.name}, sequence {at}, token {token - ends[at] + self.lengths[at]}"


def _frozen(value: Any) -> Any:
    if isinstance(value, bytes):
        return value.decode(errors="backslashreplace")
    return frozenset(value) if isinstance(value, set | list | tuple) else value


def _members(value: Any) -> Collection[Any]:
    return () if value is None else value if isinstance(value, frozenset) else (value,)
