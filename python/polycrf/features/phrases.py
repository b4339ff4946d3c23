"""A user's own list of words and phrases."""

import csv
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import chain
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from polycrf import _core
from polycrf.corpus.columns import ranges_of, tokens_in
from polycrf.errors import InputError
from polycrf.features.categories import TELLING, Category, add_categories
from polycrf.features.description import storable
from polycrf.features.extraction import Extraction
from polycrf.features.lexicon import find_keys
from polycrf.features.profiles import Profiles
from polycrf.files import StrPath
from polycrf.formats.source import Source
from polycrf.text import DEFAULT_TOKENIZER, get_tokenizer

MAX_WORDS = 50
"""In a phrase."""
_PLACES = ("inside", "first", "last", "only")
_MIX = np.uint64(0x9E3779B97F4A7C15)


@storable
@dataclass(frozen=True, eq=False, repr=False)
class Phrases:
    """NAME(first), (inside), (last) or (only) on the tokens of listed phrases, in any case.

    Make one with `of` or `read`. Where phrases overlap, the longest counts.
    """

    name: str
    keys: NDArray[np.uint64]
    """Ascending; one for each phrase, and for each run of tokens that begins one."""
    whole: NDArray[np.bool_]
    """Which keys are of phrases."""

    def __post_init__(self) -> None:
        if not self.name or "(" in self.name or ":" in self.name:
            raise InputError(f"a word list needs a name without ( or :, not {self.name!r}")
        if not len(self.keys) or self.keys.shape != self.whole.shape:
            raise InputError(f"the word list {self.name} is empty")

    @classmethod
    def of(cls, name: str, phrases: Iterable[str]) -> "Phrases":
        """The feature class `name`, for words and phrases such as "New York"."""
        if isinstance(phrases, str):
            raise InputError(f"{name} needs a list of phrases, not one string; see Phrases.read")
        cut = [words for phrase in phrases for words in _cuts(phrase) if words]
        if longest := next((words for words in cut if len(words) > MAX_WORDS), None):
            raise InputError(
                f"the phrase {' '.join(longest[:5])!r}… has over {MAX_WORDS} words:"
                " give each phrase on its own line"
            )
        starts, ends = ranges_of(list(map(len, cut))).T
        keys = _core.word_keys(list(map(str.casefold, chain.from_iterable(cut))))
        for place in range(1, int((ends - starts).max(initial=0))):
            later = (starts + place)[starts + place < ends]
            keys[later] = _extended(keys[later - 1], keys[later])
        distinct = np.unique(keys)
        return cls(name, distinct, np.isin(distinct, keys[ends - 1]))

    @classmethod
    def read(cls, path: StrPath, name: str | None = None) -> "Phrases":
        """A file with a phrase on each line, or in the first column of a CSV file.

        The class is called LIST- and the file's name, unless `name` is given.
        """
        source = Source.of(Path(path))
        lines = source.text().splitlines()
        try:
            if source.suffix == ".csv":
                delimiter = max(",;\t", key=source.head.count)
                rows = list(csv.reader(lines, delimiter=delimiter))
                first = min((at for row in rows for at, cell in enumerate(row) if cell), default=0)
                lines = [row[first] for row in rows if len(row) > first]
            own = "".join(c if c.isalnum() else "-" for c in source.path.stem.upper())
            return cls.of(name or f"LIST-{own}", [line.strip().split("\t")[0] for line in lines])
        except (InputError, csv.Error) as error:
            raise source.error(str(error)) from None

    def add_to(self, extraction: Extraction) -> None:
        words, sentences = extraction.words, extraction.corpus.sequences["sentence"]
        own = _core.word_keys(list(map(str.casefold, words.values)))[words.ids]
        limits = np.repeat(sentences[:, 1], sentences[:, 1] - sentences[:, 0])
        places = np.full(len(own), -1)
        starts, keys = np.arange(len(own)), own
        for length in range(1, MAX_WORDS + 1):
            found = find_keys(self.keys, keys)
            whole = starts[(found >= 0) & self.whole[found]]
            places[tokens_in(np.stack([whole, whole + length], axis=1))] = 0
            places[whole] |= 1
            places[whole + length - 1] |= 2
            going = (found >= 0) & (starts + length < limits[starts])
            if not going.any():
                break
            starts = starts[going]
            keys = _extended(keys[going], own[starts + length])
        place, case = Category(_PLACES, places), Profiles.of(extraction).case[words.ids]
        classes = {self.name: (place,), f"{self.name}-CASE": (place, case)}
        add_categories(extraction, classes, places >= 0, value=TELLING)


def _cuts(phrase: str) -> list[list[str]]:
    """A phrase's words, as cut at spaces and, since corpora differ, as the tokenizer cuts them."""
    words = phrase.split()
    if phrase.isascii() and "".join(words).isalnum():
        return [words]
    return [words, get_tokenizer(DEFAULT_TOKENIZER).tokenize(phrase).words(phrase)]


def _extended(runs: NDArray[np.uint64], words: NDArray[np.uint64]) -> NDArray[np.uint64]:
    """The keys of runs of words, each with one more word."""
    return runs * _MIX + words
