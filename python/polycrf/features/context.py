"""Strategies that look at a token's sequence, message or thread (report 3.1.4 and 3.1.6)."""

import re
from dataclasses import dataclass

import numpy as np

from polycrf.corpus import Column
from polycrf.corpus.columns import lengths_of, owners_of, tokens_in
from polycrf.features.description import storable
from polycrf.features.extraction import Extraction

_HEADER_WORD = re.compile(r"[^\W_]+")


@storable
@dataclass(frozen=True)
class Boundaries:
    """Features on the first and the last token of each sequence of a type.

    They are called, for example, SENTENCE-BEGIN and SENTENCE-END, unless `names` are given.
    """

    sequence_type: str = "sentence"
    names: tuple[str, str] | None = None

    def add_to(self, extraction: Extraction) -> None:
        ranges = extraction.corpus.ranges(self.sequence_type)
        starts, ends = ranges[lengths_of(ranges) > 0].T
        names = self.names or [f"{self.sequence_type.upper()}-{end}" for end in ("BEGIN", "END")]
        for name, tokens in zip(names, (starts, ends - 1), strict=True):
            flags = np.zeros(extraction.corpus.token_count, bool)
            flags[tokens] = True
            extraction.add_flag(name, flags)


@storable
@dataclass(frozen=True)
class Headers:
    """TOKEN-IN-HEADERS(Tim) and TOKEN-IN-SUBJECT(Tim) on words that a message's headers hold.

    Only the headers in `names` count, if that is given.
    """

    names: tuple[str, ...] | None = None

    def add_to(self, extraction: Extraction) -> None:
        corpus, words = extraction.corpus, extraction.words
        if "reply" not in corpus.threads:
            return
        wanted = self.names and {name.upper() for name in self.names}
        numbers = dict(zip(words.values, range(len(words.values)), strict=True))
        rows: dict[tuple[str, ...], int] = {}
        choices = np.full(corpus.token_count, -1, np.int32)
        row_of_word = np.full(len(numbers), -1, np.int32)
        for document, (start, end) in zip(corpus.documents, corpus.ranges("document"), strict=True):
            found: dict[str, list[str]] = {}
            for header, value in document.headers.items():
                if wanted is None or header.upper() in wanted:
                    for word in numbers.keys() & _HEADER_WORD.findall(value):
                        found.setdefault(word, [word, "HEADERS"]).append(header.upper())
            listed = sorted(found)
            own = [numbers[word] for word in listed]
            row_of_word[own] = [rows.setdefault(tuple(found[word]), len(rows)) for word in listed]
            choices[start:end] = row_of_word[words.ids[start:end]]
            row_of_word[own] = -1
        names = ([f"TOKEN-IN-{header}({word})" for header in headers] for word, *headers in rows)
        extraction.add_table(names, choices)


@storable
@dataclass(frozen=True)
class Threads:
    """THREAD-ROOT, -REPLY, -LEAF, -SIZE(3) and -PATH(/2/1), on every token of a message."""

    graph: str = "reply"

    def add_to(self, extraction: Extraction) -> None:
        corpus = extraction.corpus
        graph = corpus.threads.get(self.graph)
        if graph is None:
            return
        places = Column.of(
            f"THREAD-{'ROOT' if is_root else 'REPLY'} THREAD-SIZE({size}) THREAD-PATH({path})"
            + " THREAD-LEAF" * is_leaf
            for is_root, is_leaf, size, path in zip(
                graph.roots(), graph.leaves().tolist(), graph.sizes(), graph.paths(), strict=True
            )
        )
        ranges = corpus.ranges(graph.sequence_type)
        choices = np.full(corpus.token_count, -1, np.int32)
        choices[tokens_in(ranges)] = places.ids[owners_of(ranges)]
        extraction.add_table(map(str.split, places.values), choices)
