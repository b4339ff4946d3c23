"""A feature set taken apart: which part gives which classes, and what each costs (report A.2)."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from functools import partial
from time import process_time
from timeit import repeat

import numpy as np

from polycrf import _core
from polycrf.corpus import Corpus
from polycrf.errors import InputError
from polycrf.features import Combination, Only, SentenceFunction, Strategy, Window, extract
from polycrf.progress import Progress
from polycrf.tagger import Prepared

_TIMINGS = 5


@dataclass(frozen=True)
class Cost:
    """The seconds of processor time that a class adds to tagging a million tokens."""

    extraction: float
    """Of the strategy that gives the class, which may give others in the same time."""
    decoding: float


class Parts:
    """The smallest strategies inside a feature set, and their classes on a corpus."""

    def __init__(self, features: Strategy, corpus: Corpus) -> None:
        self._classes = [
            (part, extract(corpus, part).vocabulary.classes()[0]) for part in _leaves(features)
        ]

    def giving(self, classes: Collection[str]) -> Combination:
        """The parts without which some of these classes would be missing."""
        wanted = set(classes)
        return Combination(tuple(p for p, own in self._classes if not wanted.isdisjoint(own)))

    def costs(
        self, prepared: Prepared, classes: Sequence[str], progress: Progress
    ) -> dict[str, Cost]:
        """Time each class alone on the training data, beyond the time with no class at all."""
        corpus, job = prepared.corpus, prepared.task.job
        names, class_of = job.store.vocabulary.classes()
        labels = job.targets.count

        def seconds(chosen: Collection[str]) -> np.ndarray:
            mask = np.isin(class_of, [names.index(name) for name in chosen])
            vocabulary = job.store.vocabulary.take(np.flatnonzero(mask))
            strategy = self.giving(chosen)
            extraction = partial(extract, corpus, strategy, vocabulary=vocabulary)
            state = np.ones((len(vocabulary), labels))
            model = _core.Model(state, np.zeros((labels, labels)), [], [])
            decoding = partial(_core.best_paths, [model], extraction(), None, 1)
            return np.array([_least_time(extraction), _least_time(decoding)])

        base, costs = seconds([]), {}
        for done, name in enumerate(classes):
            progress("Timing feature classes", done, len(classes))
            added = np.maximum(seconds([name]) - base, 0) * 1e6 / corpus.token_count
            costs[name] = Cost(*added.tolist())
        return costs


def _least_time(work: Callable[[], object]) -> float:
    return min(repeat(work, timer=process_time, number=1, repeat=_TIMINGS))


def _leaves(strategy: Strategy) -> list[Strategy]:
    match strategy:
        case Combination(parts):
            return [leaf for part in parts for leaf in _leaves(part)]
        case Window(inner, offsets):
            return [Window(leaf, (offset,)) for offset in offsets for leaf in _leaves(inner)]
        case Only(inner, classes, instances):
            return [Only(leaf, classes, instances) for leaf in _leaves(inner)]
        case SentenceFunction(with_features=True):
            raise InputError(
                f"{strategy.name} reads other features, so it would change as selection drops"
                " them: select without it"
            )
    return [strategy]
