"""Starting and resuming an experiment."""

import inspect
import shutil
import tempfile
import weakref
from collections.abc import Sequence
from dataclasses import asdict
from typing import TYPE_CHECKING, Any

import numpy as np

from polycrf import _core
from polycrf.checks import check_type
from polycrf.corpus import Corpus
from polycrf.crf import Recipe, derive_seed
from polycrf.crf.training import check_threads
from polycrf.ensemble import Agenda, IndependentRecipe, NBest, Specialists, to_json
from polycrf.ensemble.recipes import Voted
from polycrf.ensemble.registry import strategies
from polycrf.errors import InputError
from polycrf.experiment.folder import Folder, Place, Plan, data_arrays, digest
from polycrf.experiment.folds import Folds, KFold, Split
from polycrf.experiment.jobs import JOBS, FrozenFeatures, Order, Worker, feature_digest, fold_task
from polycrf.experiment.results import Experiment
from polycrf.features.description import describe
from polycrf.files import StrPath
from polycrf.frozen import freeze
from polycrf.progress import Progress, silent
from polycrf.tagger.preparing import Prepared, prepare

if TYPE_CHECKING:
    from concurrent.futures import Executor

_JOBS_AT_ONCE = 10_000
_NOT_TRAINING = ("corpus", "features", "threads", "progress", "settings")


def run_experiment(
    corpus: Corpus,
    folder: StrPath | None = None,
    *,
    folds: int | Folds = 10,
    ensemble: Recipe | None = None,
    executor: "Executor | None" = None,
    keep_models: bool = True,
    seed: int = 0,
    threads: int | None = None,
    progress: Progress = silent,
    **options: Any,
) -> Experiment:
    """Train `ensemble`, or one CRF, on each fold. Jobs that `folder` holds are not done again.

    Args:
        folder: new, empty, or of this same experiment. None lasts as long as the result does.
        folds: a number for `KFold`, or `KByTwo`, `HeldOut` or `AllData`.
        executor: where jobs run, such as a `dask_executor`; by default on this machine's cores.
        keep_models: False keeps predictions alone, which serve all but `Experiment.tagger`,
            other corpora and the vote by marginals.
        seed: decides the folds and the members. Nothing else does, wherever the jobs run.
        threads: in all; or, with an executor, for each job, where the default is 1.
        features, c2 and the other options of `polycrf.train`, which are used as they are given.
    """
    check_type(corpus, Corpus, "a corpus, as polycrf.read gives")
    check_threads(threads)
    recipe = None if ensemble is None else strategies([ensemble], "ensemble", Recipe)[0]
    # What nbest keeps is the result of its vote.
    vote = recipe.vote if isinstance(recipe, Voted) and not isinstance(recipe, NBest) else None
    if vote and vote.takes_marginals and not keep_models:
        raise InputError("a vote by marginals needs the models: keep them, or choose another vote")
    split = (folds if isinstance(folds, Folds) else KFold(folds)).divide(corpus, seed)
    prepared = prepare(split.corpus, seed=seed, threads=threads, progress=progress, **options)
    plan, settings = _plan(prepared, split, recipe), _settings(prepared, split, recipe, options)

    files = Folder(tempfile.mkdtemp(prefix="polycrf-") if folder is None else folder)
    if folder is None:
        weakref.finalize(files, shutil.rmtree, files.path, ignore_errors=True)
    is_new, strategy = files.claim(settings), prepared.features
    try:
        if not files.is_planned:
            freeze(split.corpus, files.corpus_path, features=FrozenFeatures(lambda: strategy))
            files.write_plan(plan)
        del prepared
        pending, total = files.pending(keep_models), len(files.plan.places())
        if executor is not None:
            where = str(files.path), files.identity, _core.__version__
            order = Order(*where, keep_models, threads or 1, recipe)
            _distribute(executor, order, pending, total, progress)
        elif pending:
            Worker(files, recipe, keep_models).do(pending, threads, progress)
    except (InputError, MemoryError):
        if is_new:  # settings that cannot run do not stand in the way of better ones
            files.release()
        raise
    progress(JOBS, total, total)
    files.tidy()
    return Experiment(files, features=strategy, threads=threads)


def _settings(
    prepared: Prepared, split: Split, recipe: Recipe | None, options: dict[str, Any]
) -> dict[str, Any]:
    """All that decides the result, with defaults spelled out."""
    defaults = {name: own.default for name, own in inspect.signature(prepare).parameters.items()}
    resolved = {"seed": prepared.seed, "scheme": prepared.labels.scheme}
    training = defaults | options | resolved | asdict(prepared.task.job.settings)
    return {
        "data": digest(data_arrays(split.corpus)),
        "features": feature_digest(prepared.task.job.store),
        "folds": split.description,
        "ensemble": to_json(recipe),
        "training": {n: to_json(value) for n, value in training.items() if n not in _NOT_TRAINING},
    }


def _plan(prepared: Prepared, split: Split, recipe: Recipe | None) -> Plan:
    """Work out the jobs, and so refuse what cannot run before anything is written."""
    whole, labels, count = prepared.task, prepared.labels, len(split.tests)
    # A lone fold has the seed of `polycrf.train`, and so gives its model.
    seed = whole.job.seed
    seeds = [seed] if count == 1 else [derive_seed(seed, "fold", fold) for fold in range(count)]
    tasks = (fold_task(whole, split, fold, seeds[fold]) for fold in range(count))
    first, members, vote = next(tasks), None, None
    if isinstance(recipe, Voted):
        recipe.vote.start(Agenda.of(first))
        if isinstance(recipe, IndependentRecipe) and _members_stand_alone(recipe):
            members = [len(recipe.jobs(first)), *(len(recipe.jobs(task)) for task in tasks)]
            vote = to_json(recipe.vote)
    reference = np.where(labels.known, labels.ids, 0).astype(np.int16)
    offsets, features = whole.job.store.offsets, describe(prepared.features)
    return Plan(
        split, members, seeds, labels.names, labels.scheme, offsets, reference, vote, features
    )


def _members_stand_alone(recipe: Voted) -> bool:
    """Whether neither the number of members nor where each votes depends on the others."""
    if isinstance(recipe, Specialists):
        return not recipe.selective
    return type(recipe).combine is Voted.combine and getattr(recipe, "level_off", None) is None


def _distribute(
    executor: "Executor", order: Order, places: Sequence[Place], total: int, progress: Progress
) -> None:
    from concurrent.futures import as_completed

    done = total - len(places)
    progress(JOBS, done, total)
    for first in range(0, len(places), _JOBS_AT_ONCE):
        futures = []
        try:
            for place in places[first : first + _JOBS_AT_ONCE]:
                futures.append(executor.submit(order, place))
            for future in as_completed(futures):
                future.result()
                done += 1
                progress(JOBS, done, total)
        finally:
            for future in futures:
                future.cancel()
