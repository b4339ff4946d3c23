"""The recipe of a logarithmic opinion pool."""

from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, fields, is_dataclass, replace
from numbers import Integral
from typing import Any

import numpy as np

from polycrf.checks import check_number
from polycrf.corpus.splitting import assign_parts
from polycrf.crf import Recipe, Task, derive_seed
from polycrf.crf.training import Mask
from polycrf.ensemble.experts import EXPERT_SETS, Expert, Experts
from polycrf.ensemble.out_of_bag import out_of_bag
from polycrf.ensemble.recipes import Bagging, IndependentRecipe
from polycrf.ensemble.registry import from_text, kind_of, kinds, register
from polycrf.ensemble.sampling import Sampler, sequence_weights
from polycrf.ensemble.separable import check_separable_recipe
from polycrf.ensemble.weighing import (
    MAX_PRIOR,
    Evidence,
    Pooled,
    given_weights,
    named_experts,
    trained_weights,
    weight_facts,
    weighted_sum,
)
from polycrf.errors import InputError

TRAINED_ON = ("training", "held-out", "out-of-bag")
_ENOUGH_DOCUMENTS = 20


@register("pool", "ensemble")
@dataclass(frozen=True)
class Pool:
    """Experts that are trained apart, and then become one CRF (Cohn, Smith and Osborne 2005)."""

    experts: str | Sequence[str | Expert] | Recipe | int | None = None
    """What `Experts` takes, or any ensemble, such as `Bagging(50)`, or its name. By default the
    positional experts; with a number, `members` or `sampling`, bags."""
    weights: str | Sequence[float] | Mapping[str, float] | None = None
    """"uniform"; numbers, in order or by name; or the data to train them on, one of `TRAINED_ON`.
    By default "held-out" for `Experts`, and "uniform" for an ensemble, whose members are alike."""
    _: KW_ONLY
    prior: float = 0.0
    """Trained weights maximise the log-likelihood + `prior`·Σ ln(weight), which evens them out."""
    held_out: float = 0.1
    """The share that "held-out" keeps from the experts, which then train again on everything."""
    members: int | None = None
    sampling: Sequence[Sampler] = ()
    """These two are passed on to the ensemble."""

    def __post_init__(self) -> None:
        if isinstance(self.experts, Integral):
            object.__setattr__(self, "experts", int(self.experts))
        recipe = self._recipe()
        check_separable_recipe(recipe, "pooled")
        if self.weights is None:
            usual = "held-out" if isinstance(recipe, Experts) else "uniform"
            object.__setattr__(self, "weights", usual)
        elif not isinstance(self.weights, str) or self.weights not in ("uniform", *TRAINED_ON):
            object.__setattr__(self, "weights", _numbers(self.weights))
        if self.weights == "out-of-bag" and (
            isinstance(recipe, Experts) or not isinstance(recipe, IndependentRecipe)
        ):
            raise InputError("out-of-bag weights need bags: choose bagging, or held-out weights")
        check_number("prior", self.prior, 0, MAX_PRIOR)
        check_number("held_out", self.held_out, 0.001, 0.9)
        if self.prior and self.weights not in TRAINED_ON:
            raise InputError(f"a prior needs weights that are trained: {', '.join(TRAINED_ON)}")
        if self.held_out != Pool.held_out and self.weights != "held-out":
            raise InputError("a held_out share needs held-out weights")

    def _recipe(self) -> Recipe:
        """What grows the experts."""
        chosen = self.experts
        passed: dict[str, Any] = {} if self.members is None else {"members": self.members}
        passed |= {"sampling": self.sampling} if self.sampling else {}
        if chosen is None or isinstance(chosen, int):
            if chosen is None and not passed:
                return Experts()
            chosen = Bagging(*([] if chosen is None else [chosen]), out_of_bag=False)
        elif isinstance(chosen, str) and kind_of(chosen) in kinds("ensemble").keys() - EXPERT_SETS:
            chosen = from_text(chosen, "ensemble")
        if not isinstance(chosen, Recipe):
            chosen = Experts(chosen)
        if not passed:
            return chosen
        if not is_dataclass(chosen) or passed.keys() - {field.name for field in fields(chosen)}:
            raise InputError(f"{type(chosen).__name__} takes no {' or '.join(passed)}")
        return replace(chosen, **passed)

    def grow(self, task: Task) -> Pooled:
        recipe, evidence, seen = self._recipe(), Evidence.of(task), task
        if isinstance(recipe, Experts) and not isinstance(self.weights, str):
            given_weights(self.weights, list(recipe.named_jobs(task)))
        if self.weights == "held-out":
            held = _held_out(task, self.held_out)
            rest = evidence.scaled(~held).sequence_weights
            seen = replace(task, job=replace(task.job, sequence_weights=rest))
            evidence = evidence.scaled(held)
        experts = named_experts(recipe.grow(seen))
        if self.weights == "out-of-bag" and isinstance(recipe, IndependentRecipe):
            jobs = recipe.jobs(task)
            heard = np.stack([out_of_bag(task, jobs[at]) for at in range(len(experts))], axis=1)
            if not heard.any():
                raise InputError("no sequence is out of the bags: choose held-out weights")
            evidence = replace(evidence.scaled(heard.sum(axis=1) > 0), heard=heard)
        if self.weights in TRAINED_ON:
            weights = trained_weights(list(experts.values()), evidence, self.prior, task.progress)
        else:
            weights = given_weights(self.weights, list(experts))
        data = str(self.weights) if self.weights in TRAINED_ON else "training"
        facts = weight_facts(experts, weights, evidence, data)
        if seen is not task:
            del experts
            experts = named_experts(recipe.grow(task))
            if len(experts) != len(weights):
                raise InputError("held-out weights need an ensemble of a fixed number of members")
        return Pooled(weighted_sum(list(experts.values()), weights), facts)


def _numbers(weights: Any) -> tuple[float, ...] | dict[str, float]:
    """Given weights as JSON values. In an option they are written as 2/1/1."""
    try:
        if isinstance(weights, Mapping):
            return {name: float(weight) for name, weight in weights.items()}
        numbers = tuple(map(float, weights.split("/") if isinstance(weights, str) else weights))
    except (TypeError, ValueError):
        raise InputError(
            f"a pool's weights are uniform, {', '.join(TRAINED_ON)}, or a number for each expert;"
            f" not {weights!r}"
        ) from None
    given_weights(numbers, list(map(str, range(len(numbers)))))
    return numbers


def _held_out(task: Task, share: float) -> Mask:
    """Which sequences to hold out: whole documents if there are enough, as names recur in them."""
    offsets = task.job.store.offsets
    held = (sequence_weights(task.job) > 0) & (np.diff(offsets) > 0)
    units = starts = offsets[:-1][held]
    if len(starts) < 2:
        raise InputError("held-out weights need two sequences or more: choose uniform weights")
    if task.corpus is not None:
        documents = np.searchsorted(task.corpus.ranges("document")[:, 1], starts, side="right")
        units = documents if len(np.unique(documents)) >= _ENOUGH_DOCUMENTS else starts
    distinct, units = np.unique(units, return_inverse=True)
    seed = derive_seed(task.job.seed, "held-out")
    held[held] = assign_parts(len(distinct), "sentence", [1 - share, share], seed)[units] == 1
    return np.asarray(held)
