"""The estimator's methods and fitted attributes."""

from collections.abc import Sequence
from copy import copy
from dataclasses import asdict, replace
from functools import partial
from itertools import pairwise
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from polycrf import _core
from polycrf.checks import check_count, checked_seed
from polycrf.corpus import Scheme, Span
from polycrf.corpus.columns import ranges_between
from polycrf.corpus.schemes import joining_pairs, labels_to_spans
from polycrf.crf import Job, Predictor, Request, Single, SpanQuery, Task, derive_seed, warm_started
from polycrf.crf.model_file import checking
from polycrf.crf.training import check_threads
from polycrf.ensemble.nbest import MAX_PATHS
from polycrf.errors import InputError
from polycrf.estimator.fitted import CrfsuiteTagger, Fitted, NotFittedError
from polycrf.estimator.inputs import (
    Forbidden,
    Labellings,
    Sequences,
    Tokens,
    constraints_of,
    cost_matrix,
    number_of,
    read_labelled,
    sequence_weights,
)
from polycrf.estimator.monitor import Callback, Dev, Monitor, TrainingLog, log_probabilities
from polycrf.estimator.parameters import Parameters
from polycrf.files import StrPath, check_writable
from polycrf.metrics import flat_accuracy_score


class _Ragged(list[list[str]]):
    """Lists of unequal lengths that NumPy takes all the same, as `cross_val_predict` needs."""

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        return np.array(list(self), object if dtype is None else dtype)


