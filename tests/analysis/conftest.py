import numpy as np
import pytest

import polycrf
from polycrf.features import ExtraColumn

USEFUL, MISLEADING, NOISE, WEAK = (f"COLUMN-{number}-TOKEN" for number in "2345")


def planted_corpus(seed, misleading_holds):
    """Column 2 tells the label on 19 tokens in 20, and 5 on some more. Column 3 tells it always or
    never, and 4 is noise."""
    random = np.random.default_rng(seed)

    def token():
        name = bool(random.random() < 0.3)
        return (
            f"w{random.integers(30)}",
            str(name ^ (random.random() < 0.05)),
            str(name == misleading_holds),
            str(random.integers(3)),
            str(name) if random.random() < 0.5 else "unknown",
            "B-PER" if name else "O",
        )

    return polycrf.Corpus.from_sentences([[token() for _ in range(8)] for _ in range(80)])


@pytest.fixture(scope="session")
def planted():
    """Training and dev data, the features of their columns, and those features' classes."""

    class Planted:
        train, dev = planted_corpus(1, True), planted_corpus(2, False)
        features = tuple(map(ExtraColumn, "2345"))
        useful, misleading, noise, weak = USEFUL, MISLEADING, NOISE, WEAK

    return Planted


@pytest.fixture(scope="session")
def examples(request):
    return request.config.rootpath / "examples"


@pytest.fixture(scope="session")
def corpus(examples):
    return polycrf.read(examples / "train.conll")


@pytest.fixture(scope="session")
def dev(examples):
    return polycrf.read(examples / "test.conll")


@pytest.fixture(scope="session")
def tagger(corpus):
    return polycrf.train(corpus, features="report", transition_classes=["P3", "PATTERN", "STEM"])
