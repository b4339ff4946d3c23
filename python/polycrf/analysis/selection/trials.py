"""Training on views of one store, and scoring them on held-out data."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from hashlib import blake2b
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from polycrf import _core
from polycrf.analysis.mistakes import gold_labels
from polycrf.analysis.selection.checkpoint import Checkpoint, Outcome
from polycrf.corpus import Corpus, Labels
from polycrf.corpus.columns import Integers
from polycrf.crf import Fit, Job, derive_seed, train_each
from polycrf.crf.training import Mask
from polycrf.evaluation import Scorer
from polycrf.experiment import KByTwo, KFold
from polycrf.features import extract
from polycrf.tagger import Prepared

# In a quick selection a candidate trains until its objective falls by under 0.3% in five
# iterations, and the best three go on to a final.
_QUICK_DELTA, _QUICK_PERIOD, _QUICK_FINALISTS = 3e-3, 5, 3


@dataclass(frozen=True, eq=False)
class Split:
    """A job, and held-out tokens numbered by its vocabulary."""

    job: Job
    store: _core.Store
    scorer: Scorer
    gold: Integers
    """Each held-out token's label as the model numbers it, or -1."""

    @classmethod
    def of(cls, prepared: Prepared, held_out: Corpus, job: Job) -> Self:
        scorer, own = Scorer(held_out), prepared.labels
        gold = gold_labels(held_out, own.scheme)
        assert gold is not None  # the scorer has checked it
        numbers = [own.names.index(name) if name in own.names else -1 for name in gold.names]
        store = extract(
            held_out,
            prepared.features,
            vocabulary=job.store.vocabulary,
            sequence_type=prepared.sequence_type,
        )
        return cls(job, store, scorer, np.array(numbers + [-1] * len(gold.sets))[gold.ids])

    @cached_property
    def digest(self) -> str:
        """Differs if the data or the settings do."""
        job = self.job
        arrays: list[Any] = [*job.store.arrays().values(), *self.store.arrays().values(), self.gold]
        arrays += [job.targets.ids, job.targets.sets, job.sequence_weights]
        return _digest([repr((_core.__version__, job.settings, job.seed)).encode(), *arrays])


def fold_splits(prepared: Prepared, folds: KFold | KByTwo) -> list[Split]:
    """For each fold, the one store without the fold's sequences, which are held out."""
    job, dealt = prepared.task.job, folds.divide(prepared.corpus, prepared.seed)
    return [
        Split.of(
            prepared,
            dealt.corpus.take(tests, dealt.unit),
            _weighted(job, ~dealt.tested_sequences(fold, job.store.offsets)),
        )
        for fold, tests in enumerate(dealt.tests)
    ]


@dataclass(frozen=True)
class View:
    """The features that a trial may use."""

    classes: frozenset[str] = frozenset()
    instances: tuple[Integers, ...] = ()
    """Features beside those of the classes; a list for each split, or none at all."""

    def plus(self, name: str) -> "View":
        return replace(self, classes=self.classes | {name})


