"""A task of many labels as many tasks of two, by an error-correcting code."""

import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, reduce
from numbers import Integral
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from polycrf import _core
from polycrf.checks import check_count
from polycrf.crf import Job, Predictor, Request, Single, SpanQuery, Targets, Task, derive_seed
from polycrf.crf.training import Mask, check_threads, warn_cut_short
from polycrf.ensemble import code_matrices
from polycrf.ensemble.registry import register
from polycrf.errors import InputError, InputWarning

CODES = ("random", "minimum-loss", "one-vs-all", "exhaustive")
DECODINGS = ("product", "marginals", "standalone")
_FEWEST_LANES = 5
"""Fewer columns than this train faster one by one."""
_TOGETHER = 32
"""The columns that go into one matrix product."""


@register("codes", "ensemble")
@dataclass(frozen=True)
class Codes:
    """A binary CRF for each column of a code (Cohn, Smith and Osborne 2005)."""

    code: Any = "random"
    """One of `CODES`; a number of random columns; or your own: each label's bits, as in
    `{"O": "001", "B-PER": [1, 1, 0]}`, a matrix in the order of the labels, or a file."""
    members: int | None = None
    """The columns of a random or minimum-loss code; by default 10 log₂ of the number of labels."""
    decoding: str = "product"
    """"product" gives one ordinary CRF. "marginals" and "standalone" keep the binary CRFs."""

    def __post_init__(self) -> None:
        if isinstance(self.code, Integral) and self.members is None:
            object.__setattr__(self, "members", int(self.code))
            object.__setattr__(self, "code", "random")
        if not isinstance(self.code, str | PathLike):
            object.__setattr__(self, "code", _own_code(self.code))
        elif (name := str(self.code).lower()) in CODES:
            object.__setattr__(self, "code", name)
        elif Path(self.code).is_file():
            object.__setattr__(self, "code", _own_code(code_matrices.read_code(self.code)))
        else:
            raise InputError(f"there is no code {self.code!r}; choose {', '.join(CODES)} or a file")
        _check_decoding(self.decoding)
        if self.members is not None:
            check_count("members", self.members, 1, code_matrices.MAX_COLUMNS)
            if self.code not in CODES[:2]:
                raise InputError("only a random or minimum-loss code takes a number of members")

    @property
    def inseparable(self) -> str:
        """Why what it grows cannot be taken apart, if it cannot."""
        return "" if self.decoding == "product" else "coded"

    def matrix(self, task: Task) -> Mask:
        """The code for a task: `[label, column]`."""
        labels, seed = len(task.labels), derive_seed(task.job.seed, "code")
        if labels < 2:
            raise InputError(f"a code needs two labels or more, and the data has {labels}")
        if isinstance(self.code, Mapping):
            if missing := [label for label in task.labels if label not in self.code]:
                raise InputError(f"the code has no row for the label {missing[0]!r}: add one")
            return code_matrices.checked([self.code[label] for label in task.labels], task.labels)
        if not isinstance(self.code, str):
            return code_matrices.checked(self.code, task.labels)
        if self.code == "exhaustive":
            return code_matrices.exhaustive(labels)
        if self.code == "one-vs-all":
            return code_matrices.one_vs_all(labels)
        columns = self.members or code_matrices.usual_size(labels)
        if columns > (most := code_matrices.exhaustive_size(labels)):
            message = f"{labels} labels allow only {most} columns, so the code is exhaustive"
            warnings.warn(message, InputWarning, stacklevel=2)
            columns = most
        if self.code == "random":
            return code_matrices.random_code(labels, columns, seed)
        return code_matrices.minimum_loss(_frequencies(task.job), columns, seed, task.progress)

    def grow(self, task: Task) -> Predictor:
        code = self.matrix(task)
        return decoder(train_columns(task, code), code, self.decoding)


def train_columns(task: Task, code: Mask) -> list[_core.Model]:
    """The binary CRF of each column: sixteen at a time where the core can, or else one by one."""
    whole, columns = task.job, code.shape[1]
    check_threads(task.threads)
    floats = columns * column_job(whole, code, 0).model_floats()
    _core.require_floats(float(floats + 2 * whole.model_floats()))

    def tick(done: int) -> None:
        task.progress("Training CRFs", done, columns)

    together = columns >= _FEWEST_LANES and _core.fit_columns(whole, code, tick, task.threads)
    if not together:
        return [fit.model for fit in task.fit_all(columns, lambda at: column_job(whole, code, at))]
    models, is_cut_short = together
    if is_cut_short:
        warn_cut_short(whole.settings.max_iterations or 0)
    return models


def _own_code(code: Any) -> dict[str, list[Any]] | list[list[Any]]:
    """A user's code as JSON values."""

    def bits(row: Any) -> list[Any]:
        return list(map(int, row)) if isinstance(row, str) else list(np.asarray(row).tolist())

    try:
        if isinstance(code, Mapping):
            return {label: bits(row) for label, row in code.items()}
        return list(map(bits, code))
    except (TypeError, ValueError):
        raise InputError(
            f"a code is one of {', '.join(CODES)}, or a row of 0s and 1s for each label"
        ) from None


def _check_decoding(decoding: str) -> None:
    if decoding not in DECODINGS:
        raise InputError(f"there is no decoding {decoding!r}; choose {', '.join(DECODINGS)}")


def _frequencies(job: Job) -> NDArray[np.float64]:
    """Each label's weighted count, over the tokens whose label is known."""
    weights, labels = job.sequence_weights, job.targets.count
    per_token = None if weights is None else np.repeat(weights, np.diff(job.store.offsets))
    return np.bincount(job.targets.ids, per_token, labels)[:labels].astype(np.float64)


