"""The one training routine: jobs in, fits out. Every model and ensemble is made by it."""

import sys
import warnings
from collections.abc import Callable, Collection
from dataclasses import dataclass, field
from hashlib import blake2b
from typing import Literal, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from polycrf import _core
from polycrf.checks import check_count
from polycrf.corpus import Corpus
from polycrf.corpus.columns import Integers
from polycrf.crf.settings import Settings
from polycrf.errors import ConvergenceWarning, InputError
from polycrf.progress import Progress, silent

Mask: TypeAlias = NDArray[np.bool_]
Stop: TypeAlias = Literal["converged", "precision", "max_iterations", "asked"]


@dataclass(frozen=True, eq=False)
class Targets:
    """Token i has the label `ids[i]`, or one of `sets[ids[i] - count]`."""

    count: int
    ids: Integers
    sets: Mask | None = None


@dataclass(frozen=True, eq=False)
class Constraints:
    """What decoding must respect; None forbids nothing."""

    first: Mask | None = None
    """Which labels may begin a sequence."""
    pairs: Mask | None = None
    """Which pairs `[earlier, later]` may occur."""
    last: Mask | None = None
    """Which labels may end a sequence."""
    tokens: Targets | None = None
    """The labels that each token may have."""


@dataclass(frozen=True, eq=False)
class Job:
    """One CRF to train: a view of a store, which is never copied. None leaves nothing out."""

    store: _core.Store
    targets: Targets
    settings: Settings = field(default_factory=Settings)
    sequence_weights: ArrayLike | None = None
    """How much each sequence counts; a bag is its counts."""
    features: Mask | None = None
    """Which of the store's features are used."""
    edge_features: Mask | None = None
    """Which features also have transition weights; by default as `settings` say."""
    state_labels: Mask | None = None
    """Which labels have state weights."""
    label_pairs: Mask | None = None
    """Which pairs `[earlier, later]` have transition weights."""
    costs: ArrayLike | None = None
    """`[true, other]`: the margin by which the true label should beat another."""
    start: _core.Model | None = None
    """Weights to start from, over the same features and labels."""
    anchored: bool = False
    """Whether the penalties pull towards `start` rather than towards zero."""
    seed: int = 0
    """From 0 to 2**64 - 1; see `derive_seed`."""
    observer: Callable[[int, float, _core.Model | None], object] | None = None
    """Gets each iteration's number, objective and perhaps model, and ends training if true.

    It is called on a worker thread.
    """
    snapshot_every: int = 0
    """How often `observer` gets the model; 0 is never."""

    def __post_init__(self) -> None:
        if self.edge_features is None and (classes := self.settings.transition_classes):
            object.__setattr__(self, "edge_features", class_mask(self.store.vocabulary, classes))

    def model_floats(self) -> int:
        """The size of the trained model."""
        edges = 0 if self.edge_features is None else int(self.edge_features.sum())
        return (len(self.store.vocabulary) + edges * self.targets.count) * self.targets.count


@dataclass(frozen=True)
class Fit:
    """A trained model, and how training ended."""

    model: _core.Model
    objective: float
    iterations: int
    stop: Stop
    """"precision" means that no step lowered the objective by more than its rounding error."""


@dataclass(frozen=True, eq=False)
class Task:
    """Everything that a recipe needs: the job on all the data, and what is known around it."""

    job: Job
    labels: tuple[str, ...]
    constraints: Constraints | None = None
    corpus: Corpus | None = None
    """Where the features came from, if they came from text."""
    threads: int | None = None
    progress: Progress = silent

    def fit(self, job: Job | None = None) -> Fit:
        """Train one CRF on all threads; by default the task's own job."""
        return self.fit_all(1, lambda _: job or self.job)[0]

    def fit_all(self, count: int, make: Callable[[int], Job]) -> list[Fit]:
        """Train the jobs `make(0)` to `make(count - 1)`, spread over the threads."""
        fits: dict[int, Fit] = {}
        train_each(count, make, fits.__setitem__, threads=self.threads, progress=self.progress)
        return [fits[member] for member in range(count)]


def train_each(
    count: int,
    make: Callable[[int], Job],
    take: Callable[[int, Fit], None],
    *,
    threads: int | None = None,
    progress: Progress = silent,
) -> None:
    """Train `make(i)` for each i below `count`, and call `take(i, fit)` as each one ends.

    Both are called on worker threads, in no fixed order. The GIL is released in between.
    If `max_iterations` cuts any short, there is one `ConvergenceWarning`.
    """
    check_threads(threads)
    cut_short: list[int] = []

    def tick(done: int, iterations: int) -> None:
        if count == 1:
            progress("Training iterations", iterations, None)
        else:
            progress("Training CRFs", done, count)

    def done(member: int, model: _core.Model, objective: float, steps: int, stop: Stop) -> None:
        if stop == "max_iterations":
            cut_short.append(steps)
        take(member, Fit(model, objective, steps, stop))

    _core.fit_each(count, make, done, tick, threads)
    if cut_short:
        warn_cut_short(max(cut_short))


def warn_cut_short(iterations: int) -> None:
    """Warn, at the nearest line outside polycrf, that training ran out of iterations."""
    message = (
        f"training stopped at its limit of {iterations:,} iterations, before it converged;"
        " raise the limit, or leave it out, for the best model"
    )
    frame, level = sys._getframe(), 1
    while frame.f_back and frame.f_globals.get("__name__", "").startswith("polycrf."):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, ConvergenceWarning, stacklevel=level)


def check_threads(threads: int | None) -> None:
    """Fail unless this is a number of threads, or None for a thread a core."""
    if threads is not None:
        check_count("threads", threads)


def derive_seed(*keys: int | str) -> int:
    """A 64-bit seed of its own for each series of keys, such as `(seed, "bag", member)`."""
    return int.from_bytes(blake2b("/".join(map(str, keys)).encode(), digest_size=8).digest())


def class_mask(vocabulary: _core.Vocabulary, classes: Literal["all"] | Collection[str]) -> Mask:
    """Which features belong to the named classes."""
    if classes == "all":
        return np.ones(len(vocabulary), bool)
    names, class_of = vocabulary.classes()
    if missing := sorted(set(classes) - set(names)):
        raise InputError(
            f"no feature has the class {missing[0]!r}; the classes are {', '.join(names[:100])}"
        )
    wanted = set(classes)
    return np.array([name in wanted for name in names], bool)[class_of]