@dataclass(eq=False)
class Trials:
    """Scores views, each as its mean over the splits. None is trained twice."""

    prepared: Prepared
    splits: Sequence[Split]
    metric: str
    checkpoint: Checkpoint
    quick: bool = False
    """Whether candidates stop training early."""
    _kept: dict[tuple[int, int], _core.Model] = field(default_factory=dict, init=False)

    def varied(self, run: int) -> "Trials":
        """These trials for run 0; otherwise on a bag, and with c2 / 3, 3·c2 or c2 in turn."""

        def vary(split: Split) -> Split:
            job, count = split.job, split.job.store.sequences
            bag = _core.bag(count, count, True, derive_seed(job.seed, "run", run))
            settings = replace(job.settings, c2=job.settings.c2 * (1, 1 / 3, 3)[run % 3])
            return replace(split, job=replace(_weighted(job, bag), settings=settings))

        return replace(self, splits=list(map(vary, self.splits))) if run else self

    def best(self, current: View, candidates: Sequence[View], task: str) -> tuple[int, Outcome]:
        """The place and outcome of the best candidate, each of which adds to `current`.

        All start from the weights of `current`. The best is then trained from zero, so that its
        score and weights depend on its features alone, and not on the way there.
        """
        finalists, count = list(range(len(candidates))), _QUICK_FINALISTS if self.quick else 1
        if len(candidates) > count:
            screened = self.outcomes(candidates, task, current)
            finalists = sorted(finalists, key=screened.__getitem__, reverse=True)[:count]
        outcomes = self.outcomes([candidates[place] for place in finalists], task)
        return finalists[outcomes.index(max(outcomes))], max(outcomes)

    def outcomes(
        self, views: Sequence[View], task: str, start: View | None = None
    ) -> list[Outcome]:
        """Train and score the views on all threads; from the weights of `start`, if given."""
        splits = range(len(self.splits))
        keys = [[self._key(view, split, start) for split in splits] for view in views]
        pending = [
            (view, split, key)
            for view, own in zip(views, keys, strict=True)
            for split, key in enumerate(own)
            if key not in self.checkpoint
        ]
        if pending:
            self._run(pending, task, None if start is None else self.models(start, task))
        table = np.array([[self.checkpoint[key] for key in own] for own in keys])
        return list(map(Outcome._make, table.mean(axis=1).tolist()))

    def models(self, view: View, task: str) -> list[_core.Model]:
        """The view's model on each split."""
        wanted = [(view, split, self._key(view, split)) for split in range(len(self.splits))]
        if any((split, key) not in self._kept for _, split, key in wanted):
            self._run(wanted, task)
        return [self._kept[split, key] for _, split, key in wanted]

    def path(self, split: Split, model: _core.Model) -> NDArray[np.uint16]:
        """What a model makes of the held-out tokens."""
        return _core.best_paths([model], split.store, self.prepared.task.constraints, 1).ravel()

    def _run(
        self,
        trials: Sequence[tuple[View, int, int]],
        task: str,
        starts: Sequence[_core.Model] | None = None,
    ) -> None:
        # The next round starts from one of the finalists.
        keep = starts is None and len(trials) <= _QUICK_FINALISTS * len(self.splits)
        if keep:
            self._kept.clear()

        def make(number: int) -> Job:
            view, split, _ = trials[number]
            job = replace(self.splits[split].job, features=self._mask(view, split))
            if starts is None:
                return job
            settings = job.settings
            if self.quick:
                delta = max(settings.delta, _QUICK_DELTA)
                settings = replace(settings, delta=delta, period=_QUICK_PERIOD)
            return replace(job, start=starts[split], settings=settings)

        def take(number: int, fit: Fit) -> None:
            _, split, key = trials[number]
            self.checkpoint[key] = self._outcome(self.splits[split], fit.model)
            if keep:
                self._kept[split, key] = fit.model

        def progress(_: str, done: int, total: int | None) -> None:
            self.prepared.task.progress(task, done, total)

        try:
            train_each(
                len(trials), make, take, threads=self.prepared.task.threads, progress=progress
            )
        finally:
            self.checkpoint.save()

    def _outcome(self, split: Split, model: _core.Model) -> Outcome:
        own, constraints = self.prepared.labels, self.prepared.task.constraints
        predicted = Labels(own.names, self.path(split, model).astype(np.int32), own.scheme)
        known = np.flatnonzero(split.gold >= 0)
        right = _core.marginals(model, split.store, constraints, 1)[0][known, split.gold[known]]
        likelihood = np.log(right + 1e-9).sum(dtype=np.float64) / max(len(known), 1)
        return Outcome(split.scorer.score(predicted).value(self.metric), float(likelihood))

    @cached_property
    def classes(self) -> tuple[list[str], NDArray[np.uint32]]:
        """The store's classes, and each feature's place among them."""
        return self.prepared.task.job.store.vocabulary.classes()

    def _mask(self, view: View, split: int) -> Mask:
        names, class_of = self.classes
        mask: Mask = np.array([name in view.classes for name in names])[class_of]
        if view.instances:
            mask[view.instances[split]] = True
        return mask

    def _key(self, view: View, split: int, start: View | None = None) -> int:
        views = [(sorted(v.classes), _digest(v.instances)) for v in (view, start) if v is not None]
        constrained = self.prepared.task.constraints is not None
        facts = self.metric, constrained, start is not None and self.quick, views
        return derive_seed(self.splits[split].digest, repr(facts))


def _weighted(job: Job, weights: NDArray[Any]) -> Job:
    own = np.asarray(1 if job.sequence_weights is None else job.sequence_weights)
    return replace(job, sequence_weights=weights * own)


def _digest(parts: Iterable[Any]) -> str:
    digest = blake2b()
    for part in parts:
        digest.update(b"/" if part is None else np.ascontiguousarray(part).tobytes() + b"/")
    return digest.hexdigest()