def column_job(whole: Job, code: Mask, column: int) -> Job:
    """The binary task of one column. A token whose possible labels differ in it is unknown."""
    bits, sets = code[:, column], whole.targets.sets
    table = bits.astype(np.uint32)
    if sets is not None and len(sets):
        ones, zeros = (sets & bits).any(axis=1), (sets & ~bits).any(axis=1)
        table = np.append(table, np.where(ones & zeros, 2, ones).astype(np.uint32))
    targets = Targets(2, table[whole.targets.ids], np.ones((1, 2), bool))
    return Job(
        whole.store,
        targets,
        whole.settings,
        whole.sequence_weights,
        whole.features,
        whole.edge_features,
        seed=derive_seed(whole.seed, column),
    )


def decoder(members: Sequence[_core.Model], code: Mask, decoding: str) -> Predictor:
    """What labels tokens, from the binary CRFs of a code's columns."""
    _check_decoding(decoding)
    coded = Coded(members, code, decoding)
    if decoding != "product":
        return coded
    facts = {name: value for name, value in coded.describe().items() if name != "kind"}
    return Single(product(members, code), facts)


def product(members: Sequence[_core.Model], code: Mask) -> _core.Model:
    """The CRF that is the normalised product of the binary ones.

    A label's weight is the sum over the columns of the weight of its bit. The same may be taken
    from every label's, so only the difference between the two bits' weights is needed.
    """
    labels, edge_features = len(code), reduce(np.union1d, (m.edge_features() for m in members))
    state = np.zeros((members[0].features, labels), np.float32)
    transitions = np.zeros((labels, labels))
    edges = np.zeros((len(edge_features), labels, labels), np.float32)
    halves = np.where(code, 0.5, -0.5).astype(np.float32)
    for first in range(0, len(members), _TOGETHER):
        tables = (member.state() for member in members[first : first + _TOGETHER])
        differences = np.stack([table[:, 1] - table[:, 0] for table in tables])
        state += differences.T @ halves[:, first : first + _TOGETHER].T
    for member, bits in zip(members, code.T.astype(np.intp), strict=True):
        transitions += member.transitions()[bits[:, None], bits]
        own = np.searchsorted(edge_features, member.edge_features())
        edges[own] += member.edges()[:, bits[:, None], bits]
    return _core.Model(state, transitions - transitions.mean(), edge_features, edges)


@dataclass(frozen=True, eq=False)
class Coded:
    """Binary CRFs that each label a sequence alone; a token gets the label with the nearest row."""

    members: Sequence[_core.Model]
    code: Mask
    decoding: str
    """"standalone" is Hamming distance to the best paths, and "marginals" is L1 distance."""

    @classmethod
    def restore(cls, members: Sequence[_core.Model], facts: dict[str, Any]) -> "Coded":
        """The predictor that `describe` gave these facts of."""
        code = np.array([[bit == "1" for bit in row] for row in facts["code"]], bool)
        return cls(members, code.reshape(len(code), len(members)), facts["decoding"])

    def describe(self) -> dict[str, Any]:
        rows = ["".join(row) for row in np.where(self.code, "1", "0").tolist()]
        return {"kind": "coded", "decoding": self.decoding, "columns": len(rows[0]), "code": rows}

    def predict(self, request: Request) -> "NearestRows":
        return NearestRows(self, request)


@dataclass(eq=False)
class NearestRows:
    """The answer of binary CRFs."""

    coded: Coded
    request: Request

    @cached_property
    def distances(self) -> NDArray[np.float32]:
        """`[token, label]`. From p in [0, 1] to a bit b it is b + p (1 - 2b)."""
        members, code = self.coded.members, self.coded.code.astype(np.float32)
        distances = np.tile(code.sum(axis=1), (self.request.store.tokens, 1))
        for first in range(0, len(members), _TOGETHER):
            columns = slice(first, first + _TOGETHER)
            distances += self._ones(members[columns]).T @ (1 - 2 * code[:, columns].T)
        return distances

    def _ones(self, members: Sequence[_core.Model]) -> NDArray[np.float32]:
        """`[member, token]`: the predicted bit, or the probability that it is 1."""
        store, threads = self.request.store, self.request.threads
        if self.coded.decoding == "standalone":
            return _core.best_paths(members, store, None, threads).astype(np.float32)
        return np.stack([_core.marginals(m, store, None, threads)[0][:, 1] for m in members])

    @cached_property
    def path(self) -> NDArray[np.uint16]:
        """The labels with the least distance in all that the constraints allow."""
        asked, labels = self.request, len(self.coded.code)
        return _core.best_paths_of(
            -self.distances, labels, asked.store.offsets, asked.constraints, asked.threads
        )

    def marginals(self) -> NDArray[np.float32]:
        """Each label's probability, if each bit were wrong on its own, one time in ten."""
        odds = np.float32(code_matrices.BIT_ERROR / (1 - code_matrices.BIT_ERROR))
        chances = odds ** (self.distances - self.distances.min(axis=1, keepdims=True))
        shares: NDArray[np.float32] = chances / chances.sum(axis=1, keepdims=True)
        return shares

    def confidences(self, query: SpanQuery) -> NDArray[np.float32]:
        """The least probability of any of each span's labels."""
        own = np.append(self.marginals()[np.arange(len(query.path)), query.path], np.float32(1))
        edges = np.stack([query.starts, query.ends], axis=1).ravel()
        return np.minimum.reduceat(own, edges)[::2]
