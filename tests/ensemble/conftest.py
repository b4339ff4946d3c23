import numpy as np
import pytest

from polycrf import Corpus
from polycrf.tagger import prepare

NAMES = ["Ann", "Bill", "Mark", "Rose", "Will", "Sue", "Pat", "Grant"]
WORDS = ["ask", "the", "to", "call", "bill", "mark", "rose", "will", "Will", "Mark", "Rose", "it"]


def invent(seed, count):
    """Sentences in which some words are names only now and then, so that members disagree."""
    random, sentences = np.random.default_rng(seed), []
    for _ in range(count):
        sentence = []
        for _ in range(random.integers(1, 7)):
            if random.random() < 0.25:
                names = random.choice(NAMES, random.integers(1, 3)).tolist()
                sentence += zip(names, ["B-PER", "I-PER"], strict=False)
            else:
                sentence.append((str(random.choice(WORDS)), "O"))
        sentences.append(sentence)
    return sentences


@pytest.fixture(scope="session")
def sentences():
    return invent(0, 80)


@pytest.fixture(scope="session")
def corpus(sentences):
    return Corpus.from_sentences(sentences)


@pytest.fixture(scope="session")
def unseen():
    return Corpus.from_sentences(invent(1, 60))


@pytest.fixture(scope="session")
def prepared(corpus):
    return prepare(corpus, features="report", c2=0.1, max_iterations=30)


@pytest.fixture(scope="session")
def task(prepared):
    return prepared.task
