"""Features whose values come from a short list, worked out for all tokens at once."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import repeat

import numpy as np
from numpy.typing import NDArray

from polycrf.corpus.columns import Integers
from polycrf.features.extraction import Extraction

TELLING = 4.0
"""The value of a feature that must be heard alone among a token's hundreds. The larger a value, the
smaller the weight that it needs, and so the less the penalty holds it back."""


@dataclass(frozen=True, eq=False)
class Category:
    """Item i, which is a token or a distinct word, has the value `names[ids[i]]`."""

    names: Sequence[str]
    ids: Integers | NDArray[np.bool_]

    @classmethod
    def binned(cls, numbers: NDArray[np.number], least: int, most: int) -> "Category":
        """The numbers rounded, and clipped to a range."""
        ids = np.clip(np.rint(numbers), least, most).astype(np.int32) - least
        return cls(list(map(str, range(least, most + 1))), ids)

    @classmethod
    def flag(cls, truths: NDArray[np.bool_]) -> "Category":
        """The values "no" and "yes"."""
        return cls(("no", "yes"), truths)

    def __getitem__(self, items: Integers) -> "Category":
        return Category(self.names, self.ids[items])

    def at(self, extraction: Extraction, offset: int) -> "Category":
        """The value of each token's neighbour, which is "none" beyond the sentence."""
        ids = extraction.neighbours(self.ids.astype(np.int32, copy=False), offset, len(self.names))
        return Category([*self.names, "none"], ids)


def add_categories(
    extraction: Extraction,
    classes: Mapping[str, Sequence[Category]],
    where: NDArray[np.bool_] | None = None,
    items: Integers | None = None,
    value: float = 1.0,
) -> None:
    """Give each item a feature of each class, as NAME(value,value), in one layer.

    Only items that are true in `where` get them. `items` has each token's item, or -1, unless the
    items are the tokens. The work grows with the product of the categories' sizes.
    """
    parts = list(dict.fromkeys(part for own in classes.values() for part in own))
    sizes = [len(part.names) for part in parts]
    codes = np.zeros(len(parts[0].ids), np.int64)
    for part, size in zip(parts, sizes, strict=True):
        codes *= size
        codes += part.ids
    if where is not None:
        codes[~where] = -1
    used = np.bincount(codes + 1)[1:].nonzero()[0]
    if not len(used):
        return
    places = np.full(used[-1] + 2, -1, np.int32)
    places[used] = np.arange(len(used))
    values = {
        part: list(map(part.names.__getitem__, ids.tolist()))
        for part, ids in zip(parts, np.unravel_index(used, sizes), strict=True)
    }

    def names(name: str, own: Sequence[Category]) -> Iterable[str]:
        return map(
            f"{name}({{}})".format, map(",".join, zip(*map(values.__getitem__, own), strict=True))
        )

    rows = zip(*(names(name, own) for name, own in classes.items()), strict=True)
    choices = places[codes]
    extraction.add_table(
        map(dict.fromkeys, rows, repeat(value)),
        choices if items is None else through(choices, items),
    )


def through(choices: Integers, items: Integers) -> Integers:
    """The choice of each of these items, and -1 for the item -1."""
    return np.concatenate([choices, [-1]])[items]
