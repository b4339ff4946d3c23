"""What a fit leaves behind. It never changes, so threads may share it."""

import tempfile
import threading
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from polycrf import _core
from polycrf.crf import ModelFile, Predictor, Request
from polycrf.crf.model_file import checking, weighted_features
from polycrf.ensemble import restore_predictor
from polycrf.errors import InputError
from polycrf.estimator.crfsuite_file import is_crfsuite, read_crfsuite
from polycrf.estimator.inputs import (
    Forbidden,
    Labellings,
    Sequences,
    Tokens,
    constraints_of,
    number_of,
    read_features,
)
from polycrf.estimator.monitor import TrainingLog, log_probabilities
from polycrf.files import StrPath


class NotFittedError(InputError, AttributeError):
    """There is no model, or none of the kind that is needed."""


@dataclass(frozen=True, eq=False)
class Fitted:
    """A predictor, with the names of its labels and features."""

    labels: tuple[str, ...]
    vocabulary: _core.Vocabulary
    predictor: Predictor
    widths: Mapping[str, int]
    """The length of each vector, by name."""
    training: dict[str, Any]
    """JSON values on how it was trained."""
    log: TrainingLog | None = None

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), tuple(getattr(self, own.name) for own in fields(self))

    @classmethod
    def read(cls, path: StrPath) -> "Fitted":
        """The model in one of our files, or in one of CRFsuite's."""
        file = read_crfsuite(path) if is_crfsuite(path) else ModelFile.read(path)
        with checking(path):
            training = dict(file.user)
            if training.pop("kind") != "estimator":
                raise InputError("this model takes text, not features: open it with polycrf.load")
            widths = dict(training.pop("widths", {}))
            return cls(file.labels, file.vocabulary, restore_predictor(file), widths, training)

    def write(self, path: StrPath) -> None:
        """Write our model file."""
        user = {"kind": "estimator", "widths": self.widths, **self.training}
        members, facts = self.predictor.members, self.predictor.describe()
        ModelFile(self.labels, self.vocabulary, members, facts, user).write(path)

    def request(
        self,
        X: Sequences,
        allowed: Labellings | None = None,
        forbidden: Forbidden | None = None,
        threads: int | None = None,
    ) -> Request:
        """`X`, ready for the predictor."""
        store = read_features(X, dict(self.widths), self.vocabulary, threads=threads)
        return Request(store, constraints_of(self.labels, store, allowed, forbidden), None, threads)

    @property
    def model(self) -> _core.Model:
        """The one CRF that predicts, as alone or in a pool."""
        model: _core.Model | None = getattr(self.predictor, "model", None)
        if model is None:
            raise NotFittedError(
                "an ensemble that votes has no weights or path probabilities of its own; its CRFs"
                " are in predictor_.members"
            )
        return model

    @cached_property
    def size(self) -> int:
        """The bytes in its file."""
        with tempfile.TemporaryDirectory() as folder:
            self.write(path := Path(folder, "model"))
            return path.stat().st_size

    @cached_property
    def attributes(self) -> list[str]:
        """The features that have a weight."""
        weighted = np.logical_or.reduce(list(map(weighted_features, self.predictor.members)))
        return self.vocabulary.names(np.flatnonzero(weighted))

    @cached_property
    def state_features(self) -> dict[tuple[str, str], float]:
        return self._named(self.model.state(), self.vocabulary.names())

    @cached_property
    def transitions(self) -> dict[tuple[str, str], float]:
        return self._named(self.model.transitions(), self.labels)

    def _named(
        self, weights: NDArray[np.float32], names: Sequence[str]
    ) -> dict[tuple[str, str], float]:
        rows, columns = np.nonzero(weights)
        first = map(names.__getitem__, rows.tolist())
        keys = zip(first, map(self.labels.__getitem__, columns.tolist()), strict=True)
        return dict(zip(keys, weights[rows, columns].tolist(), strict=True))

    @cached_property
    def tagger(self) -> "CrfsuiteTagger":
        return CrfsuiteTagger(self)


@dataclass(eq=False)
class _Current(threading.local):
    """One thread's sequence, and its marginals once they are asked for."""

    request: Request | None = None
    marginals: NDArray[np.float32] | None = None


@dataclass(frozen=True, eq=False)
class CrfsuiteTagger:
    """The methods of python-crfsuite's tagger. Each thread has its own current sequence."""

    _fitted: Fitted
    _current: _Current = field(default_factory=_Current)

    def labels(self) -> list[str]:
        return list(self._fitted.labels)

    def info(self) -> Fitted:
        """An object with `state_features` and `transitions`."""
        return self._fitted

    def set(self, xseq: Tokens) -> None:
        """Make `xseq` the current sequence."""
        self._current.request, self._current.marginals = self._fitted.request([xseq]), None

    def tag(self, xseq: Tokens = None) -> list[str]:
        """The best labels of `xseq`, which becomes the current sequence, or of that."""
        if xseq is not None:
            self.set(xseq)
        path = self._fitted.predictor.predict(self._request).path
        return _core.label_lists(self._fitted.labels, path, self._request.store)[0]

    def marginal(self, y: str, pos: int) -> float:
        """The probability of the label `y` at a position of the current sequence."""
        if self._current.marginals is None:
            self._current.marginals = self._fitted.predictor.predict(self._request).marginals()
        return float(self._current.marginals[pos, number_of(y, self._fitted.labels)])

    def probability(self, yseq: Sequence[str]) -> float:
        """The probability of these labels for the current sequence."""
        store = self._request.store
        allowed = constraints_of(self._fitted.labels, store, [yseq], None)
        return float(np.exp(log_probabilities(self._fitted.model, store, allowed, None)[0]))

    @property
    def _request(self) -> Request:
        if self._current.request is None:
            raise InputError("there is no current sequence: call set or tag first")
        return self._current.request
