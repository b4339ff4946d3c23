"""Tokenizers: strategies that cut a text into tokens and sentences."""

from functools import cache

from polycrf.errors import InputError
from polycrf.text.tokens import MAX_SENTENCE_LENGTH, MAX_TOKEN_LENGTH, Tokenizer, Tokens

__all__ = [
    "DEFAULT_TOKENIZER",
    "MAX_SENTENCE_LENGTH",
    "MAX_TOKEN_LENGTH",
    "TOKENIZERS",
    "Tokenizer",
    "Tokens",
    "get_tokenizer",
]

TOKENIZERS = ("informal", "treebank")
DEFAULT_TOKENIZER = "informal"


def get_tokenizer(name: str | Tokenizer = DEFAULT_TOKENIZER) -> Tokenizer:
    """The tokenizer of that name. A tokenizer is returned as it is."""
    return _named(name) if isinstance(name, str) else name


@cache
def _named(name: str) -> Tokenizer:
    if name == "informal":
        from polycrf.text.informal import InformalTokenizer

        return InformalTokenizer()
    if name == "treebank":
        from polycrf.text.treebank import TreebankTokenizer

        return TreebankTokenizer()
    raise InputError(f"there is no tokenizer {name!r}; choose {' or '.join(TOKENIZERS)}")
