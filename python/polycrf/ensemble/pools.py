"""The recipe of a logarithmic opinion pool."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from polycrf import _core
from polycrf.corpus.splitting import assign_parts
from polycrf.crf import Recipe, Task, derive_seed
from polycrf.crf.training import Mask
from polycrf.ensemble.experts import Expert, check_experts, expert_jobs
from polycrf.ensemble.weighing import (
    Evidence,
    Pooled,
    check_prior,
    normalised,
    trained_weights,
    weight_facts,
    weighted_sum,
)
from polycrf.errors import InputError

WEIGHINGS = ("uniform", "training", "held-out", "out-of-bag")
_ENOUGH_DOCUMENTS = 20


@dataclass(frozen=True)
class Pool:
    """Experts that are trained apart, and then become one CRF (Cohn, Smith and Osborne 2005)."""

    experts: str | Sequence[str | Expert] | Recipe = "positional"
    """"label", "positional", "simple" or "random", each of which brings the full CRF too; a list
    of those or of `Expert`; or an ensemble, such as `Bagging(50)`."""
    weights: str | Sequence[float] | Mapping[str, float] | None = None
    """"uniform"; the data to train them on: "training", "held-out" or "out-of-bag"; or numbers.
    By default an ensemble's members are uniform, and other experts are weighed on held-out data."""
    prior: float = 0.0
    """Trained weights maximise the log-likelihood + `prior`·Σ ln(weight), which evens them out."""
    held_out: float = 0.1
    """The share that "held-out" keeps from the experts, which then train again on everything."""

    def __post_init__(self) -> None:
        if not isinstance(self.experts, Recipe):
            check_experts(self.experts)
        if self.weights is None:
            usual = "uniform" if isinstance(self.experts, Recipe) else "held-out"
            object.__setattr__(self, "weights", usual)
        elif isinstance(self.weights, Mapping):
            normalised(list(self.weights.values()))
        elif not isinstance(self.weights, str):
            normalised(self.weights)
            object.__setattr__(self, "weights", tuple(map(float, self.weights)))
        elif self.weights not in WEIGHINGS:
            raise InputError(
                f"a pool's weights are {', '.join(WEIGHINGS)} or numbers, not {self.weights!r}"
            )
        check_prior(self.prior)
        if self.prior and self.weights not in WEIGHINGS[1:]:
            raise InputError("a prior needs weights that are trained, such as weights='held-out'")
        if not (isinstance(self.held_out, float) and 0 < self.held_out < 1):
            raise InputError(f"held_out must be a share between 0 and 1, not {self.held_out!r}")

    def grow(self, task: Task) -> Pooled:
        evidence, seen = Evidence.of(task), task
        if self.weights == "held-out":
            held = _held_out(task, self.held_out)
            rest = evidence.scaled(~held).sequence_weights
            seen = replace(task, job=replace(task.job, sequence_weights=rest))
            evidence = evidence.scaled(held)
        experts = self._train(seen)
        weights = self._weigh(experts, evidence, task)
        data = str(self.weights) if self.weights in WEIGHINGS[2:] else "training"
        facts = weight_facts(experts, weights, evidence, data)
        if seen is not task:
            del experts
            experts = self._train(task)
        return Pooled(weighted_sum(list(experts.values()), weights), facts)

    def _train(self, task: Task) -> dict[str, _core.Model]:
        if isinstance(self.experts, Recipe):
            members = self.experts.grow(task).members
            return {f"member {at}": member for at, member in enumerate(members, start=1)}
        jobs = expert_jobs(task, self.experts)
        _core.require_floats(float(sum(job.model_floats() for job in jobs.values())))
        fits = task.fit_all(len(jobs), list(jobs.values()).__getitem__)
        return {name: fit.model for name, fit in zip(jobs, fits, strict=True)}

    def _weigh(
        self, experts: dict[str, _core.Model], evidence: Evidence, task: Task
    ) -> NDArray[np.float64]:
        if self.weights == "uniform":
            return normalised(np.ones(len(experts)))
        if isinstance(self.weights, str):
            return trained_weights(list(experts.values()), evidence, self.prior, task.progress)
        assert not isinstance(self.weights, Mapping | None)
        return normalised(self.weights)


def _held_out(task: Task, share: float) -> Mask:
    """Which sequences to hold out: whole documents if there are enough, as names recur in them."""
    starts = task.job.store.offsets[:-1]
    units = np.arange(len(starts))
    if task.corpus is not None and len(task.corpus.documents) >= _ENOUGH_DOCUMENTS:
        units = np.searchsorted(task.corpus.ranges("document")[:, 1], starts, side="right")
    if len(starts) < 2:
        raise InputError("held-out weights need two sequences or more: choose uniform weights")
    used, units = np.unique(units, return_inverse=True)
    seed = derive_seed(task.job.seed, "held-out")
    held: Mask = assign_parts(len(used), "sentence", [1 - share, share], seed)[units] == 1
    return held
