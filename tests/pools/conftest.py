"""A small random task, and CRFs' distributions on it by listing every path."""

from itertools import product

import numpy as np
import pytest

from polycrf import _core
from polycrf.crf import Job, Settings, Targets, Task

LABELS = ("O", "B-X", "I-X", "B-Y")


class Toy:
    """Sequences of one to four tokens, whose labels follow their words but not always."""

    def __init__(self, sequences=30):
        random = np.random.default_rng(0)
        self.X, self.paths = [], []
        for length in random.integers(1, 5, sequences):
            words = random.integers(0, 8, length)
            noisy = np.where(random.random(length) < 0.3, random.integers(0, 4, length), words % 4)
            padded = ["^", *map(str, words), "$"]
            self.paths.append(tuple(noisy.tolist()))
            self.X.append(
                [
                    {"w": word, "prev_w": before, "next_w": after, "size": random.normal()}
                    for before, word, after in zip(padded, padded[1:], padded[2:], strict=False)
                ]
            )
        self.y = [[LABELS[label] for label in path] for path in self.paths]
        self.store = _core.read_sequences(self.X)
        self.targets = Targets(len(LABELS), np.concatenate(self.paths))

    def task(self, **settings):
        return Task(Job(self.store, self.targets, Settings(**settings)), LABELS)

    def random_model(self, seed, edge_features=(), labels=4):
        normal = np.random.default_rng(seed).normal
        state = normal(size=(len(self.store.vocabulary), labels))
        edges = normal(size=(len(edge_features), labels, labels))
        return _core.Model(state, normal(size=(labels, labels)), edge_features, edges)

    def distribution(self, model, sequence):
        """Each path's probability."""
        values = np.zeros((len(self.paths[sequence]), model.features))
        tokens = self.store.features(*self.store.offsets[sequence : sequence + 2])
        for row, features in zip(values, tokens, strict=True):
            for name, value in features:
                row[self.store.vocabulary.find(name)] = value
        state = values @ model.state()
        pairs = np.tensordot(values[:, model.edge_features()], model.edges(), 1)
        pairs += model.transitions()
        paths = np.array(list(product(range(model.labels), repeat=len(values))))
        at = np.arange(len(values))
        scores = state[at, paths].sum(1) + pairs[at[1:], paths[:, :-1], paths[:, 1:]].sum(1)
        masses = np.exp(scores - scores.max())
        return dict(zip(map(tuple, paths.tolist()), masses / masses.sum(), strict=True))


@pytest.fixture(scope="session")
def toy():
    return Toy()
