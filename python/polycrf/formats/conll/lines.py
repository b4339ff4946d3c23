"""What each line of a CoNLL file is, and the cells of those that hold tokens.

Lines repeat as words do, so each distinct line is looked at once, and mostly by bulk string calls.
"""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum
from functools import partial
from itertools import compress, repeat

import numpy as np
from numpy.typing import NDArray

from polycrf.corpus import Column
from polycrf.corpus.schemes import OUTSIDE
from polycrf.formats.source import Source
from polycrf.formats.tags import MAX_COLUMNS, is_entity_label, split_quoted

DOCSTART = "-DOCSTART-"
SETTING = re.compile(r"#\s*([\w.:-]+(?: [\w.:-]+)?)[ \xa0]+=(?:[ \xa0](.*)|$)")
"""A comment of the form `# key = value`."""

_SUFFIXES = {".conll", ".conllu", ".conllup", ".conll03", ".iob", ".iob1", ".iob2", ".bio", ".bmes"}
_NEWDOC = re.compile(r"# ?(newdoc|begin document)\b")
_JOINED_FILE = re.compile(r"\A\ufeff(?=[^ \t])")
"""The byte-order mark of a file that was appended to another."""
_CELL = re.compile(r"[^ \t]+")
_LABEL = r"(O|[BIESLU]-[\w-]+)"
_SHEET_ROWS = {
    ",": re.compile(rf', ?"?{_LABEL}"?,*$'),
    ";": re.compile(rf'; ?"?{_LABEL}"?;*$'),
    "|": re.compile(rf"\|{_LABEL}$"),
    "\t": re.compile(rf'\t"{_LABEL}"$'),
}
_SPECIAL = np.array([ord(character) for character in "#-"], np.uint32)


class Kind(IntEnum):
    """What a line is."""

    ROW = 0
    BLANK = 1
    COMMENT = 2
    DOCSTART = 3
    NEWDOC = 4
    RAGGED = 5
    """A row with another number of cells than most have."""


@dataclass(frozen=True)
class Lines:
    """Line i is `text[i]`, and of the kind `kinds[i]`. `columns` have a cell for each ROW."""

    text: Column
    kinds: NDArray[np.int8]
    columns: list[Column]
    tabbed: bool

    def cells(self, line: int) -> list[str]:
        """The cells of one line, however many it has."""
        text = self.text[line]
        return list(map(str.strip, text.split("\t"))) if self.tabbed else _CELL.findall(text)


def recognises(source: Source) -> bool:
    """Whether the file's name or its first lines are those of a token a line."""
    if not source.is_text:
        return False
    lines = [line.strip() for line in source.head.splitlines()[:400]]
    if source.suffix in _SUFFIXES or any(line.startswith(DOCSTART) for line in lines[:9]):
        return True
    if _sheet_separator(source):
        return True
    rows = [line.split() for line in lines if line and not line.startswith("#")]
    if not rows:
        return False
    labelled = sum(
        1 < len(row) <= 12 and any(cell == OUTSIDE or _is_typed(cell) for cell in row)
        for row in rows
    )
    width, count = Counter(map(len, rows)).most_common(1)[0]
    if labelled > 0.6 * len(rows):
        # Some lines of prose hold an O, so a few rows must show more than that.
        typed = any(_is_typed(cell) for row in rows for cell in row)
        if "\t" in source.head or count > 4 or (count > 1 and (typed or width == 2)):
            return True
        return typed and width == 2
    if count < 0.9 * len(rows) or len(rows) < 4:
        return False
    # Plain tags, or none: even columns, and either sentences or a column of few values.
    if source.suffix != ".tsv" and width <= 4 and all(row[0][0].isupper() for row in rows):
        return False  # A list of names, and no running text.
    sentences = 0 < lines.count("") <= len(rows) / 2
    if width == 1:
        return sentences and len(rows) >= 20 and max(len(row[0]) for row in rows) < 60
    tags = [row[-1] for row in rows]
    if width > 4:
        return sentences and rows[0][0] in ("0", "1") and "\t" in source.head
    if all(tag == tag.upper() for tag in tags) and sum(map(str.isupper, tags)) > len(tags) / 2:
        return sentences or "\t" in source.head or len(set(tags)) <= len(tags) / 2
    return sentences and ("\t" in source.head or len(set(tags)) <= len(tags) / 4)


def _is_typed(cell: str) -> bool:
    return is_entity_label(cell) and cell[2:3].isalpha() and cell.lower() != "e-mail"


