"""A label for each token, where a label may be unknown or one of a set."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
from numpy.typing import NDArray

from polycrf.corpus.columns import Column, Integers
from polycrf.corpus.schemes import (
    OUTSIDE,
    Scheme,
    TokenSpans,
    detect_scheme,
    has_prefixes,
    label_order,
    labels_to_spans,
    scheme_labels,
    spans_to_labels,
    split_label,
)
from polycrf.errors import InputError

UNKNOWN = "?"
"""How a label that is not known is shown."""


@dataclass(frozen=True, eq=False)
class Labels:
    """Token i has the label `names[ids[i]]`, or one of `sets[ids[i] - len(names)]`.

    `sets` has a row for each set and a column for each label. Unknown is the all-true set. A set
    that holds O also holds any type that a join adds, since nobody has looked for that type.
    """

    names: tuple[str, ...]
    ids: NDArray[np.int32]
    scheme: Scheme
    sets: NDArray[np.bool_] = field(default_factory=lambda: np.zeros((0, 0), bool))

    def __post_init__(self) -> None:
        if not len(self.sets):
            object.__setattr__(self, "sets", np.zeros((0, len(self.names)), bool))

    @classmethod
    def of(cls, column: Column, sentences: Integers, unknown: str | None = None) -> "Labels":
        """The labels in `column` as they are spelled, but for the value `unknown`."""
        names = tuple(sorted(set(column.values) - {unknown}, key=label_order))
        number = {name: index for index, name in enumerate(names)}
        ids = np.array([number.get(v, len(names)) for v in column.values], np.int32)[column.ids]
        sets = np.ones((len(column.values) - len(names), len(names)), bool)
        return cls(names, ids, detect_scheme(names, ids, sentences), sets)

    def __len__(self) -> int:
        return len(self.ids)

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Labels) or self.scheme != other.scheme:
            return False
        return self._choices() == other._choices()

    def _choices(self) -> Column:
        sets = [repr(sorted(np.array(self.names)[row].tolist())) for row in self.sets]
        return Column([*self.names, *sets], self.ids.astype(np.uint32))

    @property
    def known(self) -> NDArray[np.bool_]:
        """For each token, whether it has one definite label."""
        return self.ids < len(self.names)

    def strings(self, start: int = 0, end: int | None = None) -> list[str]:
        """The labels of the tokens from `start` to `end`, with "?" for a set."""
        names = self.names + (UNKNOWN,) * len(self.sets)
        return list(map(names.__getitem__, self.ids[start:end].tolist()))

    def spans(self, ranges: Integers) -> TokenSpans:
        """The entities, none of which crosses the edge of one of `ranges`."""
        return labels_to_spans(self.ids, self.names, ranges, self.scheme)

    def take(self, tokens: Integers) -> "Labels":
        """The labels of these tokens. The dictionary stays, so that ids keep their meaning."""
        return replace(self, ids=self.ids[tokens])

    def resolved(self) -> "Labels":
        """These labels with each set of one turned into its label, and unused sets dropped."""
        count = len(self.names)
        if not len(self.sets) or not count:
            return self
        single = self.sets.sum(axis=1) == 1
        kept = ~single & (np.bincount(self.ids, minlength=count + len(self.sets))[count:] > 0)
        moved = np.where(single, self.sets.argmax(axis=1), count + np.cumsum(kept) - 1)
        table = np.concatenate([np.arange(count), moved]).astype(np.int32)
        return replace(self, ids=table[self.ids], sets=self.sets[kept])

    def compact(self) -> "Labels":
        """These labels without the names that no token has or may have."""
        count = len(self.names)
        used = np.bincount(self.ids, minlength=count)[:count].astype(bool) | self.sets.any(axis=0)
        table = np.cumsum(np.append(used, np.ones(len(self.sets), bool)), dtype=np.int32) - 1
        names = tuple(name for name, kept in zip(self.names, used, strict=True) if kept)
        return Labels(names, table[self.ids], self.scheme, self.sets[:, used])

    def to_scheme(self, scheme: Scheme, ranges: Integers) -> "Labels":
        """The same entities in `scheme`, with every label that it has for their types.

        Impossible transitions are repaired on the way, as `labels_to_spans` reads them.
        """
        if scheme is Scheme.PLAIN and self.scheme is Scheme.PLAIN:
            return self
        ids, names = spans_to_labels(self.spans(ranges), len(self), scheme, ranges)
        ids = np.where(self.known, ids, self.ids + (len(names) - len(self.names)))
        return Labels(names, ids, scheme, self._sets_over(names))

    def spelled_like(self, names: Iterable[str]) -> "Labels":
        """These labels, with each type that `names` has only in another letter case spelled so."""
        given = {split_label(name)[1] for name in names}
        own = {split_label(name)[1] for name in self.names}
        spelling = {name.lower(): name for name in sorted(given - own)}

        def respelled(name: str) -> str:
            type_name = split_label(name)[1]
            if type_name in given:
                return name
            return name.removesuffix(type_name) + spelling.get(type_name.lower(), type_name)

        new = tuple(map(respelled, self.names))
        changed = new != self.names and len(set(new)) == len(new)
        return replace(self, names=new) if changed and self.scheme is not Scheme.PLAIN else self

    def with_names(self, names: Sequence[str]) -> "Labels":
        """The same labels numbered by `names`, which must hold all of this dictionary."""
        number = {name: index for index, name in enumerate(names)}
        table = [number[name] for name in self.names]
        sets = self._sets_over(names)
        sets[:, table] = self.sets
        table += range(len(names), len(names) + len(sets))
        return Labels(tuple(names), np.array(table, np.int32)[self.ids], self.scheme, sets)

    def _sets_over(self, names: Sequence[str]) -> NDArray[np.bool_]:
        """The sets in another dictionary, where each allows the types that it allows here."""

        def type_of(name: str) -> str | None:
            prefix, type_name = split_label(name)
            return None if prefix == OUTSIDE else type_name

        here, there = list(map(type_of, self.names)), list(map(type_of, names))
        sets = np.zeros((len(self.sets), len(names)), bool)
        for row, old in zip(sets, self.sets, strict=True):
            barred = set(here) - {here[index] for index in np.flatnonzero(old)}
            row[:] = [t not in barred and (t in here or None not in barred) for t in there]
        return sets


def join_labels(parts: Sequence[tuple[Labels | None, Integers, int]]) -> Labels | None:
    """Labels end to end, from each part's labels, sentences and number of tokens.

    Parts in different schemes all become IOB2, and a type keeps the letter case that it has first.
    The tokens of an unlabelled part are unknown.
    """
    seen: set[str] = set()
    parts = list(parts)
    for index, (labels, sentences, count) in enumerate(parts):
        if labels is not None:
            labels = labels.spelled_like(seen)
            parts[index] = labels, sentences, count
            seen.update(labels.names)
    given = [labels for labels, _, _ in parts if labels is not None]
    if not given:
        return None
    telling = [part for part in given if set(part.names) - {OUTSIDE}] or given[:1]
    schemes = {part.scheme for part in telling}
    names = {name for part in given for name in part.names}
    prefixed = {has_prefixes(part.names) for part in telling}
    scheme, convert = telling[0].scheme, False
    if Scheme.PLAIN in schemes:
        if any(part.scheme is not Scheme.PLAIN and has_prefixes(part.names) for part in telling):
            raise InputError(
                "some of the data has entity labels and some has plain tags, such as parts of"
                " speech: choose the same label column in each"
            )
        scheme = Scheme.PLAIN
    elif len(schemes) > 1 or prefixed != {False}:
        usual = scheme_labels({split_label(name)[1] for name in names}, scheme)
        alike = all(part.names == given[0].names for part in given)
        if len(schemes) > 1 or len(prefixed) > 1 or not (alike or names <= set(usual)):
            scheme, convert = Scheme.IOB2, True
    pieces = []
    for labels, sentences, count in parts:
        if labels is None:
            labels = Labels(
                (), np.zeros(count, np.int32), scheme, np.ones((1 if count else 0, 0), bool)
            )
        pieces.append(labels.to_scheme(scheme, sentences) if convert else labels)
    ordered = tuple(sorted({name for piece in pieces for name in piece.names}, key=label_order))
    sets: dict[tuple[bool, ...], int] = {}
    ids = []
    for piece in (piece.with_names(ordered) for piece in pieces):
        moved = [len(ordered) + sets.setdefault(tuple(row), len(sets)) for row in piece.sets]
        ids.append(np.array([*range(len(ordered)), *moved], np.int32)[piece.ids])
    return Labels(ordered, np.concatenate(ids), scheme, np.array(list(sets), bool))
