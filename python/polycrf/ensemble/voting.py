"""An ensemble whose members vote on each token."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from polycrf import _core
from polycrf.corpus.columns import tokens_in
from polycrf.crf import Request, SpanQuery


@dataclass(frozen=True, eq=False)
class Ensemble:
    """CRFs that decide by simple majority, with ties broken at random (report 5.2.1)."""

    members: Sequence[_core.Model]
    seed: int = 0

    def describe(self) -> dict[str, Any]:
        return {"kind": "vote", "seed": self.seed}

    def predict(self, request: Request) -> "Poll":
        return Poll(self, request)


@dataclass(eq=False)
class Poll:
    """An ensemble's answer."""

    ensemble: Ensemble
    request: Request

    @cached_property
    def paths(self) -> NDArray[np.uint16]:
        """`[member, token]` labels."""
        asked = self.request
        return _core.best_paths(
            self.ensemble.members, asked.store, asked.constraints, asked.threads
        )

    def _votes(self) -> NDArray[np.float32]:
        labels, offsets = self.ensemble.members[0].labels, self.request.store.offsets
        return _core.count_votes(self.paths, labels, offsets, self.ensemble.seed)

    @cached_property
    def path(self) -> NDArray[np.uint16]:
        """The labels with the most votes in all that the constraints allow."""
        asked, votes = self.request, self._votes()
        labels, offsets = votes.shape[1], asked.store.offsets
        return _core.best_paths_of(votes, labels, offsets, asked.constraints, asked.threads)

    def marginals(self) -> NDArray[np.float32]:
        return (np.floor(self._votes()) / len(self.paths)).astype(np.float32, copy=False)

    def confidences(self, query: SpanQuery) -> NDArray[np.float32]:
        """The share of the members that found exactly each span."""
        if not len(query.starts):
            return np.zeros(0, np.float32)
        lengths = query.ends - query.starts
        tokens = tokens_in(np.stack([query.starts, query.ends], axis=1))
        same = self.paths[:, tokens] == query.path[tokens]
        agree = np.logical_and.reduceat(same, np.cumsum(lengths) - lengths, axis=1)
        if query.joins is not None:
            for edge in (query.starts, query.ends):
                inner = ~np.isin(edge, self.request.store.offsets)
                before, after = self.paths[:, edge[inner] - 1], self.paths[:, edge[inner]]
                agree[:, inner] &= ~query.joins[before, after]
        shares: NDArray[np.float32] = agree.mean(axis=0, dtype=np.float32)
        return shares
