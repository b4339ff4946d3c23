"""Pools by feature class and label transition (report A.1.5)."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass, replace

import numpy as np
from numpy.typing import NDArray

from polycrf import _core
from polycrf.checks import check_count, check_flag
from polycrf.corpus.columns import Lazy
from polycrf.crf import Job, Task
from polycrf.ensemble.edits import label_pairs
from polycrf.ensemble.recipes import MAX_MEMBERS, Voted
from polycrf.ensemble.registry import register, strategies
from polycrf.ensemble.sampling import (
    Sampler,
    member_jobs,
    sequence_weights,
    used_features,
    used_tokens,
)
from polycrf.ensemble.voting import Ensemble
from polycrf.errors import InputError


@register("specialists", "ensemble")
@dataclass(frozen=True)
class Specialists(Voted):
    """A member for each feature class and label transition, on the sequences where the two meet.

    They meet on a token that has a feature of the class and is at either end of the transition.
    """

    members: int | None = None
    """At most so many of the pools, chosen at random; None is all."""
    _: KW_ONLY
    transitions: bool = True
    """Without them there is a member for each class, on the sequences that have it."""
    min_sequences: int = 20
    """A smaller pool gets no member."""
    selective: bool = False
    """Whether a member votes only on the sequences that have its class."""
    sampling: Sequence[Sampler] = ()

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.members is not None:
            check_count("members", self.members, 1, MAX_MEMBERS)
        check_count("min_sequences", self.min_sequences)
        check_flag("transitions", self.transitions)
        check_flag("selective", self.selective)
        object.__setattr__(self, "sampling", strategies(self.sampling, "sampler", Sampler))

    @property
    def inseparable(self) -> str:
        """Why what it grows cannot be taken apart, if it cannot."""
        return "selective" if self.selective else ""

    def jobs(self, task: Task) -> Sequence[Job]:
        pools, weights = self._pools(task), sequence_weights(task.job)
        job_of = member_jobs(task.job, self.sampling)

        def job(member: int) -> Job:
            return job_of(member, weights * np.unpackbits(pools[member][1], count=len(weights)))

        return Lazy(len(pools), job)

    def combine(self, task: Task, members: Sequence[_core.Model]) -> Ensemble:
        classes = [name for name, _ in self._pools(task)] if self.selective else None
        return replace(super().combine(task, members), specialties=classes)

    def grow(self, task: Task) -> Ensemble:
        jobs = self.jobs(task)
        self._check(task, len(jobs))
        return self.combine(task, [fit.model for fit in task.fit_all(len(jobs), jobs.__getitem__)])

    def _pools(self, task: Task) -> list[tuple[str, NDArray[np.uint8]]]:
        """Each pool's class, and a bit for each sequence."""
        store, used = task.job.store, used_features(task.job)
        names, class_of = store.vocabulary.classes()
        owners = np.repeat(np.arange(store.sequences), np.diff(store.offsets))
        pairs = label_pairs(task) if self.transitions else np.where(used_tokens(task.job), 0, -1)
        by_pair = np.flatnonzero(pairs >= 0)
        by_pair = by_pair[np.argsort(pairs[by_pair], kind="stable")]
        groups = np.split(by_pair, np.flatnonzero(np.diff(pairs[by_pair])) + 1)
        groups, pools = [group for group in groups if len(group) >= self.min_sequences], []
        for number in np.unique(class_of[used]):
            has = _core.tokens_with(store, used & (class_of == number))
            meets = has | np.roll(has, 1) if self.transitions else has
            for tokens in groups:
                sequences = np.zeros(store.sequences, bool)
                sequences[owners[tokens[meets[tokens]]]] = True
                if np.count_nonzero(sequences) >= self.min_sequences:
                    pools.append((names[number], np.packbits(sequences)))
            check_count("the number of pools", len(pools), 0, MAX_MEMBERS)
        if not pools:
            raise InputError(f"no pool has {self.min_sequences} sequences: lower min_sequences")
        kept = _core.bag(
            len(pools), min(len(pools), self.members or len(pools)), False, task.job.seed
        )
        return [pools[place] for place in np.flatnonzero(kept)]
