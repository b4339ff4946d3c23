"""Trained CRFs as a logarithmic opinion pool: their weights in it, and the one CRF that it is.

The pool's distribution is the normalised product of the experts', each to the power of its weight.
That is the CRF whose parameters are the weighted sum of theirs.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import reduce
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from polycrf import _core
from polycrf.checks import check_number
from polycrf.crf import Predictor, Single, Targets, Task
from polycrf.crf.training import Mask
from polycrf.ensemble.separable import check_separable
from polycrf.errors import InputError
from polycrf.progress import Progress, silent
from polycrf.text.printing import aligned

MAX_PRIOR = 1e12


@dataclass(frozen=True, eq=False)
class Evidence:
    """Labelled sequences that a pool is judged on."""

    store: _core.Store
    targets: Targets
    sequence_weights: ArrayLike | None = None
    heard: Mask | None = None
    """`[sequence, expert]`: who has a say on each sequence, such as the bags that lack it."""
    threads: int | None = None

    @classmethod
    def of(cls, task: Task) -> "Evidence":
        """The data that a task trains on."""
        job = task.job
        return cls(job.store, job.targets, job.sequence_weights, threads=task.threads)

    def scaled(self, factors: NDArray[Any]) -> "Evidence":
        """The same with each sequence's weight times a factor."""
        weights = 1 if self.sequence_weights is None else np.asarray(self.sequence_weights)
        return replace(self, sequence_weights=factors * weights)


@dataclass(frozen=True)
class Decomposition:
    """A pool's negative log-likelihood as error less ambiguity (Heskes 1998), in nats."""

    loss: float
    error: float
    """The weighted mean of the experts' own losses."""
    ambiguity: float
    """The weighted mean of the divergence from the pool to each expert: what diversity saves."""


class Pooled(Single):
    """A pool as the one CRF that it is. `print` shows its weights and their effect."""

    @property
    def weights(self) -> dict[str, float]:
        """Each expert's weight, by name."""
        return dict(self.facts["weights"])

    @property
    def decomposition(self) -> Decomposition | None:
        """The loss on the data that `facts["judged_on"]` names, if there was any."""
        if "loss" not in self.facts:
            return None
        return Decomposition(*(self.facts[part] for part in ("loss", "error", "ambiguity")))

    def describe(self) -> dict[str, Any]:
        return {"kind": "pool", **self.facts}

    def __str__(self) -> str:
        rows = [(name, f"{weight:.3f}") for name, weight in self.weights.items()]
        lines = [aligned([("Expert", "Weight"), *rows], "<>")]
        if split := self.decomposition:
            lines.append(
                f"Loss on {self.facts['judged_on']} data {split.loss:,.1f}"
                f" = error {split.error:,.1f} - ambiguity {split.ambiguity:,.1f}"
            )
        return "\n".join(lines)


def named_experts(predictor: Predictor) -> dict[str, _core.Model]:
    """The members of an ensemble, by name."""
    check_separable(predictor, "pooled")
    facts, members = predictor.describe(), predictor.members
    names = facts.get("experts") or [f"member {at + 1}" for at in range(len(members))]
    return dict(zip(names, members, strict=True))


def given_weights(weights: Any, names: Sequence[str]) -> NDArray[np.float64]:
    """The experts' weights, scaled to sum to 1, from "uniform" or numbers in order or by name."""
    if isinstance(weights, Mapping):
        weights = [weights[name] for name in names] if weights.keys() == set(names) else []
    elif isinstance(weights, str) and weights == "uniform":
        weights = np.ones(len(names))
    try:
        given = np.array(weights, np.float64)
    except (TypeError, ValueError):
        given = np.zeros(0)
    if given.shape != (len(names),):
        raise InputError(
            f"give a weight for each of the {len(names):,} experts: {', '.join(names[:20])}"
        )
    if not ((given >= 0).all() and 0 < given.sum() < np.inf):
        raise InputError(f"a pool's weights are numbers from 0 up, not all 0; got {weights!r}")
    return given / float(given.sum())


def trained_weights(
    experts: Sequence[_core.Model],
    evidence: Evidence,
    prior: float = 0.0,
    progress: Progress = silent,
) -> NDArray[np.float64]:
    """The weights that maximise the pool's log-likelihood + `prior`·Σ ln(weight)."""
    check_number("prior", prior, 0, MAX_PRIOR)

    def tick(iterations: int) -> None:
        progress("Weighing the experts", iterations, None)

    return np.array(_core.fit_pool(experts, evidence, prior, tick))


def decompose(
    experts: Sequence[_core.Model], weights: NDArray[np.float64], evidence: Evidence
) -> Decomposition:
    """The loss of the pool with these weights, and its two parts."""
    shares = np.broadcast_to(weights, (evidence.store.sequences, len(weights)))
    if evidence.heard is not None:
        totals = (evidence.heard * weights).sum(axis=1, keepdims=True)
        shares = evidence.heard * weights / np.where(totals > 0, totals, 1)
        evidence = evidence.scaled(totals[:, 0] > 0)
    alone = replace(evidence, heard=None)
    error = sum(
        _core.pool_loss([expert], alone.scaled(own), [1.0])[0]
        for expert, own in zip(experts, shares.T, strict=True)
        if own.max() > 1e-12
    )
    loss = _core.pool_loss(experts, evidence, weights)[0]
    return Decomposition(loss, error, error - loss)


def weighted_sum(experts: Sequence[_core.Model], weights: NDArray[np.float64]) -> _core.Model:
    """The pool as one CRF."""
    features, labels = experts[0].features, experts[0].labels
    edge_features = reduce(np.union1d, (expert.edge_features() for expert in experts))
    state, transitions, edges = (
        np.zeros(shape, np.float32)
        for shape in ((features, labels), (labels, labels), (len(edge_features), labels, labels))
    )
    for expert, weight in zip(experts, weights.tolist(), strict=True):
        state += weight * expert.state()
        transitions += weight * expert.transitions()
        edges[np.searchsorted(edge_features, expert.edge_features())] += weight * expert.edges()
    return _core.Model(state, transitions, edge_features, edges)


def weight_facts(
    experts: dict[str, _core.Model],
    weights: NDArray[np.float64],
    evidence: Evidence | None,
    data: str,
) -> dict[str, Any]:
    """What `Pooled` tells of itself. `data` names the evidence."""
    facts: dict[str, Any] = {"weights": dict(zip(experts, weights.tolist(), strict=True))}
    if evidence is not None:
        facts |= {"judged_on": data, **vars(decompose(list(experts.values()), weights, evidence))}
    return facts
