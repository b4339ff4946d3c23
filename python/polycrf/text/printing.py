"""Text made safe for a terminal, and set in columns."""

import re
from collections.abc import Iterable, Sequence

# Control characters other than the line feed, marks that reorder text, and lone surrogates.
_UNPRINTABLE = re.compile("[\x00-\x09\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def printable(text: str) -> str:
    """`text` with everything that a terminal would obey spelled out as an escape."""
    return _UNPRINTABLE.sub(lambda match: match[0].encode("unicode_escape").decode(), text)


def visible(text: str) -> str:
    """A user's text on one line, with control characters spelled out."""
    return printable(text).replace("\n", "\\n")


def aligned(rows: Iterable[Sequence[str]], sides: str, gap: int = 2) -> str:
    """Rows in columns. `sides` has "<" or ">" for each: the side that it keeps to."""
    cells = [list(map(visible, row)) for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    lines = ((" " * gap).join(map("{:{}{}}".format, row, sides, widths)) for row in cells)
    return "\n".join(map(str.rstrip, lines))
