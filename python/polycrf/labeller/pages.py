"""A corpus cut into pages, and the ways through it."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from polycrf.corpus import Corpus
from polycrf.corpus.columns import Integers, owners_of, ranges_between, tokens_in
from polycrf.labeller.marks import Offsets

PAGE_TOKENS = 1500
UNITS = ("document", "sentence")


class Pages:
    """A page is a document, or about `PAGE_TOKENS` of a longer one, in whole sentences.

    Tokens, sentences and pages are numbered through the corpus. The unit "document" is a page.
    """

    def __init__(self, corpus: Corpus) -> None:
        self.corpus = corpus
        self.sentences, self.extents = corpus.sequences["sentence"], corpus.sequences["document"]
        self.document_of = corpus.document_of(self.sentences[:, 0])
        """For each sentence."""
        part = (self.sentences[:, 0] - self.extents[self.document_of, 0]) // PAGE_TOKENS
        opens = (np.diff(self.document_of, prepend=-1) != 0) | (np.diff(part, prepend=0) != 0)
        self.ranges = ranges_between(np.append(np.flatnonzero(opens), len(opens)))
        """The sentences of each page."""
        self.page_of = owners_of(self.ranges)
        """For each sentence."""
        graph = corpus.threads.get("reply")
        self._threads = graph.thread_ids() if graph else np.arange(len(self.extents))
        self._texts: dict[str, list[str]] = {}
        self._last_search = ("", ""), np.zeros(0, bool)

    def offsets(self, document: int) -> Offsets:
        """The tokens of a document."""
        own = slice(*self.extents[document])
        return Offsets(self.corpus.starts[own], self.corpus.ends[own])

    def tokens(self, first: int, last: int) -> tuple[int, int]:
        """The tokens of the sentences `first:last`."""
        return int(self.sentences[first, 0]), int(self.sentences[last - 1, 1])

    def sentences_of(self, document: int) -> slice:
        """The sentences of a document."""
        return slice(*self.document_of.searchsorted([document, document + 1]).tolist())

    def text(self, first: int, last: int) -> str:
        """The text of the sentences `first:last`, with single spaces."""
        start, end = self.tokens(first, last)
        whole = self.corpus.documents[int(self.document_of[first])].text
        return " ".join(whole[self.corpus.starts[start] : self.corpus.ends[end - 1]].split())

    def thread(self, document: int) -> Integers:
        """The documents of this one's conversation, itself included."""
        return np.flatnonzero(self._threads == self._threads[document])

    def copies(self, first: int, last: int) -> Integers:
        """Where the words of the tokens `first:last` stand again in their conversation."""
        ids, length = self.corpus.words.ids, last - first
        extents = self.extents[self.thread(int(self.corpus.document_of(first)))]
        found = tokens_in(
            np.stack([extents[:, 0], extents[:, 1] - length + 1], 1).clip(extents[:, :1])
        )
        for step in range(length):
            found = found[ids[found + step] == ids[first + step]]
        return found[abs(found - first) >= length]

    def units(self, unit: str) -> Integers:
        """The sentences of each page, or of each sentence."""
        return self.ranges if unit == "document" else self._singles

    @cached_property
    def _singles(self) -> Integers:
        return ranges_between(np.arange(len(self.sentences) + 1))

    def search(self, unit: str, query: str) -> NDArray[np.bool_]:
        """Which units hold `query`, in any case. A page's sender and subject count."""
        if self._last_search[0] != (unit, query):
            if unit not in self._texts:
                self._texts[unit] = self._searchable(unit)
            wanted = " ".join(query.casefold().split())
            found = np.array([wanted in text for text in self._texts[unit]], bool)
            self._last_search = (unit, query), found
        return self._last_search[1]

    def _searchable(self, unit: str) -> list[str]:
        ranges, texts, number = self.units(unit), [], -1
        starts = self.corpus.starts[self.sentences[ranges[:, 0], 0]].tolist()
        ends = self.corpus.ends[self.sentences[ranges[:, 1] - 1, 1] - 1].tolist()
        owners = self.document_of[ranges[:, 0]].tolist()
        for owner, start, end in zip(owners, starts, ends, strict=True):
            if owner != number:
                number, document = owner, self.corpus.documents[owner]
                headers = document.headers if unit == "document" else {}
                above = f"{headers.get('From', '')} {headers.get('Subject', '')} "
            texts.append(" ".join((above + document.text[start:end]).casefold().split()))
        return texts


@dataclass(frozen=True)
class Route:
    """Units in an order, of which only some are stopped at."""

    order: Integers
    wanted: NDArray[np.bool_]

    @cached_property
    def _places(self) -> Integers:
        return np.flatnonzero(self.wanted[self.order])

    @cached_property
    def stops(self) -> Integers:
        """The wanted units, in order."""
        return self.order[self._places]

    def position(self, unit: int, step: int = 0) -> int:
        """The place in `stops` that is `step` from a unit, which need not be a stop itself."""
        at = int(self._places.searchsorted((self.order == unit).argmax()))
        return at + step - (step > 0 and not self.wanted[unit])
