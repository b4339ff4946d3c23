"""Strategies that call a user's own function. A model keeps only the function's name."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from polycrf.errors import InputError
from polycrf.features.extraction import Extraction


@dataclass(frozen=True)
class _Function:
    function: Callable[..., Any]
    name: str = ""

    def __post_init__(self) -> None:
        name = self.name or getattr(self.function, "__name__", "<lambda>")
        if name == "<lambda>":
            raise InputError("a model stores a feature function by name: give this one a name=")
        object.__setattr__(self, "name", name)


@dataclass(frozen=True)
class WordFunction(_Function):
    """`function(word)` gives a list of feature names or a dict, once for each distinct word."""

    def add_to(self, extraction: Extraction) -> None:
        words = extraction.words
        extraction.add_table(map(self.function, words.values), words.ids, self.name)


@dataclass(frozen=True)
class SentenceFunction(_Function):
    """`function(words)` gives a list of feature names, or a dict, for each word of a sentence.

    `with_features` calls `function(words, features)`, with a `{name: value}` for each word from the
    strategies before this one. In tagging, those hold only the features that training saw.
    """

    with_features: bool = False

    def add_to(self, extraction: Extraction) -> None:
        tokens = np.arange(extraction.corpus.token_count)
        store = extraction.so_far() if self.with_features else None
        words = extraction.words.strings()

        def rows() -> Iterator[Iterable[Any]]:
            for start, end in extraction.corpus.sequences["sentence"].tolist():
                earlier = [list(map(dict, store.features(start, end)))] if store else []
                given = self.function(words[start:end], *earlier)
                own = list(given) if isinstance(given, Iterable) else []
                if len(own) != end - start:
                    raise InputError(
                        f"{self.name} gave features for {len(own)} of a sentence's"
                        f" {end - start} words; it must give a list or dict for each"
                    )
                yield from own

        extraction.add_table(rows(), tokens, self.name)
