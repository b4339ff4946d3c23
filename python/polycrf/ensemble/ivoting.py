"""Ivoting: small bites of the data, drawn by what the ensemble still gets wrong (report 5.1.1)."""

from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass, replace
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from polycrf import _core
from polycrf.crf import Task, derive_seed
from polycrf.ensemble.out_of_bag import OutOfBag, out_of_bag
from polycrf.ensemble.recipes import Sampled, counting_from
from polycrf.ensemble.registry import register
from polycrf.ensemble.sampling import (
    AllSequences,
    Bags,
    member_jobs,
    sequence_weights,
    used_sequences,
)
from polycrf.ensemble.tallies import sequence_sums
from polycrf.ensemble.voting import Ensemble
from polycrf.errors import InputError

Floats: TypeAlias = NDArray[np.float64]

HARDNESS: dict[str, Callable[[Floats, Floats, Floats], Floats]] = {
    "any": lambda wrong, doubt, tokens: np.minimum(wrong, 1),
    "count": lambda wrong, doubt, tokens: wrong / max(1, wrong.max()),
    "share": lambda wrong, doubt, tokens: wrong / tokens,
    "votes": lambda wrong, doubt, tokens: np.minimum(doubt, 1),
}
"""From 0 to 1, by a sequence's wrong tokens, summed shares of wrong votes, and judged tokens."""


@register("ivoting", "ensemble")
@dataclass(frozen=True)
class Ivoting(Sampled):
    """Members that train in turn, each on a bite that is half hard sequences and half easy ones.

    A sequence's `hardness` comes from the out-of-bag vote so far: "any" is whether it has a wrong
    token, "count" how many, "share" that over its length, and "votes" also counts outvoted errors.
    `Bags` among the `sampling` set the size of a bite, which is otherwise a fifth of the sequences.
    """

    _: KW_ONLY
    hardness: str = "any"

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.hardness not in list(HARDNESS):
            raise InputError(
                f"hardness must be one of {', '.join(HARDNESS)}, not {self.hardness!r}"
            )
        if any(isinstance(sampler, AllSequences) for sampler in self.sampling):
            raise InputError("ivoting needs sequences that are left out: it cannot sample all")

    def grow(self, task: Task) -> Ensemble:
        self._check_room(task, 0)
        bite = next((one for one in self.sampling if isinstance(one, Bags)), Bags(0.2))
        job_of = member_jobs(task.job, [one for one in self.sampling if one is not bite])
        weights, scores = sequence_weights(task.job), OutOfBag(task, self.vote)
        usable, members = used_sequences(task.job), list[_core.Model]()
        for member in range(self.members):
            seed = derive_seed(task.job.seed, "bite", member)
            if member:
                bag, chances = np.zeros_like(weights), _chances(self._hardness(scores)[usable])
                bag[usable] = weights[usable] * _draw(chances, bite, seed)
            else:
                bag = sequence_weights(bite.sample(task.job, seed))
            job = job_of(member, bag)
            members.append(counting_from(task, member, 1, self.members).fit(job).model)
            scores.add(members[-1], out_of_bag(task, job))
            if self._has_levelled_off(scores):
                break
            self._check_room(task, len(members))
        return replace(self.combine(task, members), facts=scores.facts())

    def _hardness(self, scores: OutOfBag) -> Floats:
        """Each sequence's hardness, or NaN while nothing is known of it."""
        tally, gold = scores.growth.tally, scores.gold
        winners, offsets = tally.result(), tally.agenda.offsets
        judged = gold.known & (winners >= 0)
        doubts = np.zeros(len(judged))
        if self.hardness == "votes":
            doubts[judged] = 1 - tally.shares()[judged, gold.ids[judged]]
        wrong, doubt, tokens = (
            sequence_sums(values, offsets).astype(np.float64)
            for values in (judged & (winners != gold.ids), doubts, judged)
        )
        hardness = HARDNESS[self.hardness](wrong, doubt, np.maximum(tokens, 1))
        return np.where(tokens > 0, hardness, np.nan)


def _chances(hardness: Floats) -> Floats:
    """Half of the chance in proportion to hardness, and half to easiness."""
    known = ~np.isnan(hardness)
    hardness = np.where(known, hardness, hardness[known].mean() if known.any() else 0)
    halves = [half / half.sum() for half in (hardness, 1 - hardness) if half.any()]
    return np.asarray(np.mean(halves, axis=0))


def _draw(chances: Floats, bite: Bags, seed: int) -> NDArray[np.int64]:
    """How often each sequence is in a bite."""
    random, count = np.random.default_rng(seed), len(chances)
    drawn = random.choice(count, bite.size(count), bool(bite.replacement), chances)
    return np.bincount(drawn, minlength=count)
