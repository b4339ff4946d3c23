"""The tasks of Cohn, Smith and Osborne's talk (2005), with features like theirs."""

from dataclasses import dataclass, replace
from functools import cache

import numpy as np

import polycrf
from polycrf.corpus import Column, Labels, Scheme
from polycrf.crf import Job, Request, Settings, Targets, Task
from polycrf.evaluation import Scorer
from polycrf.features import Combination, ExtraColumn, Window, WordRule, extract, inside

JOINT_TOKENS = 50_000
POS_TRAINING_SENTENCES = 7_300
POS_COLUMN = "2"


@dataclass(frozen=True)
class Bigram:
    """The word or tag at a token, joined to the one that is `step` away, 1 or -1."""

    step: int

    def add_to(self, extraction):
        ids, values = extraction.words.ids.astype(np.int64), [*extraction.words.values, ""]
        others = np.roll(ids, -self.step)
        starts, ends = extraction.corpus.sequences["sentence"].T
        others[starts if self.step < 0 else ends - 1] = len(values) - 1
        pairs, choices = np.unique(ids * len(values) + others, return_inverse=True)
        name = "PREV-BIGRAM" if self.step < 0 else "NEXT-BIGRAM"
        own, other = (part.tolist() for part in np.divmod(pairs, len(values)))
        rows = ([f"{name}({values[a]} {values[b]})"] for a, b in zip(own, other, strict=True))
        extraction.add_table(rows, choices)


class Endings:
    """Neighbours' endings, alone and in pairs. They stand in for the neighbours' tags, which a
    binary CRF cannot see through its transitions. A short word is its own ending."""

    def add_to(self, extraction):
        def two_letters(word):
            return (word[-2:] if len(word) > 3 else word).lower()

        def kind(word):
            if len(word) <= 3:
                return word.lower()
            return word[-1] if word[0].islower() else "A" if word[0].isupper() else "0"

        around = Window(WordRule("TOKEN", "token"), (-2, -1, 1, 2))
        for prefix, ending in (("ENDING-", two_letters), ("KIND-", kind)):
            view = extraction.at(0, prefix, extraction.words.map(ending))
            Combination((around, Bigram(-1), Bigram(1))).add_to(view)


def features(with_tags):
    """Words, and perhaps parts of speech, alone and in pairs in a window of five; and spelling."""
    token, shape = WordRule("TOKEN", "token"), WordRule("SHAPE", "summarized-pattern")
    spelling = (
        shape,
        WordRule("LOWER-CASE", "lower-case"),
        WordRule("IS-CAPITALIZED", "is-capitalized"),
        WordRule("WORD-WITH-DIGITS", "letters-and-digits"),
        inside("INTERNAL-HYPHEN", "-"),
        *(WordRule(f"P{size}", "prefix", (str(size),)) for size in (1, 2, 3, 4)),
        *(WordRule(f"S{size}", "suffix", (str(size),)) for size in (1, 2, 3, 4)),
    )
    grams = Combination((Window(token, (-2, -1, 0, 1, 2)), Bigram(-1), Bigram(1)))
    tags = [ExtraColumn(POS_COLUMN, grams)] if with_tags else []
    return Combination((*spelling, Window(shape), grams, *tags))


class Problem:
    """A training task, and the splits that it is scored on."""

    def __init__(self, train, with_tags=False, more=(), **splits):
        strategy, labels = Combination((features(with_tags), *more)), train.labels
        store = extract(train, strategy)
        # As in CRFs of the time, a feature has weights only for the labels it was seen with.
        settings = Settings(all_possible_states=False)
        job = Job(store, Targets(len(labels.names), labels.ids), settings)
        self.task, self.scheme, self.corpora = Task(job, labels.names), labels.scheme, splits
        self.stores = {
            name: extract(corpus, strategy, vocabulary=store.vocabulary)
            for name, corpus in splits.items()
        }

    def with_settings(self, **changes):
        job = self.task.job
        return replace(self.task, job=replace(job, settings=replace(job.settings, **changes)))

    def score(self, predictor, split):
        """Entity F1 for names, and accuracy for tags, in percent."""
        path = predictor.predict(Request(self.stores[split])).path.astype(np.int32)
        scores = Scorer(self.corpora[split]).score(Labels(self.task.labels, path, self.scheme))
        return 100 * (scores.accuracy if self.scheme is Scheme.PLAIN else scores.entity.f1)


@cache
def names(data):
    """CoNLL-2003 with its eight IOB1 labels."""
    train, dev, test = (
        polycrf.read(f"{data}/conll2003/{split}.conll") for split in ("train", "dev", "test")
    )
    return Problem(train, with_tags=True, dev=dev, test=test)


def _conll2000(data, label_of):
    for split in ("train", "test"):
        corpus = polycrf.read(f"{data}/conll2000/{split}.conll")
        labels = Column.of(map(label_of, corpus.columns[POS_COLUMN], corpus.labels.strings()))
        plain = Labels(tuple(labels.values), labels.ids.astype(np.int32), Scheme.PLAIN)
        yield replace(corpus, labels=plain)


def _first(corpus, sentences):
    part = corpus.take(slice(sentences), "sentence")
    return replace(part, labels=part.labels.compact())


def tags(data, label_of=lambda tag, chunk: tag):
    """CoNLL-2000's parts of speech, with the end of its training set as the development set."""
    train, test = _conll2000(data, label_of)
    dev = train.take(slice(POS_TRAINING_SENTENCES, None), "sentence")
    return Problem(_first(train, POS_TRAINING_SENTENCES), dev=dev, test=test)


def five_tags(data):
    """Noun, verb, adjective, adverb or other."""
    classes = {"NN": "N", "VB": "V", "JJ": "J", "RB": "R"}
    return tags(data, lambda tag, chunk: classes.get(tag[:2], "O"))


def _joint_splits(data):
    return _conll2000(data, lambda tag, chunk: f"{tag}/{chunk[0] if 'NP' in chunk else 'O'}")


def joint(data, *more):
    """Parts of speech crossed with NP chunks, in the sentences of the first 50,000 tokens."""
    train, test = _joint_splits(data)
    sentences = int(np.searchsorted(train.sequences["sentence"][:, 1], JOINT_TOKENS, "right"))
    dev = train.take(slice(POS_TRAINING_SENTENCES, None), "sentence")
    return Problem(_first(train, sentences), more=more, dev=dev, test=test)


def whole_joint(data):
    """The same on the whole training set, which alone has all of the talk's 118 labels."""
    train, test = _joint_splits(data)
    return Problem(train, test=test)
