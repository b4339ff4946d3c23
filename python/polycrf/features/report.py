"""The standard feature classes of the report (3.1.4), under their names there."""

from functools import cache

from polycrf.features import lists
from polycrf.features.composition import Combination, Window
from polycrf.features.context import Boundaries, Headers
from polycrf.features.extraction import Strategy
from polycrf.features.words import WordRule, ends_with, inside, word_list


@cache
def report() -> Combination:
    """The report's standard set, with its sequence and header features."""
    token, length = WordRule("TOKEN", "token"), WordRule("TOKEN-LENGTH", "length")
    titles = [title + stop for title in lists.TITLES.split() for stop in ("", ".")]
    parts: tuple[Strategy, ...] = (
        WordRule("IS-CAPITALIZED", "is-capitalized"),
        WordRule("IS-UPPER-CASE", "is-upper-case"),
        WordRule("IS-LOWER-CASE", "is-lower-case"),
        WordRule("IS-MIXED-CASE", "is-mixed-case"),
        ends_with("ENDS-WITH-PERIOD", "."),
        inside("INTERNAL-PERIOD", "."),
        inside("INTERNAL-APOSTROPHE", "'"),
        inside("INTERNAL-HYPHEN", "-"),
        inside("INTERNAL-AMPERSAND", "&"),
        *(
            ends_with(f"ENDS-WITH-{end.upper()}", end)
            for end in ("ist", "ish", "an", "ex", "tech", "soft")
        ),
        WordRule("ALL-DIGITS", "digits"),
        WordRule("TWO-DIGITS", "digits", ("2",)),
        WordRule("FOUR-DIGITS", "digits", ("4",)),
        word_list("CARDINAL", lists.CARDINALS.split()),
        word_list("ORDINAL", lists.ORDINALS.split()),
        WordRule("ROMAN", "roman"),
        WordRule("WORD-WITH-DIGITS", "letters-and-digits"),
        word_list("TITLE", titles),
        word_list("PROPER-NAME", lists.PROPER_NAMES.split()),
        word_list("POSSESSIVE-PRONOUN", lists.POSSESSIVE_PRONOUNS.split()),
        word_list("PERSONAL-PRONOUN", lists.PERSONAL_PRONOUNS.split()),
        word_list("FIRST-PERSON-PRONOUN", ["I"], ignore_case=False),
        WordRule("P3", "prefix", ("3",)),
        WordRule("S3", "suffix", ("3",)),
        WordRule("N3", "ngrams", ("3",)),
        WordRule("STEM", "stem"),
        WordRule("ALPHA", "letters"),
        WordRule("NON-ALPHA", "non-letters"),
        WordRule("UPPER-CASE", "upper-case"),
        WordRule("LOWER-CASE", "lower-case"),
        WordRule("PATTERN", "pattern"),
        WordRule("SUMMARIZED-PATTERN", "summarized-pattern"),
        length,
        token,
        Window(Combination((length, token))),
        # The report marks the ends of the corpus. Here they are the document's, so that a
        # document's labels do not depend on what is tagged before or after it.
        Boundaries("document", ("FIRST-TOKEN", "LAST-TOKEN")),
        Boundaries("document"),
        Boundaries("sentence"),
        Headers(),
    )
    return Combination(parts)
