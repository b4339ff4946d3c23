"""Finding the quoted words that another message holds too, however the lines were wrapped.

A word is repeated if it lies in a run of `RUN` words, or in a whole shorter quote, that another
message has in its own text, or that an earlier message has anywhere. Following those links never
leads in a circle, so one copy of every text stays.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from polycrf.corpus import Corpus
from polycrf.corpus.threads import Indices
from polycrf.formats.mail.headers import ADDRESS_FIELDS
from polycrf.pipeline.spool import Zoned
from polycrf.pipeline.zones import CODE, INTRODUCTION, QUOTE

RUN = 5

_WORD = re.compile(r"[^\W_]+")
_LINK = re.compile(r"[@/:.]")
_LINE_OPENING = re.compile(r"(?m)^(?:[ \t>|]|\w++>)*+\Z")
_FORMULAIC = re.compile(
    r"\d+|original|forwarded|message|from|sent|to|cc|date|subject|re|fwd?|on|behalf|of|wrote|at"
    r"|mailto|[ap]m|(?:mon|tues|wednes|thurs|fri|satur|sun)day"
)
"""The words that a mail program puts into an introduction."""
_MULTIPLIER = np.int64(0x2545F4914F6CDD1D)
_LATER = 1 << 40  # More than any rank.


@dataclass(frozen=True, eq=False)
class Words:
    """A message's words, as hashes, without punctuation and quote marks."""

    zoned: Zoned
    hashes: Indices
    starts: NDArray[np.int32]
    rank: int
    is_version: bool
    """If so, all of it may repeat another message, and not only its quotes."""

    @cached_property
    def edges(self) -> list[int]:
        """The first word of each stretch, and the number of words."""
        starts = [start for start, _, _ in self.zoned.stretches]
        return [*self.starts.searchsorted(starts).tolist(), len(self.starts)]

    def quotes(self) -> list[tuple[int, int]]:
        """The word ranges that may repeat another message."""
        if self.is_version:
            return [(0, len(self.starts))]
        kinds = enumerate(kind for _, _, kind in self.zoned.stretches)
        return [(self.edges[at], self.edges[at + 1]) for at, kind in kinds if kind >= QUOTE]

    def claims(self) -> Indices:
        """For each word, the message's rank; below every rank if its sender wrote the word."""
        own = [kind < CODE and not self.is_version for _, _, kind in self.zoned.stretches]
        return self.rank - _LATER * np.repeat(np.array(own, np.int64), np.diff(self.edges))


def words_of(corpus: Corpus) -> Iterator[tuple[Indices, NDArray[np.int32]]]:
    """The `hashes` and `starts` of each document's `Words`."""
    values, ids = corpus.words.values, corpus.words.ids
    kept = np.fromiter(map(bool, map(_WORD.search, values)), bool, len(values))[ids]
    if ">" in values:
        closed = kept[:-1] & (ids[1:] == values.index(">"))
        closed &= corpus.starts[1:] == corpus.ends[:-1]
        kept[[token for token in closed.nonzero()[0].tolist() if _is_added(corpus, token)]] = False
    tokens = kept.nonzero()[0]
    hashes = np.fromiter(map(hash, values), np.int64, len(values))[ids[tokens]]
    starts = corpus.starts[tokens]
    for low, high in tokens.searchsorted(corpus.sequences["document"]).tolist():
        yield hashes[low:high], starts[low:high]


def _is_added(corpus: Corpus, token: int) -> bool:
    """Whether quoting adds this word before ">": "<mailto:…>", or "Jo> " at the start of a line."""
    if _LINK.search(corpus.words.values[corpus.words.ids[token]]):
        return True
    text, start = corpus.documents[int(corpus.document_of(token))].text, int(corpus.starts[token])
    return bool(_LINE_OPENING.search(text, max(0, start - 80), start))


class Circle:
    """Messages that may quote one another."""

    def __init__(self, messages: Sequence[Words]) -> None:
        self._messages = messages
        lengths = [len(message.hashes) for message in messages]
        offsets = np.cumsum([0, *lengths]).tolist()
        hashes = np.concatenate([message.hashes for message in messages])
        claims = np.concatenate([message.claims() for message in messages])
        ranks = np.repeat([message.rank for message in messages], lengths)
        shorter: dict[int, list[int]] = {}
        for message, offset in zip(messages, offsets, strict=False):
            for low, high in message.quotes():
                if 0 < high - low < RUN:
                    shorter.setdefault(high - low, []).append(offset + low)

        repeated = np.zeros(len(hashes), bool)
        runs, run_claims = hashes, claims
        for length in range(1, min(RUN, len(hashes)) + 1):
            if length > 1:
                runs = runs[:-1] * _MULTIPLIER + hashes[length - 1 :]
                run_claims = np.maximum(run_claims[:-1], claims[length - 1 :])
            if length < RUN and length not in shorter:
                continue
            whole = (ranks[: len(runs)] == ranks[length - 1 :]).nonzero()[0]
            asked = np.array(shorter[length]) if length < RUN else whole
            best = _lowest(runs[whole], run_claims[whole])[whole.searchsorted(asked)]
            found = asked[(best < ranks[asked]) & (best != ranks[asked] - _LATER)]
            for step in range(length):
                repeated[found + step] = True
        self._repeated = np.split(repeated, offsets[1:-1])

    def repeats(self, member: int, stretch: int, start: int, end: int) -> bool:
        """Whether a message's `text[start:end]`, which begins in that stretch, is elsewhere too."""
        message, repeated = self._messages[member], self._repeated[member]
        stretches = message.zoned.stretches
        if stretches[stretch][2] < QUOTE and not message.is_version:
            return False
        low, high = message.starts.searchsorted((start, end)).tolist()
        if low < len(repeated) and repeated[low : max(high, low + 1)].all():
            return True
        if stretches[stretch][2] != INTRODUCTION or stretch + 1 == len(stretches):
            return False
        # Who wrote to whom is in the headers, if the message that it introduces is present.
        quote = repeated[message.edges[stretch + 1] : message.edges[stretch + 2]]
        words = set(_WORD.findall(message.zoned.document.text[start:end].casefold()))
        is_present = bool(2 * np.count_nonzero(quote) > len(quote))
        return is_present and all(map(_FORMULAIC.fullmatch, words - self._header_words))

    @cached_property
    def _header_words(self) -> set[str]:
        values = {
            value
            for message in self._messages
            for name, value in message.zoned.document.headers.items()
            if name in ADDRESS_FIELDS or name in ("Subject", "Date")
        }
        return set(_WORD.findall(" ".join(values).casefold()))


def _lowest(keys: Indices, values: Indices) -> Indices:
    """For each key, the lowest value that goes with an equal one."""
    distinct, groups = np.unique(keys, return_inverse=True)
    lowest = np.full(len(distinct), _LATER)
    np.minimum.at(lowest, groups, values)
    return lowest[groups]
