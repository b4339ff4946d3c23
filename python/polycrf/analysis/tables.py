"""Results as aligned text."""

from collections.abc import Iterable, Sequence

from polycrf.text.printing import printable


def visible(text: str) -> str:
    """A user's text on one line, with control characters spelled out."""
    return printable(text).replace("\n", "\\n")


def aligned(rows: Iterable[Sequence[str]], sides: str) -> str:
    """Rows in columns. `sides` has "<" or ">" for each: the side that it keeps to."""
    cells = [list(map(visible, row)) for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return "\n".join("  ".join(map("{:{}{}}".format, row, sides, widths)).rstrip() for row in cells)
