"""Which part of a corpus each fold of an experiment is tested on (report 2.3.3 and 5.1.1)."""

from dataclasses import dataclass
from typing import Protocol, runtime_checkable

import numpy as np

from polycrf.checks import check_count
from polycrf.corpus import Corpus
from polycrf.corpus.columns import Integers, running_totals, tokens_in
from polycrf.crf import derive_seed
from polycrf.crf.training import Mask
from polycrf.errors import InputError

MAX_FOLDS = 1000


@dataclass(frozen=True, eq=False)
class Split:
    """Fold f is tested on the sequences `tests[f]` of type `unit`, and trains on the rest."""

    corpus: Corpus
    unit: str
    tests: Mask
    description: str

    def tokens(self, units: Mask) -> Mask:
        """Which of the corpus's tokens are in these units."""
        inside = np.zeros(self.corpus.token_count, bool)
        inside[tokens_in(self.corpus.ranges(self.unit)[units])] = True
        return inside

    def tested_sequences(self, fold: int, offsets: Integers) -> Mask:
        """Which sequences of a store a fold is tested on. None may be on both sides."""
        before = running_totals(self.tokens(self.tests[fold]))
        tested = np.diff(before[offsets])
        if ((tested > 0) & (tested < np.diff(offsets))).any():
            raise InputError(
                f"a split by {self.unit} would cut the sequences that the model trains on:"
                " split by document"
            )
        return np.asarray(tested > 0)


@runtime_checkable
class Folds(Protocol):
    """A way to divide a corpus into training and test parts."""

    def divide(self, corpus: Corpus, seed: int) -> Split: ...


@dataclass(frozen=True)
class KFold:
    """`k` parts, each tested once.

    `by` is "sentence", "document", "thread" or another sequence type of the corpus. By default it
    is "document", unless there is only one. `stratify` evens out the labels over the parts.
    """

    k: int = 10
    by: str | None = None
    stratify: bool = False

    def __post_init__(self) -> None:
        check_count("the number of folds", self.k, 2, MAX_FOLDS)

    def divide(self, corpus: Corpus, seed: int) -> Split:
        return _dealt(corpus, self, self.k, [derive_seed(seed, "folds")], f"{self.k} folds")


@dataclass(frozen=True)
class KByTwo:
    """`k` different halvings, each tested both ways: 2k folds. The rest is as in `KFold`."""

    k: int = 5
    by: str | None = None
    stratify: bool = False

    def __post_init__(self) -> None:
        check_count("the number of halvings", self.k, 1, MAX_FOLDS // 2)

    def divide(self, corpus: Corpus, seed: int) -> Split:
        seeds = [derive_seed(seed, "halves", halving) for halving in range(self.k)]
        return _dealt(corpus, self, 2, seeds, f"{self.k} by 2 folds")


@dataclass(frozen=True, eq=False)
class HeldOut:
    """One fold, which trains on all the data and is tested on the corpus `test`."""

    test: Corpus

    def divide(self, corpus: Corpus, seed: int) -> Split:
        for part, use in ((corpus, "train"), (self.test, "test")):
            if part.labels is None or not part.labels.known.any():
                source = part.documents[0].source if len(part.documents) else None
                raise InputError(f"there are no labels to {use} on", source)
        both = corpus + self.test
        tests = np.arange(len(both.documents)) >= len(corpus.documents)
        return Split(
            both, "document", tests[None], f"{len(self.test.documents):,} held-out documents"
        )


@dataclass(frozen=True)
class AllData:
    """One fold with no test part, to be scored out of bag or on another corpus."""

    def divide(self, corpus: Corpus, seed: int) -> Split:
        return Split(corpus, "document", np.zeros((1, len(corpus.documents)), bool), "all the data")


def _dealt(corpus: Corpus, folds: KFold | KByTwo, parts: int, seeds: list[int], name: str) -> Split:
    by = folds.by or ("document" if len(corpus.documents) > 1 else "sentence")
    if by == "thread" and "reply" not in corpus.threads:
        raise InputError("the data has no mail headers to find threads by: split by document")
    tests = [
        corpus.partition(parts, by=by, stratify=folds.stratify, seed=seed)
        == np.arange(parts)[:, None]
        for seed in seeds
    ]
    description = f"{name} by {by}{', stratified' if folds.stratify else ''}"
    split = Split(corpus, "document" if by == "thread" else by, np.concatenate(tests), description)
    if corpus.labels is not None and (known := corpus.labels.known).any():
        for number, tested in enumerate(split.tests, start=1):
            if not known[split.tokens(tested)].any():
                raise InputError(
                    f"fold {number} has no labelled token to test on: ask for fewer folds, or"
                    " stratify them"
                )
    return split
