"""The report's features in plain Python, as a user of CRFsuite would write them.

The benchmarks give these to the peer, and the tests check polycrf's own against them. Nothing of
polycrf is imported, so that the peer's process carries none of its weight.
"""

import re
import runpy
from functools import cache
from importlib.util import find_spec
from pathlib import Path

from nltk.stem.porter import PorterStemmer

_LISTS = runpy.run_path(Path(find_spec("polycrf").origin).parent / "features" / "lists.py")
_LISTED = {
    name: set(_LISTS[f"{name.replace('-', '_')}S"].lower().split())
    for name in (
        *("CARDINAL", "ORDINAL", "TITLE", "PROPER-NAME"),
        *("POSSESSIVE-PRONOUN", "PERSONAL-PRONOUN"),
    )
}
_LISTED["TITLE"] |= {f"{title}." for title in _LISTED["TITLE"]}
_INTERNAL = {"PERIOD": ".", "APOSTROPHE": "'", "HYPHEN": "-", "AMPERSAND": "&"}
_ROMAN = re.compile(r"M{0,3}(CM|CD|D?C{0,3})(XC|XL|L?X{0,3})(IX|IV|V?I{0,3})")
_stem = PorterStemmer(PorterStemmer.MARTIN_EXTENSIONS).stem


def word_features(word):
    """The features that depend on the word alone."""
    lower = word.lower()
    pattern = "".join(
        "a" if c.islower() else "A" if c.isupper() else "0" if c.isnumeric() else "-" for c in word
    )
    kinds, letters = set(pattern), "".join(filter(str.isalpha, word))
    flags = {
        "IS-CAPITALIZED": pattern.startswith("Aa"),
        "IS-UPPER-CASE": kinds == {"A"},
        "IS-LOWER-CASE": kinds == {"a"},
        "IS-MIXED-CASE": kinds >= {"A", "a"},
        "ENDS-WITH-PERIOD": word.endswith("."),
        "ALL-DIGITS": kinds == {"0"},
        "TWO-DIGITS": pattern == "00",
        "FOUR-DIGITS": pattern == "0000",
        "ROMAN": _ROMAN.fullmatch(word),
        "WORD-WITH-DIGITS": "0" in kinds and letters,
        "FIRST-PERSON-PRONOUN": word == "I",
    }
    values = {
        "P3": word[:3] if len(word) >= 3 else "",
        "S3": word[-3:] if len(word) >= 3 else "",
        "STEM": _stem(lower),
        "ALPHA": letters,
        "NON-ALPHA": "".join(c for c in word if not c.isalpha()),
        "UPPER-CASE": word.upper(),
        "LOWER-CASE": lower,
        "PATTERN": pattern,
        "SUMMARIZED-PATTERN": re.sub(r"(.)\1+", r"\1", pattern),
        "TOKEN-LENGTH": len(word),
        "TOKEN": word,
    }
    return [
        *(name for name, holds in flags.items() if holds),
        *(name for name, words in _LISTED.items() if lower in words),
        *(
            f"INTERNAL-{name}"
            for name, mark in _INTERNAL.items()
            if mark in word and mark not in (word[0], word[-1])
        ),
        *(
            f"ENDS-WITH-{end.upper()}"
            for end in ("ist", "ish", "an", "ex", "tech", "soft")
            if word.endswith(end)
        ),
        *(f"{name}({value})" for name, value in values.items() if value),
        *sorted({f"N3({word[at : at + 3]})" for at in range(len(word) - 2)}),
    ]


def neighbour_features(side, word):
    return [f"{side}-TOKEN-LENGTH({len(word)})", f"{side}-TOKEN({word})"]


CACHED = cache(word_features), cache(neighbour_features)
UNCACHED = word_features, neighbour_features


def document_features(sentences, functions=CACHED):
    """For each sentence of a document, each token's features."""
    own, neighbour = functions
    for number, words in enumerate(sentences):
        before = [["SENTENCE-BEGIN"], *(neighbour("PREV", word) for word in words[:-1])]
        after = [*(neighbour("NEXT", word) for word in words[1:]), ["SENTENCE-END"]]
        if number == 0:
            before[0] = [*before[0], "FIRST-TOKEN", "DOCUMENT-BEGIN"]
        if number == len(sentences) - 1:
            after[-1] = [*after[-1], "LAST-TOKEN", "DOCUMENT-END"]
        yield [own(word) + b + a for word, b, a in zip(words, before, after, strict=True)]


def read_conll(path):
    """Documents of sentences of words, and each sentence's last column in IOB2."""
    documents, labels = [[]], []
    for block in re.split(r"\n\s*\n", Path(path).read_text(encoding="utf-8")):
        rows = [line.split() for line in block.splitlines() if line.strip()]
        if rows and rows[0][0] == "-DOCSTART-":
            documents.append([])
        elif rows:
            documents[-1].append([row[0] for row in rows])
            tags = [row[-1] for row in rows]
            labels.append(
                [
                    f"B{tag[1:]}" if tag.startswith("I-") and before[1:] != tag[1:] else tag
                    for before, tag in zip(["O", *tags], tags, strict=False)
                ]
            )
    return [document for document in documents if document], labels
