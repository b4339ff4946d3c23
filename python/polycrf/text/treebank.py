"""NLTK's Punkt sentences and Penn Treebank tokens, as slices of the text."""

import re
from functools import cache
from typing import Any

import numpy as np

from polycrf.text.nltk_loading import load_tokenize_module
from polycrf.text.punkt import punkt
from polycrf.text.tokens import Tokens, code_points, cut_long_sentences, cut_long_tokens, no_tokens

# NLTK sees a paragraph at a time, and at most 10,000 characters, which keeps its time linear.
_PIECE = re.compile(r"(?s)(?=\S)(?:.{1,10000}?(?=\n[ \t\r]{0,80}\n|\Z)|.{1,10000}(?=\s)|.{10000})")
_SPACES = np.array([code for code in range(0x3001) if chr(code).isspace()], np.uint32)


class TreebankTokenizer:
    """The tokenizer for edited prose, such as news."""

    name = "treebank"

    def tokenize(self, text: str) -> Tokens:
        """The tokens and sentences of `text`."""
        words: list[str] = []
        counts = []
        for piece in _PIECE.findall(text):
            for sentence in punkt().tokenize(piece):
                # NLTK rewrites '"' as two characters, and splits off a curly quote unchanged.
                words += _word_tokenizer().tokenize(sentence.replace('"', "\u201d"))
                counts.append(len(words))
        if not words:
            return no_tokens()
        # The words, end to end, are as long as the text without its white space.
        codes = code_points(text)
        places = np.flatnonzero(~np.isin(codes, _SPACES))
        edges = np.cumsum([0, *map(len, words)])
        word_ends = places[edges[1:] - 1] + 1
        starts, ends = cut_long_tokens(places[edges[:-1]], word_ends)
        sentence_ends = np.searchsorted(ends, word_ends[np.unique(counts) - 1]) + 1
        after_comma = (codes[starts] == ord(",")).astype(np.int8)
        return Tokens(starts, ends, cut_long_sentences(sentence_ends, after_comma))


@cache
def _word_tokenizer() -> Any:
    return load_tokenize_module("destructive").NLTKWordTokenizer()
