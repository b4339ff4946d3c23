"""A CRF's weights as NumPy arrays, by feature and label."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from polycrf import _core
from polycrf.checks import unknown_label
from polycrf.crf.warm_start import carried_over
from polycrf.errors import InputError


@dataclass(eq=False, repr=False)
class Weights:
    """A copy of one CRF's weights, to read or change. An absent weight is 0.

    `weights[feature, label]` reads or sets one state weight by name.
    """

    vocabulary: _core.Vocabulary
    labels: tuple[str, ...]
    state: NDArray[np.float32]
    """`[feature, label]`."""
    transitions: NDArray[np.float32]
    """`[earlier label, later label]`."""
    edge_features: NDArray[np.uint32]
    """The features that have transition weights of their own, ascending."""
    edges: NDArray[np.float32]
    """`[edge feature, earlier label, later label]`."""

    @classmethod
    def of(cls, model: _core.Model, vocabulary: _core.Vocabulary, labels: tuple[str, ...]) -> Self:
        """The weights of `model`, with its edits made."""
        tables = model.state(), model.transitions(), model.edge_features(), model.edges()
        return cls(vocabulary, labels, *tables)

    def model(self) -> _core.Model:
        """A CRF with these weights, in which -inf stands for a knocked-out one."""
        state, transitions, edges = (
            np.where(np.isneginf(table), np.float32(_core.KNOCKED_OUT), table)
            for table in self.tables
        )
        return _core.Model(state, transitions, self.edge_features, edges)

    @property
    def tables(self) -> tuple[NDArray[np.float32], ...]:
        """`state`, `transitions` and `edges`."""
        return self.state, self.transitions, self.edges

    @property
    def features(self) -> list[str]:
        """The name of each row of `state`."""
        return self.vocabulary.names()

    def __repr__(self) -> str:
        return f"<Weights of {len(self.vocabulary):,} features and {len(self.labels)} labels>"

    def __getitem__(self, names: tuple[str, str]) -> float:
        return float(self.state[self._place(names)])

    def __setitem__(self, names: tuple[str, str], weight: float) -> None:
        self.state[self._place(names)] = weight

    def _place(self, names: tuple[str, str]) -> tuple[int, int]:
        if not (isinstance(names, tuple) and [isinstance(n, str) for n in names] == [True, True]):
            raise InputError(f"name a weight as weights[feature, label], not by {names!r}")
        feature, label = names
        row = self.vocabulary.find(feature)
        if row is None:
            raise InputError(f"the model has no feature {feature!r}")
        if label not in self.labels:
            raise unknown_label(label, self.labels)
        return row, self.labels.index(label)

    def aligned(self, vocabulary: _core.Vocabulary, labels: tuple[str, ...]) -> "Weights":
        """These weights in a vocabulary with all their features, and their labels in any order."""
        if sorted(labels) != sorted(self.labels):
            raise InputError(
                f"the labels differ: {', '.join(labels)} and {', '.join(self.labels)}."
                " The models need the same entity types, and the same scheme= in training"
            )
        if (vocabulary.find_all(self.vocabulary) < 0).any():
            raise InputError("the weights have features that the model lacks")
        moved = carried_over(self.model(), (self.vocabulary, self.labels), (vocabulary, labels))
        return Weights.of(moved, vocabulary, labels)
