"""The experts of a pool: CRFs that each see part of the features or of the labels."""

import re
import warnings
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from fnmatch import fnmatchcase
from typing import Any

import numpy as np
from numpy.typing import NDArray

from polycrf import _core
from polycrf.checks import check_count, check_type
from polycrf.corpus.schemes import has_prefixes, split_label
from polycrf.crf import Job, Settings, Task, class_mask, derive_seed
from polycrf.crf.training import Mask
from polycrf.ensemble.recipes import MAX_MEMBERS, Voted
from polycrf.ensemble.registry import register
from polycrf.ensemble.sampling import used_features
from polycrf.ensemble.voting import Ensemble
from polycrf.errors import InputError, InputWarning

FULL = "full"
"""The name of the expert that sees everything."""
RANDOM_PARTS = 4

# As in PREV-TOKEN, CASES-BEFORE, prev_word, -1:word and w[-1]; NEXT2-TOKEN, CASES-AFTER, +1:word
# and w[1]. word[-3:] is a suffix.
_BEHIND = re.compile(
    r"(?<![a-z])(prev(?!a)|before$)|^-[1-9]|\[-[1-9]\d*\]|^[a-z_]+-[1-9]$", re.IGNORECASE
)
_AHEAD = re.compile(r"(?<![a-z])(next|after$)|\+[1-9]|\[[1-9]\d*\]", re.IGNORECASE)
# As in TOKEN, w[0] and word.lower().
_WORD = re.compile(r"(token|word|w)(\[0\])?([._]lower(\(\))?)?", re.IGNORECASE)


@register("expert")
@dataclass(frozen=True)
class Expert:
    """An expert of your own. With nothing but a name it is the full CRF."""

    name: str
    classes: Sequence[str] | None = None
    """The feature classes that it sees; `*` stands for any text, as in "PREV-*"."""
    labels: Sequence[str] | None = None
    """It has weights for these labels only, and for the pairs that hold one of them."""
    settings: Mapping[str, Any] = field(default_factory=dict)
    """Where its training differs from the others', such as `{"c2": 0.1}`."""

    def __post_init__(self) -> None:
        for name in ("classes", "labels"):
            if (given := getattr(self, name)) is not None:
                several = isinstance(given, Iterable) and not isinstance(given, str)
                object.__setattr__(self, name, tuple(given) if several else (given,))
                for one in getattr(self, name):
                    check_type(one, str, f"names as the {name} of the expert {self.name!r}")
        check_type(self.settings, Mapping, f"a dict as the settings of the expert {self.name!r}")
        if unknown := sorted(self.settings.keys() - {own.name for own in fields(Settings)}):
            raise InputError(f"the expert {self.name!r} has an unknown setting, {unknown[0]!r}")
        Settings(**self.settings)

    def job(self, task: Task) -> Job:
        """The task's job, narrowed to what this expert sees."""
        job = replace(task.job, settings=replace(task.job.settings, **self.settings))
        if "transition_classes" in self.settings:
            job = replace(job, edge_features=None)
        if self.classes is not None:
            names = job.store.vocabulary.classes()[0]
            job = _with_features(job, class_mask(job.store.vocabulary, _found(self.classes, names)))
        if self.labels is not None:
            chosen = _found(self.labels, task.labels)
            if missing := sorted(chosen - set(task.labels)):
                raise InputError(
                    f"the expert {self.name!r} asks for the label {missing[0]!r}; the labels are"
                    f" {', '.join(task.labels[:100])}"
                )
            job = _with_labels(job, np.array([label in chosen for label in task.labels]))
        return job


def _found(patterns: Iterable[str], names: Sequence[str]) -> set[str]:
    """The names that match; a pattern that matches none stands for itself."""
    found = set()
    for pattern in patterns:
        literal = re.sub(r"[\[?]", r"[\g<0>]", pattern)
        found |= {name for name in names if fnmatchcase(name, literal)} or {pattern}
    return found


def _with_features(job: Job, features: Mask) -> Job:
    return replace(job, features=features if job.features is None else features & job.features)


def _with_labels(job: Job, labels: Mask) -> Job:
    return replace(job, state_labels=labels, label_pairs=labels[:, None] | labels)


def _label(task: Task, parts: int) -> dict[str, Job]:
    """An expert for each label, or for each type where labels are like B-PER and I-PER."""
    groups = list(task.labels)
    if has_prefixes(groups):
        groups = [split_label(name)[1] or name for name in groups]
    return {
        f"label {group}": _with_labels(task.job, np.array(groups) == group)
        for group in dict.fromkeys(groups)
    }


