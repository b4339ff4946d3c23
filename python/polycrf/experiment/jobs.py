"""Doing an experiment's jobs, given nothing but its folder and its recipe."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache
from typing import Any

import numpy as np

from polycrf import _core
from polycrf.crf import Fit, Job, ModelFile, Predictor, Recipe, Request, Single, Task, grow
from polycrf.crf.training import Mask, train_each
from polycrf.ensemble import Ensemble, IndependentRecipe, to_json
from polycrf.ensemble.sampling import sequence_weights
from polycrf.ensemble.tallies import Ballot
from polycrf.ensemble.watching import Watched
from polycrf.errors import InputError
from polycrf.experiment.folder import Folder, Place, digest
from polycrf.experiment.folds import Split
from polycrf.features import Extraction, Strategy
from polycrf.features.description import restore
from polycrf.features.storage import vocabulary_arrays
from polycrf.progress import Progress, silent
from polycrf.tagger.preparing import Prepared, prepare

JOBS = "Training"


@dataclass(frozen=True)
class FrozenFeatures:
    """Stands for any strategy in an experiment's corpus, so that a worker needs no user's code."""

    strategy: Callable[[], Strategy]
    name = "the features of an experiment"

    def add_to(self, extraction: Extraction) -> None:
        self.strategy().add_to(extraction)


def feature_digest(store: _core.Store) -> str:
    """Differs if the features of any token do, or their numbers."""
    arrays = store.arrays() | vocabulary_arrays(store.vocabulary)
    return digest({name: array for name, array in arrays.items() if name != "offsets"})


def prepared_from(folder: Folder) -> Prepared:
    """The folder's whole corpus, as it was prepared when the experiment began."""
    plan = folder.plan
    features = FrozenFeatures(lambda: restore(*plan.features))
    prepared = prepare(plan.split.corpus, features=features, **folder.settings["training"])
    if feature_digest(prepared.task.job.store) != folder.settings["features"]:
        raise InputError(
            "the features are damaged, or this version of polycrf gives others: use the version"
            " that began the experiment, or run it again in another folder",
            folder.corpus_path,
        )
    return prepared


def fold_task(whole: Task, split: Split, fold: int, seed: int) -> Task:
    """A fold is the task on all the data, in which its test part has no weight."""
    tested = split.tested_sequences(fold, whole.job.store.offsets)
    weights = sequence_weights(whole.job) * ~tested
    return replace(whole, job=replace(whole.job, sequence_weights=weights, seed=seed))


def ballots_of(
    predictor: Predictor, request: Request, marginals: bool = False, sequences: Mask | None = None
) -> Iterator[Any]:
    """Each voter's predictions, on at least `sequences`. What takes no vote is one voter."""
    if isinstance(predictor, Ensemble):
        members = range(len(predictor.members))
        yield from predictor.predict(request).ballots(members, marginals, sequences)
    else:
        prediction = predictor.predict(request)
        yield prediction.marginals() if marginals else prediction.path.view(np.int16)


class Worker:
    """Trains jobs, and writes their models and predictions."""

    def __init__(self, folder: Folder, recipe: Recipe | None, keep_models: bool) -> None:
        self._folder, self._recipe, self._keep_models = folder, recipe, keep_models
        self._latest: tuple[int, Sequence[Job]] = -1, ()

    @cached_property
    def _whole(self) -> Task:
        return prepared_from(self._folder).task

    def do(self, places: Sequence[Place], threads: int | None, progress: Progress = silent) -> None:
        """Do these jobs. `progress` counts the other jobs of the plan as done."""
        total = len(self._folder.plan.places())
        first, whole = total - len(places), self._whole
        if self._folder.plan.members is None:
            for done, place in enumerate(places, start=first):
                progress(JOBS, done, total)
                self._grow(
                    place, threads, progress if total == 1 else _fixed(progress, done, total)
                )
            return
        bags: dict[int, Mask] = {}

        def make(number: int) -> Job:
            fold, member = places[number]
            job = self._jobs_of(fold)[member or 0]
            bags[number] = sequence_weights(job) > 0
            return job

        def take(number: int, fit: Fit) -> None:
            self._store(places[number], Single.of(fit), [bags.pop(number)], whole, threads=1)

        def count(_: str, done: int, __: int | None) -> None:
            progress(JOBS, first + (done if len(places) > 1 else 0), total)

        train_each(len(places), make, take, threads=threads, progress=count)

    def _task(self, fold: int) -> Task:
        plan = self._folder.plan
        return fold_task(self._whole, plan.split, fold, plan.seeds[fold])

    def _jobs_of(self, fold: int) -> Sequence[Job]:
        """Jobs mostly come fold by fold, so the latest fold's are kept."""
        assert isinstance(self._recipe, IndependentRecipe)
        latest = self._latest
        if latest[0] != fold:
            latest = self._latest = fold, self._recipe.jobs(self._task(fold))
        return latest[1]

    def _grow(self, place: Place, threads: int | None, progress: Progress) -> None:
        task = Watched.of(replace(self._task(place.fold), threads=threads, progress=progress))
        predictor = grow(task, self._recipe)
        bags = [sequence_weights(task.job) > 0]
        if isinstance(predictor, Ensemble):
            bags = list(map(task.bag_of, predictor.members))
        task.bags.clear()
        self._store(place, predictor, bags, task, threads)

    def _store(
        self,
        place: Place,
        predictor: Predictor,
        bags: Iterable[Mask],
        task: Task,
        threads: int | None,
    ) -> None:
        store, path = task.job.store, self._folder.model_path(place)
        path.parent.mkdir(exist_ok=True)
        if self._keep_models:
            user = {"kind": "experiment", "experiment": self._folder.identity, "place": place}
            file = ModelFile(
                task.labels, store.vocabulary, predictor.members, predictor.describe(), user
            )
            file.write(path, named=False)
        ballots: Iterator[Ballot]
        ballots = ballots_of(predictor, Request(store, task.constraints, task.corpus, threads))
        vote = to_json(predictor.vote) if isinstance(predictor, Ensemble) else None
        self._folder.write_predictions(place, zip(ballots, bags, strict=True), vote)


def _fixed(progress: Progress, done: int, total: int) -> Progress:
    """Shows the count of jobs while one of them reports on its own parts."""
    return lambda *_: progress(JOBS, done, total)


@dataclass(frozen=True)
class Order:
    """What another process is sent: where the experiment is, and never its data."""

    path: str
    identity: str
    version: str
    keep_models: bool
    threads: int
    recipe: Recipe | None = field(compare=False)
    """It follows from `identity`, but a class of a user's own has to travel."""

    def __call__(self, place: Place) -> None:
        _worker(self).do([place], self.threads)


@lru_cache(1)
def _worker(order: Order) -> Worker:
    if order.version != _core.__version__:
        raise InputError(
            f"a worker has polycrf {_core.__version__}, and the experiment runs on"
            f" {order.version}: install the same version everywhere"
        )
    folder = Folder(order.path)
    if not folder.is_planned or folder.identity != order.identity:
        raise InputError(
            "a worker cannot see this experiment: put the folder on a file system that all"
            " workers share, under the same path",
            order.path,
        )
    return Worker(folder, order.recipe, order.keep_models)
