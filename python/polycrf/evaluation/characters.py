"""Scoring spans by their character offsets, which no tokenizer can affect."""

import re
from collections.abc import Sequence

import numpy as np

from polycrf.corpus import Document
from polycrf.errors import InputError
from polycrf.evaluation.entities import Entities, EntityScores

# Matched against the reversed text, where it takes one pass: spaces, closing punctuation and 's.
_CLOSING = re.compile(r"""(?:[sS]['\u2019]|[\s.,;:!?)\]}>"'\u2019\u201d])*""")


def trimmed(text: str, start: int, end: int) -> tuple[int, int]:
    """A span without its outer spaces, closing punctuation and closing 's. It may become empty."""
    inner = text[start:end].lstrip()
    closing = _CLOSING.match(inner[::-1])
    return end - len(inner), end - (closing.end() if closing else 0)


def compare_characters(
    gold: Sequence[Document], predicted: Sequence[Document], *, trim: bool = False
) -> EntityScores:
    """Score the spans of the same texts, in the same order. With `trim`, both sides are `trimmed`.

    A predicted span is left out if it touches no gold span and no text that was reviewed for its
    label.
    """
    if len(gold) != len(predicted):
        raise InputError(f"{len(predicted):,} predicted documents for {len(gold):,} gold ones")
    numbers: dict[str, int] = {}
    names: dict[int, str] = {}
    rows: tuple[set[tuple[int, int, int]], ...] = (set(), set())
    offset, labelled = 0, False
    for truth, guess in zip(gold, predicted, strict=True):
        if truth.text != guess.text:
            message = f"the text differs from that of gold's document {truth.id!r}"
            raise InputError(message, guess.source, guess.line)
        if truth.spans is None and truth.reviewed is None:
            continue
        labelled = True
        for side, document in zip(rows, (truth, guess), strict=True):
            for span in document.spans or ():
                start, end = span.start, span.end
                if trim:
                    start, end = trimmed(truth.text, start, end)
                if start < end and (document is truth or _checked(truth, start, end, span.label)):
                    number = numbers.setdefault(span.label.lower(), len(numbers))
                    names.setdefault(number, span.label)
                    side.add((offset + start, offset + end, number))
        offset += len(truth.text)
    if not labelled:
        raise InputError("there are no gold labels to score against")
    ours, theirs = (Entities(*np.array(list(side), np.int64).reshape(-1, 3).T) for side in rows)
    return EntityScores.match(ours, theirs, list(names.values()))


def _checked(gold: Document, start: int, end: int, label: str) -> bool:
    if gold.reviewed is None:
        return True
    reviewed = [part for part in gold.reviewed if part.labels is None or label in part.labels]
    return any(part.start < end and start < part.end for part in reviewed) or any(
        span.start < end and start < span.end for span in gold.spans or ()
    )