def _sides(names: Sequence[str]) -> NDArray[np.int64]:
    """-1, 0 or 1 for each feature class that looks behind, at or ahead of a token."""
    return np.array([bool(_AHEAD.search(n)) - bool(_BEHIND.search(n)) for n in names], np.int64)


def _positional(task: Task, parts: int) -> dict[str, Job]:
    """Experts on what lies behind, at and ahead of a token, by the names of the feature classes."""
    names, class_of = task.job.store.vocabulary.classes()
    sides = _sides(names)
    if not sides.any():
        warnings.warn(
            "no feature class is named as a neighbour's, as prev_word, -1:word and w[1] are, so"
            " the pool is the full CRF alone: rename the features or choose other experts",
            InputWarning,
            stacklevel=2,
        )
        return {}
    return {
        name: _with_features(task.job, (sides == side)[class_of])
        for side, name in enumerate(("behind", "at", "ahead"), start=-1)
        if side in sides
    }


def _simple(task: Task, parts: int) -> dict[str, Job]:
    """One expert on the word alone: the class that is named so, or the token's own largest."""
    names, class_of = task.job.store.vocabulary.classes()
    sizes = np.bincount(class_of[used_features(task.job)], minlength=len(names))
    is_word = np.array([bool(_WORD.fullmatch(name)) for name in names], bool) & (sizes > 0)
    largest = np.lexsort((-sizes, _sides(names) != 0, ~is_word))[:1]
    return {"simple": _with_features(task.job, np.isin(class_of, largest))}


def _random(task: Task, parts: int) -> dict[str, Job]:
    """Experts that share the features out at random."""
    random = np.random.default_rng(derive_seed(task.job.seed, "experts"))
    part_of = random.permutation(len(task.job.store.vocabulary)) % parts
    return {f"random {at + 1}": _with_features(task.job, part_of == at) for at in range(parts)}


EXPERT_SETS: dict[str, Callable[[Task, int], dict[str, Job]]] = {
    "label": _label,
    "positional": _positional,
    "simple": _simple,
    "random": _random,
}


@register("experts", "ensemble")
@dataclass(frozen=True)
class Experts(Voted):
    """Experts that are kept apart and vote. `Pool` or `polycrf.pool` makes one CRF of them."""

    sets: str | Sequence[str | Expert] = "positional"
    """One of `EXPERT_SETS`, which brings the full CRF too, or a list of those and of `Expert`."""
    members: int | None = None
    """The number of random experts; by default 4."""

    def __post_init__(self) -> None:
        super().__post_init__()
        given = self.sets.lower().split("+") if isinstance(self.sets, str) else self.sets
        listed: tuple[Any, ...] = tuple(given) if isinstance(given, list | tuple) else (given,)
        object.__setattr__(self, "sets", listed)
        for one in listed:
            if not isinstance(one, Expert) and one not in tuple(EXPERT_SETS):
                raise InputError(
                    f"there are no experts {one!r}; choose {', '.join(EXPERT_SETS)} or, for a"
                    " pool, an ensemble such as bagging"
                )
        names = [getattr(one, "name", one) for one in listed]
        if not names or len(set(names)) < len(names):
            raise InputError("a pool needs at least one expert, and a different name for each")
        if self.members is not None:
            check_count("members", self.members, 1, MAX_MEMBERS)
            if "random" not in listed:
                raise InputError("of the experts, only random ones take a number of members")

    def named_jobs(self, task: Task) -> dict[str, Job]:
        """Each expert's job, by name."""
        jobs = {FULL: task.job} if any(isinstance(one, str) for one in self.sets) else {}
        for one in self.sets:
            if isinstance(one, str):
                more = EXPERT_SETS[one](task, self.members or RANDOM_PARTS)
            else:
                more = {one.name: one.job(task)}
            if (clash := sorted(more.keys() & jobs.keys())) and one != Expert(FULL):
                raise InputError(f"two experts are named {clash[0]!r}: rename your own")
            jobs |= more
        return jobs

    def jobs(self, task: Task) -> Sequence[Job]:
        return list(self.named_jobs(task).values())

    def combine(self, task: Task, members: Sequence[_core.Model]) -> Ensemble:
        facts = {"experts": list(self.named_jobs(task))}
        return replace(super().combine(task, members), facts=facts)

    def grow(self, task: Task) -> Ensemble:
        self._check(task, self.members or 1)
        jobs = self.jobs(task)
        self._check(task, len(jobs))
        return self.combine(task, [fit.model for fit in task.fit_all(len(jobs), jobs.__getitem__)])
