"""What a tokenizer is, what it returns, and the limits that ours keep to."""

from dataclasses import dataclass
from typing import Protocol, TypeAlias

import numpy as np
from numpy.typing import NDArray

Offsets: TypeAlias = NDArray[np.int64]

MAX_TOKEN_LENGTH = 256
"""A longer run of characters, such as pasted base64, is cut into tokens of this length."""

MAX_SENTENCE_LENGTH = 128
"""A sentence of more tokens is cut, where it is least likely to split a name."""


@dataclass(frozen=True, eq=False)
class Tokens:
    """Token i is `text[starts[i]:ends[i]]`. Sentence k stops before token `sentence_ends[k]`.

    Tokens are in order, and no token or sentence is empty: a blank text has no sentence.
    """

    starts: Offsets
    ends: Offsets
    sentence_ends: Offsets

    def __len__(self) -> int:
        return len(self.starts)

    def words(self, text: str) -> list[str]:
        """The tokens as strings, given the text that they came from."""
        return list(map(text.__getitem__, map(slice, self.starts.tolist(), self.ends.tolist())))


class Tokenizer(Protocol):
    """Cuts a text into tokens and sentences. A model records the name."""

    @property
    def name(self) -> str: ...

    def tokenize(self, text: str) -> Tokens: ...


def no_tokens() -> Tokens:
    """The tokens of a blank text."""
    nothing = np.empty(0, np.int64)
    return Tokens(nothing, nothing, nothing)


def cut_long_tokens(starts: Offsets, ends: Offsets) -> tuple[Offsets, Offsets]:
    """The same stretches of text, in tokens of at most `MAX_TOKEN_LENGTH` characters."""
    lengths = ends - starts
    if lengths.max() <= MAX_TOKEN_LENGTH:
        return starts, ends
    pieces = -(-lengths // MAX_TOKEN_LENGTH)
    ranks = np.arange(pieces.sum()) - np.repeat(pieces.cumsum() - pieces, pieces)
    starts = np.repeat(starts, pieces) + ranks * MAX_TOKEN_LENGTH
    return starts, np.minimum(starts + MAX_TOKEN_LENGTH, np.repeat(ends, pieces))


def cut_long_sentences(sentence_ends: Offsets, merits: NDArray[np.integer]) -> Offsets:
    """Sentence ends at most `MAX_SENTENCE_LENGTH` apart. `merits[i]` rates a cut after token i."""
    firsts = np.concatenate(([0], sentence_ends[:-1]))
    cuts = []
    for sentence in (sentence_ends - firsts > MAX_SENTENCE_LENGTH).nonzero()[0]:
        first, end = int(firsts[sentence]), int(sentence_ends[sentence])
        while end - first > MAX_SENTENCE_LENGTH:
            choices = merits[first + MAX_SENTENCE_LENGTH // 4 : first + MAX_SENTENCE_LENGTH]
            first += MAX_SENTENCE_LENGTH - int(choices[::-1].argmax())
            cuts.append(first)
    return np.sort(np.concatenate((sentence_ends, cuts))) if cuts else sentence_ends


def code_points(text: str) -> NDArray[np.uint32]:
    """The text as an array."""
    return np.frombuffer(text.encode("utf-32-le", "surrogatepass"), np.uint32)
