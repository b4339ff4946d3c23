"""Ensembles whose members train independently, each on its own sample of the data."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass, replace
from typing import Protocol, runtime_checkable

from polycrf import _core
from polycrf.checks import check_count, check_flag, check_number
from polycrf.corpus.columns import Lazy
from polycrf.crf import Job, Predictor, Recipe, Task
from polycrf.crf.training import Mask
from polycrf.ensemble.out_of_bag import OutOfBag, out_of_bag
from polycrf.ensemble.registry import register, strategies
from polycrf.ensemble.sampling import AllSequences, Bags, Sampler, member_jobs
from polycrf.ensemble.tallies import Agenda, Vote
from polycrf.ensemble.votes import DEFAULT_VOTE, checked_vote
from polycrf.ensemble.voting import Ensemble
from polycrf.errors import InputError

MAX_MEMBERS = 100_000
LEVEL_OFF_WINDOW = 10


@runtime_checkable
class IndependentRecipe(Recipe, Protocol):
    """A recipe whose members can be trained anywhere and in any order.

    `combine(task, [task.fit(job).model for job in jobs(task)])` predicts as `grow(task)` does, but
    for a recipe with `level_off`, where `grow` may stop before the last job.
    """

    def jobs(self, task: Task) -> Sequence[Job]:
        """The members' jobs. Each is made when it is indexed, from the task and its number alone.

        A job's `sequence_weights` are its bag (see `sampling.sequence_weights` and `out_of_bag`),
        and are 0 wherever the task's are. Its store may be a sample for training, so predict on the
        task's.
        """

    def combine(self, task: Task, members: Sequence[_core.Model]) -> Predictor:
        """The predictor of the trained members, in order."""


@dataclass(frozen=True)
class Voted:
    """What the recipes of a voting `Ensemble` share. The vote may be given as its name."""

    _: KW_ONLY
    vote: Vote = DEFAULT_VOTE

    def __post_init__(self) -> None:
        object.__setattr__(self, "vote", checked_vote(self.vote))

    def combine(self, task: Task, members: Sequence[_core.Model]) -> Ensemble:
        return Ensemble(list(members), task.labels, self.vote, task.job.seed)

    def _check(self, task: Task, models: int) -> None:
        """Fail before any training if the vote does not suit the task, or the models do not fit."""
        if not task.job.store.tokens:
            raise InputError("there is nothing to train on: the data has no token")
        self.vote.start(Agenda.of(task))
        _core.require_floats(float(models * task.job.model_floats()))


@dataclass(frozen=True)
class Sampled(Voted):
    """What the recipes share whose members leave sequences out, and so can be scored on them."""

    members: int = 50
    _: KW_ONLY
    sampling: Sequence[Sampler] = ()
    level_off: float | None = None
    """Stop short of `members` once ten more raise the out-of-bag Not-O F1 by at most this."""

    def __post_init__(self) -> None:
        super().__post_init__()
        check_count("members", self.members, 1, MAX_MEMBERS)
        object.__setattr__(self, "sampling", strategies(self.sampling, "sampler", Sampler))
        if self.level_off is not None:
            check_number("level_off", self.level_off, 0, 0.5)

    def _check_room(self, task: Task, trained: int) -> None:
        """Check for all members at first, or for each window of them if growth may stop early."""
        if self.level_off is not None and trained % LEVEL_OFF_WINDOW == 0:
            self._check(task, min(self.members - trained, LEVEL_OFF_WINDOW))
        elif not trained:
            self._check(task, self.members)

    def _has_levelled_off(self, scores: OutOfBag) -> bool:
        if self.level_off is None or scores.growth.members % LEVEL_OFF_WINDOW:
            return False
        if not scores.facts():
            raise InputError("level_off needs labelled sequences that are out of the bags")
        return scores.has_levelled_off(LEVEL_OFF_WINDOW, self.level_off)


@register("bagging", "ensemble")
@dataclass(frozen=True)
class Bagging(Sampled):
    """Members that each train on a sample (report 5.1.1 and 6.1).

    `sampling` begins with `Bags()` unless it has `Bags` of its own or `AllSequences()`.
    """

    _: KW_ONLY
    out_of_bag: bool = True
    """Whether `grow` puts the out-of-bag scores at each size in the ensemble's `facts`."""

    def __post_init__(self) -> None:
        super().__post_init__()
        check_flag("out_of_bag", self.out_of_bag)
        if self.level_off is not None and AllSequences() in self.sampling:
            raise InputError(
                "level_off needs sequences that are out of the bags: do not sample all"
            )

    def jobs(self, task: Task) -> Sequence[Job]:
        chosen = any(isinstance(sampler, Bags | AllSequences) for sampler in self.sampling)
        samplers = self.sampling if chosen else (Bags(), *self.sampling)
        return Lazy(self.members, member_jobs(task.job, samplers))

    def grow(self, task: Task) -> Ensemble:
        self._check_room(task, 0)
        jobs, members = self.jobs(task), []
        scores = (
            OutOfBag(task, self.vote) if self.out_of_bag or self.level_off is not None else None
        )
        step = self.members if self.level_off is None else LEVEL_OFF_WINDOW
        for first in range(0, self.members, step):
            for model, unseen in _train(task, jobs, range(first, min(first + step, self.members))):
                members.append(model)
                if scores:
                    scores.add(model, unseen)
            if scores and self._has_levelled_off(scores):
                break
            self._check_room(task, len(members))
        return replace(self.combine(task, members), facts=scores.facts() if scores else {})


def _train(task: Task, jobs: Sequence[Job], chosen: range) -> list[tuple[_core.Model, Mask]]:
    """The chosen members, each with the sequences that are out of its bag."""
    unseen: dict[int, Mask] = {}

    def job(place: int) -> Job:
        made = jobs[chosen[place]]
        unseen[place] = out_of_bag(task, made)
        return made

    fits = counting_from(task, chosen.start, len(chosen), len(jobs)).fit_all(len(chosen), job)
    return [(fit.model, unseen[place]) for place, fit in enumerate(fits)]


def counting_from(task: Task, done: int, count: int, total: int) -> Task:
    """The task for `count` more members, whose progress counts towards `total`."""

    def progress(_: str, more: int, __: int | None) -> None:
        task.progress("Training CRFs", done + (more if count > 1 else 0), total)

    return replace(task, progress=progress)