def read_lines(source: Source) -> Lines:
    """Sort the file's lines into kinds, and cut the rows into columns."""
    text = _distinct_lines(source)
    lines = list(map(str.rstrip, text.values))
    counts = np.bincount(text.ids, minlength=len(lines))
    kinds = np.where(np.fromiter(map(len, lines), np.int64, len(lines)), Kind.ROW, Kind.BLANK)
    initials = np.array(lines, "U1").view(np.uint32)
    for index in np.flatnonzero(np.isin(initials, _SPECIAL)).tolist():
        kinds[index] = _special_kind(lines[index])
    plain = (kinds == Kind.ROW) & (initials != ord("#"))
    if not plain.any():
        plain = kinds == Kind.ROW
    tabs = _count(lines, "\t")
    tabbed = bool(2 * counts[plain & (tabs > 0)].sum() > counts[plain].sum())
    # Where only the entities are labelled, most lines are a token and a tab.
    sparse = False
    if not tabbed and tabs[plain].any():
        ended = (_count(text.values, "\t") > 0) & (_count(lines, " ") == 0)
        tabbed = sparse = bool(2 * counts[plain & ended].sum() > counts[plain].sum())
    rows = lines
    if not tabbed:
        rows = _tabbed(lines)
        tabs = _count(rows, "\t")
    width = int(np.bincount(tabs[plain], counts[plain], 1).argmax()) + 1
    width += sparse
    if width > MAX_COLUMNS:
        raise source.error(
            f"the lines have {width:,} columns, and the limit is {MAX_COLUMNS:,}: if this is"
            " running text, read it with --input-format text"
        )
    hashed = np.flatnonzero((kinds == Kind.ROW) & (initials == ord("#"))).tolist()
    if hashed:
        known = {row.rpartition("\t")[2] for row in compress(rows, plain.tolist())}
        for index in hashed:
            if _is_comment((text.values if sparse else lines)[index], width, tabbed, known):
                kinds[index] = Kind.COMMENT
    rows = list(rows)
    for index in np.flatnonzero((kinds == Kind.ROW) & (tabs != width - 1)).tolist():
        cells = _repaired(text.values[index], width)
        rows[index] = "\t".join(cells)
        if len(cells) != width:
            kinds[index] = Kind.RAGGED

    is_row = kinds == Kind.ROW
    cells = "\t".join(compress(rows, is_row.tolist())).split("\t") if is_row.any() else []
    row_of = (np.cumsum(is_row) - 1)[text.ids[is_row[text.ids]]]
    columns = []
    for position in range(width):
        column = Column.of(cells[position::width])
        if tabbed and " " in "".join(column.values):
            column = column.map(lambda cell: cell.strip(" ") or cell)
        columns.append(Column(column.values, column.ids[row_of]))
    line_kinds = kinds.astype(np.int8)[text.ids]
    if tabbed and " \n" in text.values:
        # A token of a space and a line end, as in some posts, leaves its label on the next line.
        for line in np.flatnonzero(text.ids[:-1] == text.values.index(" \n")).tolist():
            if line_kinds[line + 1] == Kind.ROW and text[line + 1][0] == "\t":
                line_kinds[line] = Kind.COMMENT
    return Lines(Column(lines, text.ids), line_kinds, columns, tabbed)


def _distinct_lines(source: Source) -> Column:
    with source.opened() as file:
        text = Column.of(file)
    if "\ufeff" in "".join(text.values):
        text = text.map(partial(_JOINED_FILE.sub, ""))
    separator = _sheet_separator(source)
    openings = {line[:5] for line in text.values if line[0] == '"'}
    if '""""\t' in openings and not any(opening[:2] == '"\t' for opening in openings):
        separator = "\t"  # The token " as a spreadsheet saves it, and never as it is.
    if separator:
        text = text.map(lambda line: "\t".join(split_quoted(line.rstrip("\n"), separator)))
    return text


def _sheet_separator(source: Source) -> str | None:
    """The separator, if entity labels show the file to be saved as a spreadsheet saves it."""
    for separator, row in _SHEET_ROWS.items():
        lines = [line for line in source.head.splitlines()[:400] if line.strip(f' "{separator}')]
        if sum(bool(row.search(line)) for line in lines) > 0.8 * len(lines) > 1:
            return separator
    return None


def _count(lines: Sequence[str], character: str) -> NDArray[np.int64]:
    return np.fromiter(map(str.count, lines, repeat(character)), np.int64, len(lines))


def _tabbed(lines: list[str]) -> list[str]:
    """The lines with one tab for each run of spaces between cells."""
    joined = "\n".join(["", *lines]).replace(" ", "\t")
    while "\t\t" in joined:
        joined = joined.replace("\t\t", "\t")
    return joined.replace("\n\t", "\n").split("\n")[1:]


def _special_kind(line: str) -> Kind:
    if line[: len(DOCSTART)].upper() == DOCSTART:
        return Kind.DOCSTART
    if _NEWDOC.match(line):
        return Kind.NEWDOC
    if SETTING.match(line):
        return Kind.COMMENT
    return Kind.ROW


def _is_comment(line: str, width: int, tabbed: bool, known: set[str]) -> bool:
    """Whether a line that begins with "#" is a comment, given the last cells of other rows."""
    if tabbed and line.count("\t") == width - 1:
        return False
    cells = _CELL.findall(line)
    if len(cells) != width:
        return not (len(cells) == 1 and line[1:2].isalnum())  # A hashtag lacks its label.
    last = cells[-1]
    if width == 1 or last in known or is_entity_label(last):
        return False
    return cells[0] == "#" and (OUTSIDE in known or last != last.upper())


def _repaired(line: str, width: int) -> list[str]:
    """The cells of a line that has empty last cells, doubled tabs, or spaces for tabs."""
    cells = line.rstrip("\n").split("\t")
    if len(cells) >= width and not "".join(cells[width:]).strip():
        return cells[:width]
    filled = [cell for cell in cells if cell.strip()]
    return filled if len(filled) == width else _CELL.findall(line.rstrip())
