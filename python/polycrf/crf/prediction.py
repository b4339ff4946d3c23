"""What anything trained offers, be it one CRF or an ensemble, and the case of one CRF."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Protocol, runtime_checkable

import numpy as np
from numpy.typing import NDArray

from polycrf import _core
from polycrf.corpus import Corpus
from polycrf.corpus.columns import Integers
from polycrf.crf.training import Constraints, Fit, Mask, Task


@dataclass(frozen=True, eq=False)
class Request:
    """Tokens to label, numbered by the model's vocabulary."""

    store: _core.Store
    constraints: Constraints | None = None
    corpus: Corpus | None = None
    """Where the features came from, if they came from text."""
    threads: int | None = None


@dataclass(frozen=True, eq=False)
class SpanQuery:
    """Asks whether the tokens `starts[i]:ends[i]` have the labels that `path` gives them.

    A pair `[earlier, later]` in `joins` would tie a span to the token beside it, and so must not
    occur at its edges.
    """

    path: Integers
    starts: Integers
    ends: Integers
    joins: Mask | None = None


class Prediction(Protocol):
    """An answer to a request. Each part is worked out when it is asked for."""

    @property
    def path(self) -> NDArray[np.uint16]:
        """Each token's label."""

    def marginals(self) -> NDArray[np.float32]:
        """`[token, label]` probabilities, or shares of the vote."""

    def confidences(self, query: SpanQuery) -> NDArray[np.float32]:
        """Each span's probability, or its share of the vote."""


class Predictor(Protocol):
    """One CRF, or several and a way to combine them. It is immutable."""

    @property
    def members(self) -> Sequence[_core.Model]:
        """The CRFs, which share one vocabulary."""

    def describe(self) -> dict[str, Any]:
        """Everything but the members as JSON, with a "kind" that `polycrf.load` knows."""

    def predict(self, request: Request) -> Prediction: ...


@runtime_checkable
class Recipe(Protocol):
    """A way to make a predictor, such as `Bagging(50)`."""

    def grow(self, task: Task) -> Predictor: ...


@dataclass(frozen=True, eq=False)
class Single:
    """One CRF. `facts` are JSON values on how it came about."""

    model: _core.Model
    facts: dict[str, Any] = field(default_factory=dict)

    @classmethod
    def of(cls, fit: Fit) -> "Single":
        """The predictor of a fit."""
        facts = {"objective": fit.objective, "iterations": fit.iterations, "stop": fit.stop}
        return cls(fit.model, facts)

    @property
    def members(self) -> Sequence[_core.Model]:
        return (self.model,)

    def describe(self) -> dict[str, Any]:
        return {"kind": "single", **self.facts}

    def predict(self, request: Request) -> "SinglePrediction":
        return SinglePrediction(self.model, request)


@dataclass(eq=False)
class SinglePrediction:
    """One CRF's answer."""

    model: _core.Model
    request: Request

    @cached_property
    def path(self) -> NDArray[np.uint16]:
        asked = self.request
        return _core.best_paths([self.model], asked.store, asked.constraints, asked.threads).ravel()

    def marginals(self) -> NDArray[np.float32]:
        asked = self.request
        return _core.marginals(self.model, asked.store, asked.constraints, asked.threads)[0]

    def confidences(self, query: SpanQuery) -> NDArray[np.float32]:
        asked = self.request
        return _core.span_probabilities(
            self.model, asked.store, query, asked.constraints, asked.threads
        )


def grow(task: Task, recipe: Recipe | None) -> Predictor:
    """What `recipe` makes of the task, or one CRF."""
    return Single.of(task.fit()) if recipe is None else recipe.grow(task)
