"""`CRF`: the estimator for any sequence task, with the interface of sklearn-crfsuite."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import asdict, dataclass, fields
from itertools import chain, pairwise
from typing import Any, Self, TypeAlias

import numpy as np

from polycrf import _core
from polycrf.corpus import Column
from polycrf.crf.model_file import ModelFile
from polycrf.crf.prediction import Prediction, Predictor, Recipe, Request, grow
from polycrf.crf.settings import Settings
from polycrf.crf.training import Job, Targets, Task, derive_seed
from polycrf.errors import InputError
from polycrf.files import StrPath

Tokens: TypeAlias = Iterable[Any]
"""A sequence: for each token, a dict of features or a list of their names."""


@dataclass(eq=False)
class CRF:
    """A linear-chain CRF. Parameters are those of `Settings`, and None means the default.

    As in CRFsuite, only what was seen in training has a weight unless `all_possible_states` and
    `all_possible_transitions` say otherwise.
    """

    algorithm: str | None = None
    min_freq: float | None = None
    all_possible_states: bool | None = None
    all_possible_transitions: bool | None = None
    c1: float | None = None
    c2: float | None = None
    max_iterations: int | None = None
    num_memories: int | None = None
    epsilon: float | None = None
    period: int | None = None
    delta: float | None = None
    transition_classes: Collection[str] | None = None
    random_start: float | None = None
    learning_rate: float | None = None
    ensemble: Recipe | None = None
    seed: int = 0
    threads: int | None = None

    def _settings(self) -> Settings:
        given = {field.name: getattr(self, field.name) for field in fields(Settings)}
        defaults: dict[str, Any] = {"all_possible_states": False, "all_possible_transitions": False}
        return Settings(**defaults | {name: v for name, v in given.items() if v is not None})

    def fit(
        self,
        X: Iterable[Tokens],
        y: Iterable[Iterable[str]],
        *,
        sample_weight: Sequence[float] | None = None,
    ) -> Self:
        """Train on sequences of tokens' features `X` and their labels `y`."""
        settings = self._settings()
        store = _core.read_sequences(X)
        labels = _labels(y, store)
        job = Job(
            store,
            Targets(len(labels.values), labels.ids),
            settings,
            sequence_weights=sample_weight,
            seed=derive_seed(self.seed),
        )
        predictor = grow(Task(job, tuple(labels.values), threads=self.threads), self.ensemble)
        return self._adopt(labels.values, store.vocabulary, predictor)

    def _adopt(
        self, labels: Sequence[str], vocabulary: _core.Vocabulary, predictor: Predictor
    ) -> Self:
        facts = predictor.describe()
        self.classes_, self.vocabulary_, self.predictor_ = list(labels), vocabulary, predictor
        self.objective_: float | None = facts.get("objective")
        self.n_iter_: int | None = facts.get("iterations")
        return self

    def _predict(self, X: Iterable[Tokens]) -> tuple[Prediction, list[int]]:
        if not hasattr(self, "predictor_"):
            raise InputError("this CRF has not been fitted: call fit first")
        store = _core.read_sequences(X, self.vocabulary_)
        return self.predictor_.predict(Request(store, threads=self.threads)), store.offsets.tolist()

    def predict(self, X: Iterable[Tokens]) -> list[list[str]]:
        """The best labels of each sequence."""
        prediction, offsets = self._predict(X)
        labels = list(map(self.classes_.__getitem__, prediction.path.tolist()))
        return [labels[start:end] for start, end in pairwise(offsets)]

    def predict_single(self, xseq: Tokens) -> list[str]:
        """The best labels of one sequence."""
        return self.predict([xseq])[0]

    def predict_marginals(self, X: Iterable[Tokens]) -> list[list[dict[str, float]]]:
        """A `{label: probability}` for each token of each sequence."""
        prediction, offsets = self._predict(X)
        rows = [dict(zip(self.classes_, r, strict=True)) for r in prediction.marginals().tolist()]
        return [rows[start:end] for start, end in pairwise(offsets)]

    def predict_marginals_single(self, xseq: Tokens) -> list[dict[str, float]]:
        """A `{label: probability}` for each token of one sequence."""
        return self.predict_marginals([xseq])[0]

    def save(self, path: StrPath) -> None:
        """Write a model file that `polycrf.load_crf` opens."""
        user = {"kind": "estimator", "settings": asdict(self._settings()), "seed": self.seed}
        members, facts = self.predictor_.members, self.predictor_.describe()
        ModelFile(tuple(self.classes_), self.vocabulary_, members, facts, user).write(path)

    @classmethod
    def restore(cls, file: ModelFile, predictor: Predictor) -> Self:
        """The estimator that `save` wrote."""
        estimator = cls(**file.user["settings"], seed=file.user["seed"])
        return estimator._adopt(file.labels, file.vocabulary, predictor)


def _labels(y: Iterable[Iterable[str]], store: _core.Store) -> Column:
    """The labels of all tokens, numbered in order of first appearance."""
    listed = [list(labels) for labels in y]
    if len(listed) != store.sequences:
        raise InputError(f"X has {store.sequences} sequences and y has {len(listed)}")
    lengths = np.diff(store.offsets)
    for at in np.flatnonzero(lengths != np.fromiter(map(len, listed), np.int64, len(listed))):
        raise InputError(f"sequence {at} has {lengths[at]} tokens and {len(listed[at])} labels")
    labels = Column.of(chain.from_iterable(listed))
    for label in labels.values:
        if not isinstance(label, str):
            raise InputError(f"labels must be strings, not {label!r}")
    return labels