class CRF(Parameters):
    """A linear-chain CRF for any sequences of features, with sklearn-crfsuite's interface.

    Its parameters are those of `polycrf.crf.Settings`, where None means CRFsuite's default: only
    what was seen in training has a weight, unless `all_possible_states` and
    `all_possible_transitions` say otherwise.

    The methods that predict take `allowed`, which has a label, a set of labels or None for each
    token, and `forbidden`, which lists transitions `(earlier, later)` or names a scheme such as
    "IOB2". Probabilities are then shares of the labellings that remain.
    """

    _fitted: Fitted | None = None

    def fit(
        self,
        X: Sequences,
        y: Labellings,
        X_dev: Sequences | None = None,
        y_dev: Labellings | None = None,
        *,
        sample_weight: ArrayLike | None = None,
        callback: Callback | None = None,
    ) -> Self:
        """Train on sequences of tokens' features `X`. A label may be a set, or None if unknown.

        The dev data is scored after each iteration. `callback` gets each entry of
        `training_log_.iterations`, on another thread, and ends training by giving true.
        """
        earlier = self._current() if self.warm_start else None
        return self._train((X, y), (X_dev, y_dev), sample_weight, callback, earlier, False)

    def partial_fit(
        self,
        X: Sequences,
        y: Labellings,
        X_dev: Sequences | None = None,
        y_dev: Labellings | None = None,
        *,
        sample_weight: ArrayLike | None = None,
        callback: Callback | None = None,
    ) -> Self:
        """Like `fit`, on more data, which may bring new features and labels.

        The penalties pull towards the present weights, so what the data does not touch is kept.
        """
        return self._train((X, y), (X_dev, y_dev), sample_weight, callback, self._current(), True)

    def _train(
        self,
        data: tuple[Sequences, Labellings],
        dev: tuple[Any, Any],
        sample_weight: ArrayLike | None,
        callback: Callback | None,
        earlier: Fitted | None,
        keeps_earlier: bool,
    ) -> Self:
        settings, seed, has_dev = self._settings(), checked_seed(self.seed), dev[0] is not None
        if has_dev != (dev[1] is not None):
            raise InputError("pass both X_dev and y_dev, or neither")
        if self.early_stopping and not has_dev:
            raise InputError("early_stopping needs dev data: call fit(X, y, X_dev, y_dev)")
        if self.ensemble is not None and (has_dev or callback):
            raise InputError(
                "dev data and callbacks follow one CRF: leave them or the ensemble out"
            )
        if self.model_filename is not None:
            check_writable(self.model_filename)

        kept = earlier if keeps_earlier else None
        widths = dict(kept.widths if kept else {})
        check_threads(self.threads)
        read = partial(read_labelled, threads=self.threads)
        store, lists = read(*data, widths, kept.vocabulary if kept else None, grow=True)
        labels = tuple(dict.fromkeys([*(kept.labels if kept else ()), *lists.labels()]))
        job = Job(
            store,
            lists.targets(labels),
            settings,
            None if sample_weight is None else sequence_weights(sample_weight),
            costs=None if self.label_costs is None else cost_matrix(self.label_costs, labels),
            seed=derive_seed(seed),
        )
        task = Task(job, labels, threads=self.threads)
        if earlier:
            old = earlier.model, earlier.vocabulary, earlier.labels
            task = warm_started(task, *old, anchored=keeps_earlier)

        if self.ensemble is None:
            held_out, stopping = None, self.early_stopping
            if has_dev:
                own = read(*dev, dict(widths), store.vocabulary, suffix="_dev")
                held_out = Dev(*own, labels, stopping if callable(stopping) else None)
            patience = self.n_iter_no_change if stopping else None
            monitor = Monitor(held_out, patience, callback, self.verbose)
            predictor: Predictor = Single.of(monitor.fit(task))
        else:
            monitor, predictor = None, self.ensemble.grow(task)
        training = {"settings": asdict(settings), "seed": seed}
        log = monitor.log if monitor else None
        self._fitted = Fitted(labels, store.vocabulary, predictor, widths, training, log)
        if self.model_filename is not None:
            self.save(self.model_filename)
        return self

    def predict(
        self, X: Sequences, *, allowed: Labellings | None = None, forbidden: Forbidden | None = None
    ) -> list[list[str]]:
        """The best labels of each sequence."""
        fitted, request = self._ask(X, allowed, forbidden)
        path = fitted.predictor.predict(request).path
        found = _core.label_lists(fitted.labels, path, request.store)
        return _Ragged(found) if len(set(map(len, found))) > 1 else found

    def predict_single(
        self, xseq: Tokens, *, allowed: Any = None, forbidden: Forbidden | None = None
    ) -> list[str]:
        """The best labels of one sequence."""
        fitted = self._required()
        if allowed is None and forbidden is None and isinstance(single := fitted.predictor, Single):
            # On a few tokens, a request and its arrays would take most of the time.
            widths = dict(fitted.widths)
            return _core.label_sequence(
                single.model, fitted.vocabulary, fitted.labels, widths, xseq
            )
        return self.predict([xseq], allowed=_alone(allowed), forbidden=forbidden)[0]

    def predict_marginals(
        self, X: Sequences, *, allowed: Labellings | None = None, forbidden: Forbidden | None = None
    ) -> list[list[dict[str, float]]]:
        """A `{label: probability}` for each token of each sequence."""
        fitted, request = self._ask(X, allowed, forbidden)
        marginals = fitted.predictor.predict(request).marginals()
        return _core.label_dicts(fitted.labels, marginals, request.store)

    def predict_marginals_single(
        self, xseq: Tokens, *, allowed: Any = None, forbidden: Forbidden | None = None
    ) -> list[dict[str, float]]:
        """A `{label: probability}` for each token of one sequence."""
        return self.predict_marginals([xseq], allowed=_alone(allowed), forbidden=forbidden)[0]

    def predict_nbest(
        self,
        X: Sequences,
        n: int,
        *,
        allowed: Labellings | None = None,
        forbidden: Forbidden | None = None,
    ) -> list[list[tuple[list[str], float]]]:
        """Up to `n` of `(labels, log-probability)` for each sequence, from the best down."""
        check_count("n", n, 1, MAX_PATHS)
        fitted, asked = self._ask(X, allowed, forbidden)
        store = asked.store
        paths, logs = _core.n_best_paths(fitted.model, store, n, asked.constraints, asked.threads)
        found = np.isfinite(logs).sum(axis=0)
        paths = paths[: found.max(initial=0)]
        ranks = [_core.label_lists(fitted.labels, path, store) for path in paths]
        return [
            list(zip(labels[:count], own, strict=False))
            for labels, own, count in zip(
                zip(*ranks, strict=True), logs.T.tolist(), found, strict=True
            )
        ]

    def predict_nbest_single(
        self, xseq: Tokens, n: int, *, allowed: Any = None, forbidden: Forbidden | None = None
    ) -> list[tuple[list[str], float]]:
        """Up to `n` of `(labels, log-probability)` for one sequence, from the best down."""
        return self.predict_nbest([xseq], n, allowed=_alone(allowed), forbidden=forbidden)[0]

    def predict_spans(
        self, X: Sequences, *, allowed: Labellings | None = None, forbidden: Forbidden | None = None
    ) -> list[list[Span]]:
        """The entities in each sequence's best labels, counted in tokens.

        A confidence is the probability of the span's labels with no more tokens joined to them.
        Where labels have no prefixes, each run of one label other than O is an entity.
        """
        fitted, request = self._ask(X, allowed, forbidden)
        prediction, offsets = fitted.predictor.predict(request), request.store.offsets
        path, joins = prediction.path, joining_pairs(fitted.labels, Scheme.IO)
        found = labels_to_spans(path, fitted.labels, ranges_between(offsets), Scheme.IO)
        confidences = prediction.confidences(SpanQuery(path, found.starts, found.ends, joins))
        edges = np.searchsorted(found.starts, offsets)
        firsts = np.repeat(offsets[:-1], np.diff(edges))
        names = map(found.type_names.__getitem__, found.types.tolist())
        starts, ends = (found.starts - firsts).tolist(), (found.ends - firsts).tolist()
        spans = list(map(Span, starts, ends, names, confidences.tolist()))
        return [spans[first:end] for first, end in pairwise(edges.tolist())]

    def span_probability(
        self,
        xseq: Tokens,
        start: int,
        labels: Sequence[str],
        *,
        allowed: Any = None,
        forbidden: Forbidden | None = None,
    ) -> float:
        """The probability that the tokens of one sequence from `start` on have these labels."""
        fitted, request = self._ask([xseq], _alone(allowed), forbidden)
        path = np.zeros(request.store.tokens, np.uint16)
        if isinstance(labels, str) or not 0 < len(labels) <= len(path):
            raise InputError(f"labels must be a list of 1 to {len(path)} labels, not {labels!r}")
        check_count("start", start, 0, len(path) - len(labels))
        path[start : start + len(labels)] = [number_of(one, fitted.labels) for one in labels]
        query = SpanQuery(path, np.array([start]), np.array([start + len(labels)]))
        return float(fitted.predictor.predict(request).confidences(query)[0])

    def log_probability(self, X: Sequences, y: Labellings) -> list[float]:
        """The log-probability of each sequence's labels. Sets and None are summed over."""
        fitted, asked = self._ask(X, None, None)
        given = constraints_of(fitted.labels, asked.store, y, None, "y")
        logs = log_probabilities(fitted.model, asked.store, given, asked.threads)
        return list(logs.tolist())

    def score(self, X: Sequences, y: Labellings) -> float:
        """The share of the tokens with one known label that get it."""
        return flat_accuracy_score(y, self.predict(X))

    def save(self, path: StrPath) -> None:
        """Write a model file that `polycrf.load_crf` opens."""
        self._required().write(path)

    def with_predictor(self, predictor: Predictor, vocabulary: _core.Vocabulary) -> Self:
        """A copy that predicts with `predictor`, over the same labels and these features."""
        other = copy(self)
        other._fitted = replace(
            self._required(), predictor=predictor, vocabulary=vocabulary, log=None
        )
        return other

    def _current(self) -> Fitted | None:
        """The model of the last fit or, before any, that in `model_filename`."""
        path = self.model_filename
        if self._fitted is None and path is not None and Path(path).exists():
            self._fitted = Fitted.read(path)
        return self._fitted

    def _required(self) -> Fitted:
        if fitted := self._fitted or self._current():
            return fitted
        missing = "" if self.model_filename is None else f", and there is no {self.model_filename}"
        raise NotFittedError(f"this CRF has not been fitted{missing}: call fit first")

    def _ask(
        self, X: Sequences, allowed: Labellings | None, forbidden: Forbidden | None
    ) -> tuple[Fitted, Request]:
        """The model is read once, so that a fit on another thread cannot change it midway."""
        fitted = self._required()
        check_threads(self.threads)
        return fitted, fitted.request(X, allowed, forbidden, self.threads)

    def __sklearn_is_fitted__(self) -> bool:
        return self._current() is not None

    # As in sklearn-crfsuite, its attributes are None before a fit.

    @property
    def classes_(self) -> list[str] | None:
        """The labels, in order of first appearance."""
        return list(fitted.labels) if (fitted := self._current()) else None

    @property
    def attributes_(self) -> list[str] | None:
        """The features that have a weight."""
        return list(fitted.attributes) if (fitted := self._current()) else None

    @property
    def num_attributes_(self) -> int | None:
        return len(fitted.attributes) if (fitted := self._current()) else None

    @property
    def state_features_(self) -> dict[tuple[str, str], float] | None:
        """`{(feature, label): weight}`, without the zeros."""
        return fitted.state_features if (fitted := self._current()) else None

    @property
    def transition_features_(self) -> dict[tuple[str, str], float] | None:
        """`{(earlier, later): weight}`, without the zeros."""
        return fitted.transitions if (fitted := self._current()) else None

    @property
    def size_(self) -> int | None:
        """The bytes that `save` writes."""
        return fitted.size if (fitted := self._current()) else None

    @property
    def tagger_(self) -> CrfsuiteTagger | None:
        return fitted.tagger if (fitted := self._current()) else None

    @property
    def training_log_(self) -> TrainingLog | None:
        return fitted.log if (fitted := self._current()) else None

    @property
    def objective_(self) -> float | None:
        """The value that training reached; None for an ensemble, or a model of CRFsuite's."""
        return self.predictor_.describe().get("objective")

    @property
    def n_iter_(self) -> int | None:
        """The number of the iteration that gave the model."""
        return self.predictor_.describe().get("iterations")

    @property
    def converged_(self) -> bool | None:
        """Whether training reached the optimum, and was not cut short."""
        stop = self.predictor_.describe().get("stop")
        return None if stop is None else stop in ("converged", "precision")

    @property
    def predictor_(self) -> Predictor:
        """The CRF or ensemble, whose `members` are numbered by `classes_` and `vocabulary_`."""
        return self._required().predictor

    @property
    def vocabulary_(self) -> _core.Vocabulary:
        return self._required().vocabulary


def load_crf(path: StrPath) -> CRF:
    """The estimator that `CRF.save` wrote, or one with the model in a `.crfsuite` file."""
    fitted = Fitted.read(path)
    with checking(path):
        crf = CRF(**fitted.training.get("settings", {}), seed=fitted.training.get("seed", 0))
    crf._fitted = fitted
    return crf


def _alone(allowed: Any) -> Labellings | None:
    return None if allowed is None else [allowed]
