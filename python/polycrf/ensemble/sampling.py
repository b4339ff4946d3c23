"""What each member of an ensemble trains on (report 5.1.1). Samplers combine in any order.

Each draws only from what its job still has: the sequences whose weight is not zero, and the
features that occur in them. So a fold of a shared store is sampled as if it stood alone.
"""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Protocol, runtime_checkable

import numpy as np
from numpy.typing import ArrayLike, NDArray

from polycrf import _core
from polycrf.checks import check_count, check_flag, check_number
from polycrf.crf import Job, derive_seed
from polycrf.crf.training import Mask
from polycrf.ensemble.registry import register
from polycrf.errors import InputError


@runtime_checkable
class Sampler(Protocol):
    """Narrows a job. The result keeps the store's tokens and vocabulary."""

    def sample(self, job: Job, seed: int) -> Job: ...


def sequence_weights(job: Job) -> NDArray[np.float32]:
    """How much each sequence counts in a job; 0 if it is left out."""
    if job.sequence_weights is None:
        return np.ones(job.store.sequences, np.float32)
    weights = np.asarray(job.sequence_weights, np.float32)
    if weights.shape != (job.store.sequences,) or not (weights >= 0).all() or not weights.any():
        raise InputError(
            f"the {job.store.sequences:,} sequences need a weight each, none negative and not all 0"
        )
    return weights


def used_sequences(job: Job) -> NDArray[np.intp]:
    """The numbers of the sequences that a job trains on, without the empty ones."""
    return np.flatnonzero(sequence_weights(job) * np.diff(job.store.offsets))


def used_tokens(job: Job) -> Mask:
    """The tokens of the sequences that a job trains on."""
    return np.repeat(sequence_weights(job) > 0, np.diff(job.store.offsets))


def used_features(job: Job) -> Mask:
    """The features that a job trains on."""
    present = _core.features_on(job.store, used_tokens(job))
    return present if job.features is None else present & job.features


@dataclass(frozen=True)
class _Amount:
    """A `share` of what there is, or a `count`."""

    share: float | None = None
    count: int | None = field(default=None, kw_only=True)

    def _check(self, most_share: float = 1) -> None:
        if self.share is not None and self.count is not None:
            raise InputError("give a share or a count, not both")
        if self.count is not None:
            check_count("count", self.count)
        elif self.share is not None:
            check_number(
                "share (for a number of items, give count=N)", self.share, 1e-9, most_share
            )

    def __post_init__(self) -> None:
        self._check()

    def _of(self, total: int, default_share: float) -> int:
        return self.count or max(1, round((self.share or default_share) * total))

    def _choose(self, candidates: Mask, seed: int) -> Mask:
        """So many of the candidates, by default half, and at most all."""
        chosen, total = candidates.copy(), int(candidates.sum())
        chosen[candidates] = _core.bag(total, min(total, self._of(total, 0.5)), False, seed) > 0
        return chosen


@register("bags", "sampler")
@dataclass(frozen=True)
class Bags(_Amount):
    """Sequences drawn at random: by default as many as there are, with replacement."""

    replacement: bool = field(default=True, kw_only=True)

    def __post_init__(self) -> None:
        check_flag("replacement", self.replacement)
        self._check(10 if self.replacement else 1)

    def size(self, sequences: int) -> int:
        """How many of `sequences` are drawn."""
        return self._of(sequences, 1)

    def sample(self, job: Job, seed: int) -> Job:
        weights = sequence_weights(job).copy()
        usable = used_sequences(job)
        draws = self.size(len(usable))
        weights[usable] *= _core.bag(len(usable), draws, bool(self.replacement), seed)
        return replace(job, sequence_weights=weights)


@register("all", "sampler")
@dataclass(frozen=True)
class AllSequences:
    """No bags: every member trains on all the sequences."""

    def sample(self, job: Job, seed: int) -> Job:
        return job


@register("classes", "sampler")
@dataclass(frozen=True)
class FeatureClasses(_Amount):
    """Random feature classes, by default half: the report's random subspaces."""

    def sample(self, job: Job, seed: int) -> Job:
        used, (names, class_of) = used_features(job), job.store.vocabulary.classes()
        present = np.bincount(class_of[used], minlength=len(names)) > 0
        return replace(job, features=used & self._choose(present, seed)[class_of])


@register("features", "sampler")
@dataclass(frozen=True)
class FeatureInstances(_Amount):
    """Random features of any class, by default half, the same for every token."""

    def sample(self, job: Job, seed: int) -> Job:
        return replace(job, features=self._choose(used_features(job), seed))


@register("per-token", "sampler")
@dataclass(frozen=True)
class TokenFeatures(_Amount):
    """Each token keeps random features of its own: a count, a share, or each with a probability.

    A vector counts as one feature. Only training sees this sample; members tag with all of a
    token's features.
    """

    probability: float | None = field(default=None, kw_only=True)

    def __post_init__(self) -> None:
        self._check()
        if self.probability is not None:
            check_number("probability", self.probability, 1e-9, 1)
            if self.share or self.count:
                raise InputError("give one of a share, a count and a probability")

    def sample(self, job: Job, seed: int) -> Job:
        rule = "count" if self.count else "probability" if self.probability else "share"
        amount = self.count or self.probability or self.share or 0.5
        tokens, features = used_tokens(job), used_features(job)
        return replace(
            job, store=_core.thin_tokens(job.store, tokens, features, rule, amount, seed)
        )


@dataclass(frozen=True)
class _Pattern:
    pattern: str

    def __post_init__(self) -> None:
        if self.pattern == "":
            raise InputError("the pattern is empty: give a regular expression, such as ^TOKEN")
        try:
            re.compile(self.pattern)
        except (re.error, TypeError, OverflowError, RecursionError) as error:
            raise InputError(f"{self.pattern!r} is no regular expression: {error}") from None

    def _narrow(self, job: Job, matching: bool) -> Job:
        names = job.store.vocabulary.names()
        found = np.fromiter(map(re.compile(self.pattern).search, names), bool, len(names))
        if not found.any():
            raise InputError(
                f"{self.pattern!r} matches no feature; some are {', '.join(names[:3])}"
            )
        kept = used_features(job) & (found == matching)
        if not kept.any():
            raise InputError(f"the pattern {self.pattern!r} leaves no feature to train on")
        return replace(job, features=kept)


@register("include", "sampler")
@dataclass(frozen=True)
class Include(_Pattern):
    """Only the features in whose name the regular expression is found."""

    def sample(self, job: Job, seed: int) -> Job:
        return self._narrow(job, True)


@register("exclude", "sampler")
@dataclass(frozen=True)
class Exclude(_Pattern):
    """All features but those in whose name the regular expression is found."""

    def sample(self, job: Job, seed: int) -> Job:
        return self._narrow(job, False)


def member_jobs(whole: Job, samplers: Sequence[Sampler]) -> Callable[..., Job]:
    """A function from a member's number, and perhaps its sequences' weights, to its job.

    Patterns are matched first, and once for all members. The other samplers follow in order.
    """
    for sampler in samplers:
        if isinstance(sampler, _Pattern):
            whole = sampler.sample(whole, whole.seed)
    drawn = [sampler for sampler in samplers if not isinstance(sampler, _Pattern)]

    def job_of(member: int, weights: ArrayLike | None = whole.sequence_weights) -> Job:
        seed = derive_seed(whole.seed, member)
        job = replace(whole, seed=seed, sequence_weights=weights)
        for step, sampler in enumerate(drawn):
            job = sampler.sample(job, derive_seed(seed, step) if step else seed)
        return job

    return job_of
