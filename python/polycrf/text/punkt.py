"""NLTK's Punkt sentence splitter, set up with word lists so that it needs no data download."""

# ruff: noqa: SIM905

from functools import cache
from typing import Any

from polycrf.text.nltk_loading import load_tokenize_module

TITLES = frozenset(
    "mr mrs ms messrs dr drs prof rev hon sen gov capt col lt sgt st mt ft vs cf".split()
)
"""Abbreviations that stand before a name, so never end a sentence."""

ABBREVIATIONS = TITLES | frozenset(
    "jr sr esq ph.d inc corp co ltd bros dept univ assn ave blvd rd etc approx ext tel attn "
    "e.g i.e a.m p.m u.s u.k u.n d.c p.s".split()
)

_SENTENCE_STARTERS = frozenset(
    "a after also although and are as at but can could do for he here his how however i if in is "
    "it let my now on our please she since so thank thanks that the their then there these they "
    "this those we what when while why would you your".split()
)


@cache
def punkt() -> Any:
    """The `PunktSentenceTokenizer` that both tokenizers use."""
    module = load_tokenize_module("punkt")
    parameters = module.PunktParameters()
    parameters.abbrev_types = set(ABBREVIATIONS)
    parameters.sent_starters = set(_SENTENCE_STARTERS)
    parameters.collocations = {(title, word) for title in TITLES for word in _SENTENCE_STARTERS}
    for word in _SENTENCE_STARTERS:  # Known in lower case, so no surname after an initial.
        parameters.add_ortho_context(word, module._ORTHO_MID_LC)
    return module.PunktSentenceTokenizer(parameters)
