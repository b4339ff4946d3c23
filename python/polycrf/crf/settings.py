"""How one CRF is trained."""

from collections.abc import Collection
from dataclasses import dataclass, fields
from numbers import Real
from typing import Literal

import numpy as np

from polycrf.checks import check_count
from polycrf.errors import InputError

ALGORITHMS = ("lbfgs", "adagrad")
_MAX_COEFFICIENT = 1e12


@dataclass(frozen=True, kw_only=True)
class Settings:
    """The objective is the summed negative log-likelihood + c1·Σ|w| + c2·Σw²."""

    algorithm: str = "lbfgs"
    """L-BFGS (OWL-QN where c1 > 0), or averaged AdaGrad, which is quicker and less exact."""
    c1: float = 0.0
    c2: float = 1.0
    max_iterations: int | None = None
    """None is no limit for L-BFGS, and 12 epochs for AdaGrad."""
    num_memories: int = 6
    """The steps that L-BFGS remembers."""
    epsilon: float = 1e-5
    """L-BFGS stops once ‖gradient‖ / max(1, ‖weights‖) is this small,"""
    delta: float = 1e-5
    period: int = 10
    """or once the objective fell by less than the share `delta` in `period` iterations."""
    all_possible_states: bool = True
    """Whether a feature has weights for labels that it was never seen with."""
    all_possible_transitions: bool = True
    """Whether a pair of labels that was never seen has a weight."""
    min_freq: float = 0.0
    """A weight exists only if the sizes of its feature's values, with its label, sum to this."""
    transition_classes: Literal["all"] | Collection[str] = ()
    """The feature classes whose features also have a weight for each pair of labels."""
    random_start: float = 0.0
    """Weights start uniformly within this distance of zero."""
    learning_rate: float = 0.2
    """AdaGrad's step."""

    def __post_init__(self) -> None:
        for field in fields(self):  # A model file holds the settings as JSON.
            if isinstance(value := getattr(self, field.name), np.generic):
                object.__setattr__(self, field.name, value.item())
        if self.algorithm not in ALGORITHMS:
            raise InputError(
                f"there is no algorithm {self.algorithm!r}; choose 'lbfgs', or 'adagrad' for speed"
            )
        for name in ("c1", "c2", "epsilon", "delta", "min_freq", "random_start", "learning_rate"):
            value = getattr(self, name)
            if not (isinstance(value, Real) and 0 <= float(value) <= _MAX_COEFFICIENT):
                raise InputError(f"{name} must be a number from 0 to 1e12, not {value!r}")
        check_count("num_memories", self.num_memories, 1, 1000)
        check_count("period", self.period, 0)
        if self.max_iterations is not None:
            check_count("max_iterations", self.max_iterations, 0)
        for name in ("all_possible_states", "all_possible_transitions"):
            if isinstance(value := getattr(self, name), str):
                raise InputError(f"{name} must be True or False, not the text {value!r}")
            object.__setattr__(self, name, bool(value))
        classes = self.transition_classes
        if classes != "all":
            listed = (classes,) if isinstance(classes, str) else tuple(sorted(classes))
            object.__setattr__(self, "transition_classes", listed)
