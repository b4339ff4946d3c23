"""Rows as aligned text, and as CSV."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import TextIO, TypeAlias

from polycrf.pipeline.results import Mention
from polycrf.pipeline.summary import SummaryRow
from polycrf.text.printing import printable

Row: TypeAlias = Sequence[object]

_ROWS_AT_ONCE = 2000
_WIDEST_COLUMN = 36  # A longer cell pushes its own row along. Documents' ids have no limit.
_NUMBERS = {"thread", "start", "end", "confidence", "mentions", "messages", "threads"}
# Where a cell starts, also for a spreadsheet that parts cells at semicolons.
_FORMULA = re.compile(r"""(?:^|(?<=[;\n]))(?=[\s"]{0,99}+[-=+@\uff0b\uff0d\uff1d\uff20])""")


def write_mentions(mentions: Iterable[Mention], stream: TextIO) -> None:
    """A row for each mention. The columns of mail appear once there is mail."""
    table = None
    for chunk in _chunks(mentions):
        if not (table and table.headings[0] == "message"):
            if any(mention.thread for mention in chunk):
                stream.write("\n" if table else "")
                table = _Table(Mention._fields[:-1], stream)
            table = table or _Table(("document", *Mention._fields[5:-1]), stream)
        is_mail = table.headings[0] == "message"
        table.write(
            (
                m.message,
                *((m.date and m.date[:10], m.sender, m.thread, m.zone) if is_mail else ()),
                *(m.name, m.label, m.start, m.end, f"{m.confidence:.2f}"),
            )
            for m in chunk
        )


def write_summary(rows: Iterable[SummaryRow], stream: TextIO) -> None:
    """A row for each entity."""
    _Table(SummaryRow._fields, stream).write(map(flat, rows))


def flat(row: SummaryRow) -> Row:
    """The row with its forms in one cell."""
    return (*row[:-1], " | ".join(row.forms))


def write_csv(headings: Row, rows: Iterable[Row], stream: TextIO) -> None:
    """CSV in which no text can be taken for a formula: an apostrophe goes before any such."""
    import csv

    csv.writer(stream).writerow(headings)
    csv.writer(stream, quoting=csv.QUOTE_NONNUMERIC).writerows(
        [_inert(cell) if isinstance(cell, str) else cell for cell in row] for row in rows
    )


def _inert(cell: str) -> str:
    if cell[:1].isalnum() and ";" not in cell and cell.isprintable():
        return cell
    return _FORMULA.sub("'", printable(cell.replace("\r\n", "\n")))


def _chunks(mentions: Iterable[Mention]) -> Iterator[list[Mention]]:
    """At least one list, so that a table without rows has its headings."""
    rest = iter(mentions)
    yield list(islice(rest, _ROWS_AT_ONCE))
    yield from iter(lambda: list(islice(rest, _ROWS_AT_ONCE)), [])


class _Table:
    """Columns that widen as needed, so that nothing waits for the last row."""

    def __init__(self, headings: Sequence[str], stream: TextIO) -> None:
        self.headings, self._stream = headings, stream
        self._waiting: list[Row] = [headings]
        self._widths = [0] * len(headings)

    def write(self, rows: Iterable[Row]) -> None:
        columns = []
        for at, cells in enumerate(zip(*self._waiting, *rows, strict=True)):
            texts = {cell: _shown(cell) for cell in set(cells)}
            widest = max(width for _, width in texts.values())
            if self.headings[at] not in ("message", "document"):
                widest = min(widest, _WIDEST_COLUMN)
            self._widths[at] = width = max(self._widths[at], widest)
            right = self.headings[at] in _NUMBERS
            padded = {
                cell: " " * (width - own) + text if right else text + " " * (width - own)
                for cell, (text, own) in texts.items()
            }
            columns.append(map(padded.__getitem__, cells))
        self._stream.writelines(
            "  ".join(row).rstrip() + "\n" for row in zip(*columns, strict=True)
        )
        self._waiting = []


def _shown(cell: object) -> tuple[str, int]:
    """A cell's text, and how many columns of a terminal it takes."""
    text = "-" if cell is None else str(cell)
    if not text.isprintable():
        text = printable(" ".join(text.split()))
    if text.isascii():
        return text, len(text)
    from rich.cells import cell_len

    return text, cell_len(text)
