"""Ways to grow an ensemble."""

from dataclasses import dataclass, replace

import numpy as np

from polycrf import _core
from polycrf.crf import Job, Task, derive_seed
from polycrf.crf.settings import check_count
from polycrf.ensemble.voting import Ensemble
from polycrf.errors import InputError

MAX_MEMBERS = 100_000


@dataclass(frozen=True)
class Bagging:
    """Members that each train on sequences drawn with replacement (report 6.1.1)."""

    members: int = 50

    def __post_init__(self) -> None:
        check_count("members", self.members, 1, MAX_MEMBERS)

    def grow(self, task: Task) -> Ensemble:
        whole = task.job
        _core.require_floats(float(self.members * whole.model_floats()))
        weights = np.asarray(1 if whole.sequence_weights is None else whole.sequence_weights)

        def job(member: int) -> Job:
            seed, sequences = derive_seed(whole.seed, member), whole.store.sequences
            counts = _core.bag(sequences, sequences, True, seed)
            return replace(whole, sequence_weights=counts * weights, seed=seed)

        return Ensemble([fit.model for fit in task.fit_all(self.members, job)], whole.seed)


@dataclass(frozen=True)
class Knockout:
    """Copies of one CRF, each with a random `share` of its weights set to `value` (report 6.4.2).

    A member is only a seed. `value` may be `-inf`, as in the report, but 0 is far more accurate.
    """

    members: int = 10
    share: float = 0.05
    value: float = 0.0

    def __post_init__(self) -> None:
        check_count("members", self.members, 1, MAX_MEMBERS)
        if not 0 <= self.share <= 1 or not self.value <= -_core.KNOCKED_OUT:
            raise InputError("a knockout needs a share from 0 to 1, and a value up to 10,000")

    def grow(self, task: Task) -> Ensemble:
        base, seed = task.fit().model, task.job.seed
        seeds = (derive_seed(seed, member) for member in range(self.members))
        return Ensemble([base.edited(self.share, 0, self.value, False, own) for own in seeds], seed)
