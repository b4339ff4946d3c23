"""On which tokens each feature class occurs (report 6.2.6 and 6.3.1)."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from polycrf import _core
from polycrf.corpus import Corpus
from polycrf.corpus.columns import Integers
from polycrf.errors import InputError
from polycrf.features import DEFAULT_FEATURES, Features, extract, get_features
from polycrf.text.printing import aligned

WEIGHTS = ("light", "middle", "heavy")
MAX_CLASSES = 1000
_LIGHT_BELOW, _HEAVY_ABOVE = 0.05, 0.5


@dataclass(frozen=True, eq=False)
class Usage:
    """`together[i, j]` of the `tokens` have a feature of both `classes[i]` and `classes[j]`."""

    classes: tuple[str, ...]
    instances: Integers
    """How many distinct features each class has."""
    together: NDArray[np.float64]
    tokens: int

    @classmethod
    def of(cls, store: _core.Store) -> Self:
        """The use of the classes in extracted features."""
        classes, class_of = classes_of(store.vocabulary)
        present = (_core.tokens_with(store, class_of == number) for number in range(len(classes)))
        bits = np.array([np.packbits(tokens) for tokens in present])
        together = np.array([np.bitwise_count(bits & own).sum(axis=1) for own in bits], np.float64)
        return cls(classes, np.bincount(class_of), together, store.tokens)

    @property
    def shares(self) -> NDArray[np.float64]:
        """The share of the tokens that have each class."""
        return self.together.diagonal() / self.tokens

    @property
    def weights(self) -> list[str]:
        """Light on under 5% of the tokens; heavy on over half, with several instances."""
        heavy = (self.shares > _HEAVY_ABOVE) & (self.instances > 1)
        return [WEIGHTS[rank] for rank in (self.shares >= _LIGHT_BELOW).astype(int) + heavy]

    def to_dict(self) -> dict[str, Any]:
        rows = zip(self.instances.tolist(), self.shares.tolist(), self.weights, strict=True)
        return {
            name: dict(zip(("instances", "share", "weight"), row, strict=True))
            for name, row in zip(self.classes, rows, strict=True)
        }

    def cells(self) -> dict[str, tuple[str, str, str]]:
        """Each class's part of a table's row."""
        return {
            name: (f"{facts['instances']:,}", f"{facts['share']:.1%}", facts["weight"])
            for name, facts in self.to_dict().items()
        }

    def __str__(self) -> str:
        rows = [(name, *cells) for name, cells in self.cells().items()]
        return aligned([("class", "instances", "tokens", "weight"), *rows], "<>><")


def class_usage(corpus: Corpus, features: Features = DEFAULT_FEATURES) -> Usage:
    """How the classes of a feature set are used in a corpus, which needs no labels."""
    return Usage.of(extract(corpus, get_features(features)))


def classes_of(vocabulary: _core.Vocabulary) -> tuple[tuple[str, ...], NDArray[np.uint32]]:
    """The classes and each feature's place among them, unless there are none or too many."""
    classes, class_of = vocabulary.classes()
    if not classes:
        raise InputError("there is no feature class: no token has a feature")
    if len(classes) > MAX_CLASSES:
        raise InputError(
            f"{len(classes):,} feature classes are more than the limit of {MAX_CLASSES:,}:"
            " name features as CLASS(value), so that they share classes"
        )
    return tuple(classes), class_of
