"""The default feature set."""

from functools import cache

from polycrf.features.composition import Combination, Window
from polycrf.features.english import Capitals, Compounds, EnglishWords, Spellings
from polycrf.features.extraction import Strategy
from polycrf.features.report import report
from polycrf.features.surroundings import Elsewhere, HeaderNames, Layout, Topic
from polycrf.features.words import WordRule

BIAS = WordRule("BIAS", "always")


@cache
def informal() -> Combination:
    """The report's set, with what tables and a token's surroundings tell of it."""
    form = (
        WordRule("LOWER-CASE", "lower-case"),
        WordRule("SUMMARIZED-PATTERN", "summarized-pattern"),
    )
    parts: tuple[Strategy, ...] = (
        BIAS,
        *report().parts,
        *(WordRule(f"P{length}", "prefix", (length,)) for length in "24"),
        *(WordRule(f"S{length}", "suffix", (length,)) for length in "124"),
        Window(Combination(form), (-2, -1, 1, 2)),
        Window(EnglishWords(), (-2, -1, 0, 1, 2)),
        Spellings(),
        Compounds(),
        Capitals(),
        Elsewhere(),
        Topic(),
        HeaderNames(),
        Layout(),
    )
    return Combination(parts)
