"""The experts of a pool: CRFs that each see part of the features or of the labels."""

import re
import warnings
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from fnmatch import fnmatchcase
from typing import Any

import numpy as np

from polycrf.corpus.schemes import OUTSIDE, has_prefixes, split_label
from polycrf.crf import Job, Settings, Task, class_mask, derive_seed
from polycrf.crf.training import Mask
from polycrf.errors import InputError, InputWarning

FULL = "full"
"""The name of the expert that sees everything."""
RANDOM_PARTS = 4
SIMPLE_SHARE = 0.1

# As in PREV-TOKEN, prev_word, -1:word and w[-1]; NEXT2-TOKEN, +1:word and w[1].
_BEHIND = re.compile(r"(?<![a-z])prev|(?<![a-z\d])-[1-9]|^[a-z]+-[1-9]$", re.IGNORECASE)
_AHEAD = re.compile(r"(?<![a-z])next|[+\[][1-9]", re.IGNORECASE)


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
                object.__setattr__(self, name, (given,) if isinstance(given, str) else tuple(given))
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
        groups = [split_label(name)[1] or (OUTSIDE if name == OUTSIDE else name) for name in groups]
    return {
        f"label {group}": _with_labels(task.job, np.array(groups) == group)
        for group in dict.fromkeys(groups)
    }


def _positional(task: Task, parts: int) -> dict[str, Job]:
    """Experts on what lies behind, at and ahead of a token, by the names of the feature classes."""
    names, class_of = task.job.store.vocabulary.classes()
    sides = np.array([bool(_AHEAD.search(name)) - bool(_BEHIND.search(name)) for name in names])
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
    """One expert on the commonest features, which cannot learn the training data by heart."""
    store = task.job.store
    arrays, features = store.arrays(), len(store.vocabulary)
    sizes = np.diff(arrays["bundle_offsets"]).astype(np.int64)
    uses = np.repeat(np.bincount(arrays["token_bundles"], minlength=len(sizes)), sizes)
    counts = np.bincount(arrays["bundle_features"], uses, features)
    least = np.quantile(counts, 1 - SIMPLE_SHARE) if features else 0
    return {"simple": _with_features(task.job, counts >= max(least, 2))}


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


def _listed(experts: str | Sequence[str | Expert]) -> Sequence[Any]:
    return experts if isinstance(experts, list | tuple) else [experts]


def check_experts(experts: str | Sequence[str | Expert]) -> None:
    """Fail unless each is an `Expert` or the name of a set, and no name comes twice."""
    names = []
    for expert in _listed(experts):
        if not isinstance(expert, Expert) and expert not in tuple(EXPERT_SETS):
            raise InputError(
                f"there is no set of experts {expert!r}; choose {', '.join(EXPERT_SETS)}, or give"
                " a list of Expert"
            )
        names.append(expert.name if isinstance(expert, Expert) else expert)
    if not names or len(set(names)) < len(names):
        raise InputError("a pool needs at least one expert, and a different name for each")


def expert_jobs(
    task: Task, experts: str | Sequence[str | Expert], parts: int = RANDOM_PARTS
) -> dict[str, Job]:
    """Each expert's job, by name. A named set brings the full CRF with it."""
    experts = _listed(experts)
    jobs = {FULL: task.job} if any(isinstance(expert, str) for expert in experts) else {}
    for expert in experts:
        if isinstance(expert, str):
            jobs |= EXPERT_SETS[expert](task, parts)
        else:
            jobs[expert.name] = expert.job(task)
    return jobs
