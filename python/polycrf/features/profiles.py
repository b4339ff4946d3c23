"""What the informal features know of each distinct word of a corpus."""

import re
from dataclasses import dataclass, field
from functools import cached_property
from itertools import compress

import numpy as np
from numpy.typing import NDArray

from polycrf import _core
from polycrf.corpus import Column
from polycrf.corpus.columns import owners_of, ranges_of, tokens_in
from polycrf.features.categories import Category
from polycrf.features.extraction import Extraction
from polycrf.features.lexicon import SPELLINGS, Case, check_tables, english, tables_checksum

CASES = [case.name.lower() for case in Case]
_HABITS = ("common", "either", "name", "unknown")
KINDS = [f"{case}-{habit}" for case in CASES[: Case.INITIAL] for habit in _HABITS]
KINDS += CASES[Case.INITIAL :]

_PART = re.compile(r"[A-Z]{2,}(?![a-z])|[A-Z]?[a-z]+")
_SHORTEST_HALF, _LONGEST_COMPOUND = 3, 24
_WORD, _HALF = -17, -18  # the least log-probability of a word that stays whole, and of a half


@dataclass(frozen=True)
class UsesTables:
    """A strategy that needs the English tables, and refuses any but those it was made with."""

    tables: str = field(default_factory=tables_checksum, repr=False)

    def __post_init__(self) -> None:
        check_tables(self.tables)


class Profiles:
    """Arrays with an item for each of `words`, each worked out when it is first needed."""

    def __init__(self, words: list[str]) -> None:
        self.words = words
        self.cases = _core.word_cases(words)
        self.case = Category(CASES, self.cases)
        self.bare = Column.of([word.lower().lstrip("@#") or word for word in words])
        """In lower case, and without the mark of a handle."""

    @classmethod
    def of(cls, extraction: Extraction) -> "Profiles":
        """The profiles of an extraction's words, which its strategies share."""
        return extraction.once(cls, lambda: cls(list(extraction.words.values)))

    @cached_property
    def rows(self) -> NDArray[np.int64]:
        """Where the words are in the lexicon."""
        return english().find(self.bare.values)[self.bare.ids]

    @cached_property
    def log_probabilities(self) -> NDArray[np.float64]:
        """`[word, spelling]`."""
        return english().log_probabilities(self.rows)

    @cached_property
    def frequency(self) -> NDArray[np.float64]:
        """The log-probability of the commonest spelling."""
        highest: NDArray[np.float64] = np.maximum.reduce(list(self.log_probabilities.T))
        return highest

    @cached_property
    def ratio(self) -> Category:
        """The log of how much more often the word is capitalised than in lower case."""
        lower, title, _ = self.log_probabilities.T
        known = Category.binned(title - lower, -5, 4)
        return Category([*known.names, "unknown"], np.where(self.rows < 0, 10, known.ids))

    @cached_property
    def kind(self) -> Category:
        """How the word is written, and how it usually is: title-common is a capitalised "table"."""
        habits = np.digitize(self.ratio.ids, (4, 6, 10))
        spelt = self.cases < Case.INITIAL
        return Category(KINDS, np.where(spelt, self.cases * 4 + habits, self.cases + 12))

    @cached_property
    def clusters(self) -> NDArray[np.uint16]:
        """`[word, spelling]`."""
        found: NDArray[np.uint16] = english().clusters[self.rows]
        return found

    @cached_property
    def cluster(self) -> NDArray[np.uint16]:
        """The cluster of the word as it is written, or else capitalised, or else in lower case."""
        lower, title, _ = self.clusters.T
        own = self.clusters[np.arange(len(self.words)), SPELLINGS[self.cases]]
        best: NDArray[np.uint16] = np.where(own > 0, own, np.where(title > 0, title, lower))
        return best

    @cached_property
    def vectors(self) -> tuple[NDArray[np.float32], NDArray[np.int64]]:
        """A table, and each word's row in it or -1."""
        return english().vectors(self.rows)

    def parts(self) -> tuple[NDArray[np.int64], "Profiles", "Profiles"]:
        """The compounds, such as @jo_lee and #newyork, and their first and their last parts."""
        rare = np.flatnonzero((self.cluster == 0) & (self.cases < Case.NUMBER))
        words = list(map(self.words.__getitem__, rare.tolist()))
        # Of a mail address only the name counts, and a link has no parts.
        found = [[] if "/" in w else _PART.findall(w.lstrip("@").partition("@")[0]) for w in words]
        rare, words = rare[list(map(bool, found))], list(compress(words, found))
        ends = Column.of([parts[end] for end in (0, -1) for parts in found if parts])
        cuts = _best_cuts(list(map(str.lower, ends.values)))[ends.ids].tolist()
        pieces = list(zip(ends, cuts, strict=True))
        firsts = [part[: cut or None] for part, cut in pieces[: len(rare)]]
        lasts = [part[cut:] for part, cut in pieces[len(rare) :]]
        split = list(map(str.__ne__, firsts, words))
        first, last = (Profiles(list(compress(own, split))) for own in (firsts, lasts))
        return rare[split], first, last


def _best_cuts(words: list[str]) -> NDArray[np.int64]:
    """Where each word falls most probably into two known words; 0 if it stays whole."""
    lexicon = english()

    def frequencies(listed: list[str]) -> NDArray[np.float64]:
        highest: NDArray[np.float64] = lexicon.log_probabilities(lexicon.find(listed)).max(axis=1)
        return highest

    lengths = np.fromiter(map(len, words), np.int64, len(words))
    tried = (frequencies(words) < _WORD) & (lengths <= _LONGEST_COMPOUND)
    choices = ranges_of(np.maximum(lengths - 2 * _SHORTEST_HALF + 1, 0) * tried)
    owners = owners_of(choices)
    cuts = tokens_in(choices) - choices[owners, 0] + _SHORTEST_HALF
    pairs = list(zip(map(words.__getitem__, owners.tolist()), cuts.tolist(), strict=True))
    heads = frequencies([word[:cut] for word, cut in pairs])
    tails = frequencies([word[cut:] for word, cut in pairs])
    order = np.argsort(-(heads + tails), kind="stable")
    order = order[np.minimum(heads, tails)[order] > _HALF]
    split, firsts = np.unique(owners[order], return_index=True)
    best = np.zeros(len(words), np.int64)
    best[split] = cuts[order[firsts]]
    return best
