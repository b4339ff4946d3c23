"""The ways to choose feature classes (report 6.2 and A.1.1)."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from typing import Protocol

import numpy as np

from polycrf import _core
from polycrf.analysis.selection.trials import Trials, View
from polycrf.analysis.similarity import kolmogorov_smirnov, transition_name
from polycrf.analysis.weights import largest
from polycrf.checks import check_count
from polycrf.corpus.columns import Integers
from polycrf.crf import Job
from polycrf.errors import InputError

# One run cannot tell a smaller fall in the score from chance.
_CLEAR_HARM = 0.01


@dataclass(frozen=True)
class Step:
    """A class, the held-out score with it, and how far that is above the score without it."""

    name: str
    score: float
    change: float
    instances: tuple[str, ...] | None = None
    """The features that were taken, unless the whole class was."""
    transition: str | None = None
    """What those were taken for."""


@dataclass(frozen=True)
class Verdict:
    """What a method found: its steps in each run, those that it keeps, and their score."""

    runs: list[list[Step]]
    chosen: list[Step]
    score: float
    toxic: list[str]


class Method(Protocol):
    def run(self, trials: Trials, pool: Sequence[str]) -> Verdict: ...


@dataclass(frozen=True)
class Forward:
    """Add the class that helps most, again and again, and keep those up to the peak (6.2.2).

    It ends after `steps` classes, or `patience` steps past the peak; by default with the last.
    """

    steps: int | None = None
    patience: int | None = None

    def __post_init__(self) -> None:
        for name in ("steps", "patience"):
            if getattr(self, name) is not None:
                check_count(name, getattr(self, name))

    def run(self, trials: Trials, pool: Sequence[str]) -> Verdict:
        taken: list[Step] = []
        for step in islice(self._steps(trials, list(pool)), self.steps):
            taken.append(step)
            if len(taken) - len(_to_peak(taken)) == self.patience:
                break
        chosen = _to_peak(taken)
        toxic = _toxic([taken]) if len(taken) == len(pool) else []
        kept = {step.name for step in chosen}
        return Verdict([taken], chosen, chosen[-1].score, [n for n in toxic if n not in kept])

    def _steps(self, trials: Trials, pool: list[str]) -> Iterator[Step]:
        return _forward(trials, pool)


@dataclass(frozen=True)
class Alone:
    """Train on each class by itself, and keep those that beat no features at all (6.2.4)."""

    def run(self, trials: Trials, pool: Sequence[str]) -> Verdict:
        nothing = _score(trials, [])
        outcomes = trials.outcomes([View().plus(name) for name in pool], "Trying each class")
        ranked = sorted(zip(outcomes, pool, strict=True), reverse=True)
        steps = [Step(name, score, score - nothing) for (score, _), name in ranked]
        chosen = [step for step in steps if step.change > 0] or steps[:1]
        return Verdict([steps], chosen, _score(trials, chosen), [])


@dataclass(frozen=True)
class Toxic:
    """Select forward `runs` times, on other bags and penalties, and drop only the classes that in
    most runs came in the last quarter and lowered the score (6.2.5)."""

    runs: int = 3

    def __post_init__(self) -> None:
        check_count("runs", self.runs, 1, 1000)

    def run(self, trials: Trials, pool: Sequence[str]) -> Verdict:
        runs = [
            list(_forward(trials.varied(run), list(pool), f"Run {run + 1} of {self.runs}. "))
            for run in range(self.runs)
        ]
        toxic = _toxic(runs)
        chosen = [step for step in runs[0] if step.name not in toxic]
        return Verdict(runs, chosen, _score(trials, chosen), toxic)


@dataclass(frozen=True)
class Advanced(Forward):
    """Take the best whole class, and then parts of classes, each for the label transition with the
    most held-out errors (A.1.1).

    A part is the `instances` features with the largest weights for that transition, from the class
    whose weights there are least like those of the last whole class. With `alternate`, a whole
    class follows each part.
    """

    instances: int = 100
    alternate: bool = False

    def __post_init__(self) -> None:
        super().__post_init__()
        check_count("instances", self.instances)

    def _steps(self, trials: Trials, pool: list[str]) -> Iterator[Step]:
        classes, class_of = trials.classes
        references, labels = _references(trials), trials.prepared.labels.names
        view, score, whole, total = View(), _score(trials, []), None, len(pool)
        while pool:
            task = f"Choosing class {total - len(pool) + 1} of {total}"
            if whole is None or (self.alternate and (total - len(pool)) % 2 == 0):
                place, outcome = trials.best(view, list(map(view.plus, pool)), task)
                whole = pool.pop(place)
                view, step = view.plus(whole), Step(whole, outcome.score, outcome.score - score)
            else:
                earlier, later = _worst_transition(trials, view, task)
                weights = [model.edges()[:, earlier, later] for model in references]
                distances = kolmogorov_smirnov(weights[-1], class_of, classes)
                unlike: dict[str, float] = {}
                if whole in distances.classes:
                    row = distances.scaled[distances.classes.index(whole)]
                    unlike = dict(zip(distances.classes, row.tolist(), strict=True))
                name = max(pool, key=lambda name: unlike.get(name, -1))
                pool.remove(name)
                own = class_of == classes.index(name)
                parts = [largest(np.abs(each) * own, self.instances) for each in weights]
                view = _with_instances(view, parts[: len(trials.splits)])
                reached = trials.outcomes([view], task)[0].score
                names = trials.prepared.task.job.store.vocabulary.names(parts[-1])
                transition = transition_name(labels[earlier], labels[later])
                step = Step(name, reached, reached - score, tuple(names), transition)
            score = step.score
            yield step


def _forward(trials: Trials, pool: list[str], heading: str = "") -> Iterator[Step]:
    view, score, total = View(), _score(trials, []), len(pool)
    while pool:
        task = f"{heading}Choosing class {total - len(pool) + 1} of {total}"
        place, outcome = trials.best(view, list(map(view.plus, pool)), task)
        view = view.plus(pool[place])
        yield Step(pool.pop(place), outcome.score, outcome.score - score)
        score = outcome.score


def _score(trials: Trials, steps: Sequence[Step]) -> float:
    view = View(frozenset(step.name for step in steps))
    return trials.outcomes([view], "Scoring a set of classes")[0].score


def _to_peak(steps: list[Step]) -> list[Step]:
    return steps[: int(np.argmax([step.score for step in steps])) + 1]


def _toxic(runs: Sequence[Sequence[Step]]) -> list[str]:
    late = (step for run in runs for step in run[max(1, 3 * len(run) // 4) :][::-1])
    least = _CLEAR_HARM if len(runs) == 1 else 0
    counts = Counter(step.name for step in late if step.change < -least)
    return [name for name, count in counts.most_common() if 2 * count > len(runs)]


def _references(trials: Trials) -> list[_core.Model]:
    """Models with a weight for every feature and transition that were seen together: one for each
    split, so that no held-out token has a say, and last the one on all training data."""
    task = trials.prepared.task
    jobs = [split.job for split in trials.splits]
    jobs += [task.job] * (jobs[-1] is not task.job)

    def make(number: int) -> Job:
        job = jobs[number]
        settings = replace(job.settings, transition_classes="all", all_possible_states=False)
        return replace(job, settings=settings, edge_features=None)

    return [fit.model for fit in task.fit_all(len(jobs), make)]


def _worst_transition(trials: Trials, view: View, task: str) -> tuple[int, int]:
    """The gold transition whose error rate, times its count, is highest; of equals, the rarest."""
    count = len(trials.prepared.labels.names)
    seen, errors = np.zeros((2, count * count))
    for split, model in zip(trials.splits, trials.models(view, task), strict=True):
        gold, wrong = split.gold, trials.path(split, model) != split.gold
        later = np.setdiff1d(np.flatnonzero(gold >= 0), split.store.offsets)
        later = later[gold[later - 1] >= 0]
        pairs = gold[later - 1] * count + gold[later]
        seen += np.bincount(pairs, minlength=len(seen))
        errors += np.bincount(pairs, wrong[later - 1] | wrong[later], len(seen))
    if not seen.any():
        raise InputError("the held-out data has no two labelled tokens in a row: use more of it")
    return divmod(int(np.lexsort((seen, -errors, seen == 0))[0]), count)


def _with_instances(view: View, parts: Sequence[Integers]) -> View:
    before = view.instances or [np.zeros(0, np.intp)] * len(parts)
    return replace(view, instances=tuple(map(np.append, before, parts)))
