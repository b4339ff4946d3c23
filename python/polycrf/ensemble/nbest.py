"""Votes over each CRF's n best labellings, an idea that the report left untested (4.3.4)."""

from collections.abc import Iterator, Sequence
from dataclasses import KW_ONLY, dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from polycrf import _core
from polycrf.checks import check_count
from polycrf.crf import Recipe, Request, Task, grow
from polycrf.crf.training import Mask
from polycrf.ensemble.clones import voters, voting_recipe
from polycrf.ensemble.recipes import Voted
from polycrf.ensemble.registry import register
from polycrf.ensemble.tallies import MISSING, Vote
from polycrf.ensemble.votes import AveragedMarginals
from polycrf.ensemble.voting import Ensemble, Poll

MAX_PATHS = 100_000


@register("nbest", "ensemble")
@dataclass(frozen=True)
class NBest(Voted):
    """The best `paths` of one CRF, or of each member `of` another recipe, in one vote.

    Under the default vote a path counts by its probability; under any other, all count the same.
    """

    paths: int = 5
    _: KW_ONLY
    of: Recipe | None = None
    vote: Vote = AveragedMarginals()  # noqa: RUF009 (it is frozen)
    inseparable = "nbest"

    def __post_init__(self) -> None:
        super().__post_init__()
        check_count("paths", self.paths, 1, MAX_PATHS)
        if self.of is not None:
            object.__setattr__(self, "of", voting_recipe(self.of))

    def grow(self, task: Task) -> "PathVoters":
        self._check(task, 1)
        return PathVoters(self.combine(task, voters(grow(task, self.of))), int(self.paths))


@dataclass(frozen=True, eq=False)
class PathVoters:
    """An ensemble in which each member casts its best `paths`."""

    ensemble: Ensemble
    paths: int

    @property
    def members(self) -> Sequence[_core.Model]:
        return self.ensemble.members

    def describe(self) -> dict[str, Any]:
        return self.ensemble.describe() | {"kind": "nbest", "paths": self.paths}

    @classmethod
    def restore(
        cls, members: Sequence[_core.Model], labels: tuple[str, ...], described: dict[str, Any]
    ) -> "PathVoters":
        """The predictor that gave `described`, less its "kind"."""
        facts = dict(described)
        check_count("paths", paths := facts.pop("paths"), 1, MAX_PATHS)
        return cls(Ensemble.restore(members, labels, facts), paths)

    def predict(self, request: Request) -> "_PathPoll":
        return _PathPoll(self.ensemble, request, self.paths)


@dataclass(eq=False)
class _PathPoll(Poll):
    paths: int

    @cached_property
    def path(self) -> NDArray[np.uint16]:
        return self._count(stop_early=False).result().view(np.uint16)

    def ballots(
        self, members: range, marginals: bool, sequences: Mask | None = None
    ) -> Iterator[NDArray[Any]]:
        """Each path of these members or, as `marginals`, each member's paths by their weight."""
        store, count = self.request.store, len(self.ensemble.labels)
        for ballots, shares in map(self._ranked, members):
            if not marginals:
                yield from np.where(shares > 0, ballots, MISSING)
                continue
            places = ballots + np.arange(store.tokens) * count
            sums = np.bincount(places.ravel(), shares.ravel(), store.tokens * count)
            yield sums.astype(np.float32).reshape(-1, count)

    def _ranked(self, member: int) -> tuple[NDArray[np.int16], NDArray[np.float64]]:
        """A member's `[rank, token]` labels, and the share of their path in its best paths."""
        asked, model = self.request, self.ensemble.members[member]
        paths, logs = _core.n_best_paths(
            model, asked.store, self.paths, asked.constraints, asked.threads
        )
        # Only a path that does not exist has no share at all.
        shares = np.exp(np.maximum(logs - logs[0], -100)) * np.isfinite(logs)
        shares /= shares.sum(axis=0)
        return paths.view(np.int16), np.repeat(shares, np.diff(asked.store.offsets), axis=1)
