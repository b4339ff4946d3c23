"""Strategies that look beyond the sentence: at lines, headers, the document and its thread.

A token's *scope* is its thread, or its document where there are no threads. Nothing outside the
scope affects its features.
"""

import re
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from polycrf.corpus import Corpus
from polycrf.corpus.columns import Integers, lengths_of, owners_of
from polycrf.features.categories import TELLING, Category, add_categories, through
from polycrf.features.description import storable
from polycrf.features.extraction import Extraction
from polycrf.features.lexicon import Case
from polycrf.features.profiles import KINDS, Profiles, UsesTables
from polycrf.text.tokens import code_points

_PEOPLE = ("from", "to", "cc", "bcc", "reply-to")
_DOMAIN = re.compile(r"(?:@| at (?=\w+\.\w))[\w.-]+")
_LETTERS = re.compile(r"[^\W\d_]{2,}")
_GAPS = ("none", "space", "spaces", "line", "blank-line", "edge")
_LINE = _GAPS.index("line")
_CONTEXT_WIDTH, _TOPIC_WIDTH = 32, 64
_FUNCTION_WORD = -8  # Words with a higher log-probability say nothing of a topic.


@dataclass(frozen=True, eq=False)
class Mentions:
    """The tokens in groups: one for each word, in whatever case, in each scope."""

    scopes: Integers
    """Each document's scope."""
    keys: NDArray[np.int64]
    """Ascending; a group's scope times the number of distinct words, plus its word."""
    groups: NDArray[np.int64]
    """Each token's group."""

    @classmethod
    def of(cls, extraction: Extraction) -> "Mentions":
        """The groups of an extraction's tokens, which its strategies share."""

        def make() -> Mentions:
            corpus, bare = extraction.corpus, Profiles.of(extraction).bare
            documents, graph = corpus.sequences["document"], corpus.threads.get("reply")
            scopes = np.arange(len(documents)) if graph is None else graph.thread_ids()
            keys = np.repeat(scopes.astype(np.int64) * len(bare.values), lengths_of(documents))
            keys += bare.ids[extraction.words.ids]
            return cls(scopes, *np.unique(keys, return_inverse=True))

        return extraction.once(cls, make)

    def others(self, tokens: NDArray[np.bool_]) -> NDArray[np.int64]:
        """For each token, how many others in its group are among these."""
        return np.bincount(self.groups[tokens], minlength=len(self.keys))[self.groups] - tokens


@storable
@dataclass(frozen=True)
class Elsewhere(UsesTables):
    """How the same word is written, and what stands beside it, elsewhere in its scope."""

    def add_to(self, extraction: Extraction) -> None:
        words, ids, mentions = (
            Profiles.of(extraction),
            extraction.words.ids,
            Mentions.of(extraction),
        )
        case = words.case[ids]
        title, spelt = case.ids == Case.TITLE, case.ids < Case.INITIAL
        capital = title | (case.ids == Case.UPPER)
        inner = extraction.neighbours(np.ones(len(ids), bool), -1, False)
        before, after = (extraction.neighbours(capital, offset, False) for offset in (-1, 1))
        lower, titled, follows, leads = (
            Category.flag(mentions.others(tokens) > 0)
            for tokens in (case.ids == Case.LOWER, title & inner, capital & before, capital & after)
        )
        repeats = mentions.others(spelt)
        classes = {
            "ELSEWHERE-CASE": (case, Category.flag(inner), lower, titled),
            "ELSEWHERE-BESIDE-CAPITAL": (case, follows, leads),
            "ELSEWHERE-COUNT": (case, Category.binned(repeats, 0, 3)),
        }
        add_categories(extraction, classes, spelt)
        repeated = np.flatnonzero(capital & (mentions.others(capital) > 0))
        table, rows = words.vectors
        known = np.pad(table[:, :_CONTEXT_WIDTH], ((0, 1), (0, 0)))
        for side, offset in (("BEFORE", -1), ("AFTER", 1)):
            beside = extraction.neighbours(ids.astype(np.int64), offset, -1)[repeated]
            kinds = through(words.kind.ids.astype(int), beside)[:, None] == np.arange(len(KINDS))
            contexts = np.hstack([known[through(rows, beside)], kinds])
            sums, counts, places = _sums(contexts, mentions.groups[repeated])
            choices = np.full(len(ids), -1)
            choices[repeated] = places
            extraction.add_vectors(f"ELSEWHERE-{side}", sums / counts[:, None], choices)


