"""Matching entities, exactly and by overlap, whether they are counted in tokens or characters."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from polycrf.corpus.columns import Integers
from polycrf.evaluation.counts import Counts, table


class Entities(NamedTuple):
    """Half-open, non-empty ranges and their types. They may nest, but none is there twice."""

    starts: Integers
    ends: Integers
    types: Integers

    def take(self, chosen: NDArray[Any]) -> "Entities":
        return Entities(self.starts[chosen], self.ends[chosen], self.types[chosen])


def exact_matches(these: Entities, those: Entities) -> NDArray[np.bool_]:
    """For each of `these`, whether one of `those` has the same start, end and type."""
    keys = np.concatenate([np.stack(these), np.stack(those)], axis=1)
    order = np.lexsort(keys)  # stable, so of two equal entities the one of `these` comes first
    ordered = keys[:, order]
    matched = np.zeros(len(these.starts), bool)
    matched[order[:-1][(ordered[:, 1:] == ordered[:, :-1]).all(axis=0)]] = True
    return matched


def overlap_matches(these: Entities, those: Entities) -> NDArray[np.bool_]:
    """For each of `these`, whether one of `those` with the same type shares a position with it."""
    # Each type gets a stretch of the number line to itself.
    stretch = max(these.ends.max(initial=0), those.ends.max(initial=0))
    here, there = (side.types.astype(np.int64) * stretch for side in (these, those))
    begun = np.searchsorted(np.sort(those.starts + there), these.ends + here, side="left")
    ended = np.searchsorted(np.sort(those.ends + there), these.starts + here, side="right")
    return np.asarray(begun > ended)


@dataclass(frozen=True)
class EntityScores:
    """Counts for each entity type that occurs on either side, and their sums."""

    exact_by_type: dict[str, Counts]
    overlap_by_type: dict[str, Counts]

    @classmethod
    def match(cls, gold: Entities, predicted: Entities, type_names: Sequence[str]) -> Self:
        """Score `predicted`. The types of both sides are indices into `type_names`."""

        def by_type(found: Integers, correct: Integers) -> dict[str, Counts]:
            columns = (gold.types, predicted.types, found, correct)
            table = np.stack([np.bincount(c, minlength=len(type_names)) for c in columns], axis=1)
            rows = sorted(zip(type_names, table.tolist(), strict=True))
            return {name: Counts(*row) for name, row in rows if any(row)}

        exact = gold.types[exact_matches(gold, predicted)]
        found = gold.types[overlap_matches(gold, predicted)]
        correct = predicted.types[overlap_matches(predicted, gold)]
        return cls(by_type(exact, exact), by_type(found, correct))

    @property
    def exact(self) -> Counts:
        return sum(self.exact_by_type.values(), Counts())

    @property
    def overlap(self) -> Counts:
        return sum(self.overlap_by_type.values(), Counts())

    def to_dict(self) -> dict[str, Any]:
        def section(total: Counts, by_type: dict[str, Counts]) -> dict[str, Any]:
            types = {name: counts.to_dict() for name, counts in by_type.items()}
            return total.to_dict() | {"types": types}

        return {
            "entity": section(self.exact, self.exact_by_type),
            "overlap": section(self.overlap, self.overlap_by_type),
        }

    def rows(self) -> list[tuple[str, Counts]]:
        """The lines of a table of these scores."""
        types = [(f"  {name}", counts) for name, counts in self.exact_by_type.items()]
        return [("Entities", self.exact), *types, ("Entities, by overlap", self.overlap)]

    def __str__(self) -> str:
        return table(self.rows())
