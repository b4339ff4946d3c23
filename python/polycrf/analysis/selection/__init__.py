"""Choosing feature classes on held-out data (report 6.2, A.1.1 and A.2)."""

from collections.abc import Collection
from typing import Any

from polycrf.analysis.selection.checkpoint import Checkpoint
from polycrf.analysis.selection.methods import Advanced, Alone, Forward, Method, Step, Toxic
from polycrf.analysis.selection.parts import Cost, Parts
from polycrf.analysis.selection.result import Selection
from polycrf.analysis.selection.trials import Split, Trials, View, fold_splits
from polycrf.analysis.usage import WEIGHTS, Usage
from polycrf.corpus import Corpus, Scheme
from polycrf.errors import InputError
from polycrf.evaluation.scores import DEFAULT_METRIC, METRICS, checked_metric
from polycrf.experiment import KByTwo, KFold
from polycrf.features import Features, Only
from polycrf.files import StrPath
from polycrf.tagger import prepare

__all__ = ["Advanced", "Alone", "Cost", "Forward", "Selection", "Step", "Toxic", "select"]

METHODS: dict[str, type[Method]] = {
    "forward": Forward,
    "alone": Alone,
    "toxic": Toxic,
    "advanced": Advanced,
}
DEFAULT_FOLDS = 3
# The work grows with the square of the number of classes, and the report's set has the fewest.
DEFAULT_CANDIDATES = "report"


def select(
    corpus: Corpus,
    dev: Corpus | None = None,
    *,
    features: Features = DEFAULT_CANDIDATES,
    method: Method | str = "forward",
    folds: int | KFold | KByTwo | None = None,
    metric: str = DEFAULT_METRIC,
    classes: Collection[str] | None = None,
    weights: Collection[str] = WEIGHTS,
    quick: bool = False,
    costs: bool = False,
    checkpoint: StrPath | None = None,
    **options: Any,
) -> Selection:
    """Choose among the feature classes of a labelled corpus, by their score on `dev`.

    Args:
        features: the set to choose from.
        method: `Forward()`, `Alone()`, `Toxic()` or `Advanced()`, or its name in lower case.
        folds: without `dev`, a number of folds, 3 by default, or such as `KFold(5, "thread")`.
        metric: "not_o_f1", "entity_f1" or "accuracy".
        classes: the candidates; by default all.
        weights: only classes that are "light", "middle" or "heavy", as listed, are candidates.
        quick: stop candidates early. That halves the time, but may miss a round's best class.
        costs: also time each candidate's extraction and decoding.
        checkpoint: a file that keeps finished trials, from which a later call goes on.
        options: `c2`, `seed`, `threads`, `progress` and the like, as for `train`.
    """
    if isinstance(method, str):
        method = METHODS[_one_of(method, METHODS, "method")]()
    checked_metric(metric)
    if folds is not None and dev is not None:
        raise InputError("select on dev data or on folds, not on both")
    if not isinstance(folds, KFold | KByTwo):
        folds = KFold(DEFAULT_FOLDS if folds is None else folds)
    finished = Checkpoint(checkpoint)
    prepared = prepare(corpus, features=features, **options)
    if metric == "entity_f1" and prepared.labels.scheme is Scheme.PLAIN:
        raise InputError("plain tags have no entities: choose the metric not_o_f1 or accuracy")
    task, usage = prepared.task, Usage.of(prepared.task.job.store)
    pool = _candidates(usage, classes, weights)
    parts = Parts(prepared.features, corpus)
    splits = fold_splits(prepared, folds) if dev is None else [Split.of(prepared, dev, task.job)]
    trials = Trials(prepared, splits, metric, finished, quick)
    with_all = trials.outcomes([View(frozenset(usage.classes))], "Scoring all classes")[0].score
    verdict = method.run(trials, pool)
    chosen = [step.name for step in verdict.chosen]
    kept = Only(
        parts.giving(chosen),
        tuple(step.name for step in verdict.chosen if step.instances is None),
        tuple(name for step in verdict.chosen for name in step.instances or ()),
    )
    return Selection(
        type(method).__name__.lower(),
        METRICS[metric],
        kept,
        verdict.score,
        with_all,
        verdict.runs,
        chosen,
        verdict.toxic,
        usage,
        parts.costs(prepared, pool, task.progress) if costs else {},
    )


def _candidates(
    usage: Usage, classes: Collection[str] | None, weights: Collection[str]
) -> list[str]:
    def listed(names: Collection[str], known: Collection[str], kind: str) -> set[str]:
        return {
            _one_of(name, known, kind) for name in ([names] if isinstance(names, str) else names)
        }

    wanted = listed(usage.classes if classes is None else classes, usage.classes, "feature class")
    kinds = listed(weights, WEIGHTS, "weight")
    pairs = zip(usage.classes, usage.weights, strict=True)
    if pool := [name for name, weight in pairs if name in wanted and weight in kinds]:
        return pool
    raise InputError("no feature class is left to choose from: allow more classes or weights")


def _one_of(name: str, known: Collection[str], kind: str) -> str:
    """The known name, which may be typed in another letter case unless two differ only in that."""
    alike = [name] if name in known else [k for k in known if k.lower() == str(name).lower()]
    if len(alike) != 1:
        raise InputError(f"there is no {kind} {name!r}; choose from {', '.join(known)}")
    return alike[0]