@storable
@dataclass(frozen=True)
class Topic(UsesTables):
    """The direction of the summed vectors of a document's words, on each of its tokens."""

    def add_to(self, extraction: Extraction) -> None:
        words, ids = Profiles.of(extraction), extraction.words.ids
        table, rows = words.vectors
        telling = (rows >= 0) & (words.frequency < _FUNCTION_WORD) & (words.cases < Case.NUMBER)
        documents = extraction.corpus.sequences["document"]
        owners, tokens = owners_of(documents), np.flatnonzero(telling[ids])
        sums, _, places = _sums(table[:, :_TOPIC_WIDTH][rows[ids[tokens]]], owners[tokens])
        choices = np.full(len(documents), -1)
        choices[owners[tokens]] = places
        lengths = np.sqrt((sums * sums).sum(axis=1, keepdims=True))
        extraction.add_vectors("TOPIC", sums * (2 / np.maximum(lengths, 1e-6)), choices[owners])


def _sums(
    vectors: NDArray[np.float32], groups: Integers
) -> tuple[NDArray[np.float32], NDArray[np.int64], NDArray[np.int64]]:
    """The sum and the number of each group's vectors, and each vector's place among those."""
    _, places, counts = np.unique(groups, return_inverse=True, return_counts=True)
    ordered = vectors[np.argsort(places, kind="stable")]
    return np.add.reduceat(ordered, np.cumsum(counts) - counts), counts, places


@storable
@dataclass(frozen=True)
class HeaderNames(UsesTables):
    """Marks the words that name a sender or recipient in the token's scope."""

    def add_to(self, extraction: Extraction) -> None:
        if "reply" not in extraction.corpus.threads:
            return
        words, mentions = Profiles.of(extraction), Mentions.of(extraction)
        numbers = dict(zip(words.bare.values, range(len(words.bare.values)), strict=True))
        keys: list[int] = []
        for document, scope in zip(
            extraction.corpus.documents, mentions.scopes.tolist(), strict=True
        ):
            people = " ".join(v for name, v in document.headers.items() if name.lower() in _PEOPLE)
            named = numbers.keys() & _LETTERS.findall(_DOMAIN.sub("", people).lower())
            keys += [scope * len(numbers) + numbers[word] for word in named]
        ids = extraction.words.ids
        # A message from Will does not make "will" a name.
        ordinary = np.isin(
            words.kind.ids, [KINDS.index("lower-common"), KINDS.index("lower-either")]
        )
        named_tokens = np.isin(mentions.keys, keys)[mentions.groups] & ~ordinary[ids]
        classes = {"HEADER-NAME": (words.kind[ids],), "HEADER-NAME-CASE": (words.case[ids],)}
        add_categories(extraction, classes, named_tokens, value=TELLING)


@storable
@dataclass(frozen=True)
class Layout:
    """A token's place in its line, and the white space around it. Ready tokens have none."""

    def add_to(self, extraction: Extraction) -> None:
        if extraction.corpus.tokenizer is None:
            return
        case = Profiles.of(extraction).case[extraction.words.ids]
        gaps = _gaps(extraction.corpus)
        before, after = Category(_GAPS, gaps), Category(_GAPS, np.roll(gaps, -1))
        lines = np.cumsum(gaps >= _LINE)
        length = Category.binned(np.bincount(lines)[lines], 1, 5)
        classes = {
            "GAP-BEFORE": (before, case),
            "GAP-AFTER": (case, after),
            "GAPS": (before, case, after),
            "LINE-LENGTH": (length, Category.flag(gaps >= _LINE), case),
        }
        # A word between spaces in a long line has none of these, just as a ready token.
        add_categories(extraction, classes, (gaps != 1) | (after.ids != 1) | (length.ids < 4))


def _gaps(corpus: Corpus) -> NDArray[np.int64]:
    """What comes before each token, as a place in `_GAPS`."""
    texts, documents = (
        [document.text for document in corpus.documents],
        corpus.sequences["document"],
    )
    characters = code_points("".join(texts))
    lengths = np.fromiter(map(len, texts), np.int64, len(texts))
    starts = corpus.starts + np.repeat(np.cumsum(lengths) - lengths, lengths_of(documents))
    later = np.searchsorted(starts, np.flatnonzero(characters == ord("\n")))
    breaks = np.bincount(later, minlength=len(starts) + 1)[:-1]
    spaces = np.clip(corpus.starts - np.roll(corpus.ends, 1), 0, 2)
    gaps: NDArray[np.int64] = np.where(breaks > 0, np.minimum(breaks, 2) + _LINE - 1, spaces)
    gaps[documents[lengths_of(documents) > 0, 0]] = _GAPS.index("edge")
    return gaps
