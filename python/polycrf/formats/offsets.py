"""Offsets as annotation tools count them, and spans that stay in place when markup is taken out.

A way of counting is an array of widths: how many units each character of the text counts for.
"""

import html
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from polycrf.corpus import Span
from polycrf.corpus.columns import Integers, running_totals, tokens_in
from polycrf.errors import InputError
from polycrf.text.tokens import code_points

NUMBER = r"[0-9]{1,12}"
"""An offset in a pattern: short enough for any sum of two to fit an array."""


class Quote(NamedTuple):
    """Stand-off offsets, what their file says is there (if it does), and the file's line."""

    start: int
    end: int
    text: str | None = None
    line: int | None = None


def countings(text: str, skipped: Sequence[tuple[int, int]] = ()) -> Iterator[Integers]:
    """The ways in which tools count `text` without the `skipped` ranges, likeliest first.

    A line end is one unit or two, whatever the file has now: copying between systems changes
    it. JavaScript and Java count UTF-16 units, where an emoji is two.
    """
    points = code_points(text)
    kept = np.ones(len(points), np.int8)
    kept[tokens_in(np.array(skipped, np.int64).reshape(-1, 2))] = 0
    feeds = points == ord("\n")
    returns = (points == ord("\r")) & np.append(feeds[1:], False)
    astral = points > 0xFFFF
    for units in [kept, kept + kept * astral][: 1 + int(astral.any())]:
        yield units
        if returns.any():
            yield units * ~returns
        elif feeds.any():
            yield units + units * feeds


def positions(widths: Integers, extents: ArrayLike) -> NDArray[np.int64]:
    """The characters that each (start, end) covers; (-1, -1) if it is not within the text."""
    counted = np.asarray(extents, np.int64).reshape(-1, 2)
    before = running_totals(widths)
    starts = np.searchsorted(before, counted[:, 0], side="right") - 1
    found = np.stack([starts, np.maximum(starts, np.searchsorted(before, counted[:, 1]))], axis=1)
    found[(counted[:, 0] < 0) | (counted[:, 0] > counted[:, 1]) | (counted[:, 1] > before[-1])] = -1
    return found


def locate(
    text: str,
    quotes: Sequence[Quote],
    *,
    source: str,
    text_name: str,
    skipped: Sequence[tuple[int, int]] = (),
) -> list[list[int]]:
    """Each quote's start and end in `text`, by the first way of counting that fits them all."""
    extents = [quote[:2] for quote in quotes]
    failures = []
    for widths in countings(text, skipped):
        found: list[list[int]] = positions(widths, extents).tolist()
        for index, (quote, (start, end)) in enumerate(zip(quotes, found, strict=True)):
            there = text[start:end]
            if skipped and "<" in there:
                there = "".join(np.array(list(there), object)[widths[start:end] > 0])
            if start < 0 or not (quote.text is None or _same(there, quote.text)):
                failures.append((index, f"holds {there[:60]!r}" if start >= 0 else "has no text"))
                break
        else:
            return found
    index, finding = max(failures, key=lambda failure: failure[0])
    quote = quotes[index]
    expected = f", not {quote.text[:60]!r}" if quote.text else ""
    raise InputError(
        f"from {quote.start} to {quote.end}, {text_name} {finding}{expected}: correct the offsets,"
        " or use the text exactly as it was annotated",
        source,
        quote.line,
    )


def _same(there: str, quoted: str) -> bool:
    """Tools respell the spaces, line breaks and ampersands of what they quote."""

    def bare(text: str) -> str:
        return "".join(html.unescape(text).replace("\\n", "").replace("\\r", "").split())

    return there == quoted or bare(there) == bare(quoted)


def edited(
    text: str, edits: Iterable[tuple[int, int, str]], spans: Sequence[Span]
) -> tuple[str, list[Span]]:
    """`text` with each (start, end) replaced, and `spans` moved to match and freed of outer spaces.

    Of edits that overlap, the one that starts first is made.
    """
    widths = np.ones(len(text), np.int32)
    pieces, done = [], 0
    for start, end, replacement in sorted(edits, key=lambda edit: (edit[0], -edit[1])):
        if start >= done:
            pieces += [text[done:start], replacement]
            widths[start:end] = 0
            widths[start] = len(replacement)
            done = end
    result = "".join(pieces) + text[done:]
    before = running_totals(widths)
    moved = []
    for span in spans:
        start, end = int(before[span.start]), int(before[span.end])
        while start < end and result[start].isspace():
            start += 1
        while start < end and result[end - 1].isspace():
            end -= 1
        moved.append(Span(start, end, span.label))
    return result, sorted(moved, key=lambda span: (span.start, -span.end))
