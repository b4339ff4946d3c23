"""A table with a header and a row for each token, as a spreadsheet or a data frame saves it."""

import re
from collections.abc import Iterator, Sequence
from itertools import compress, repeat
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from polycrf.corpus import Column, Corpus, Document
from polycrf.corpus.columns import Integers, ranges_of
from polycrf.corpus.schemes import OUTSIDE, has_prefixes
from polycrf.formats.source import ReadOptions, Source
from polycrf.formats.tags import (
    COLUMN_NUMBER,
    MAX_COLUMNS,
    column_position,
    read_labels,
    split_quoted,
)

_SEPARATORS = ",;\t|"
_LINES_BEFORE_HEADER = 30
_LONGEST_SENTENCE = 500
# Headings, in lower case and with letters only; the likeliest first.
_WORDS = ("word", "token", "words", "tokens", "form", "text")
_LABELS: tuple[str, ...] = ("ner", "nertag", "nertags", "netag", "label", "labels", "tag", "tags")
_LABELS += ("bio", "iob", "biotag", "iobtag", "nerlabel", "entity", "entitytype", "class")
_NUMBERED = ("id", "idx", "index", "no", "nr", "num", "number", "")
_SENTENCES = tuple(f"{name}{end}" for name in ("sentence", "sent") for end in _NUMBERED)
_DOCUMENTS = tuple(f"{name}{end}" for name in ("document", "doc") for end in _NUMBERED)


class _Header(NamedTuple):
    line: int
    separator: str
    names: list[str]

    def find(self, headings: Sequence[str]) -> int | None:
        bare = [re.sub(r"[\W_]", "", name.lower()) for name in self.names]
        return next((bare.index(heading) for heading in headings if heading in bare), None)


def recognises(source: Source) -> bool:
    """Whether a header names a column of tokens and one of labels or sentences, or it is a .csv."""
    lines = _lines(source.head)[:_LINES_BEFORE_HEADER]
    if not source.is_text or source.head.lstrip().startswith(("{", "[")):
        return False
    if (header := _header(lines, _WORDS)) and header.find(_LABELS + _SENTENCES) is not None:
        # With tabs, and empty rows between sentences, it is CoNLL under a header.
        is_conll = header.separator == "\t" and header.find(_SENTENCES) is None
        rows = [line for line in lines[header.line :] if line.strip()]
        is_table = 2 * sum(header.separator in row for row in rows) >= len(rows)
        return source.suffix == ".csv" or (is_table and not is_conll)
    filled = [line for line in lines if line.strip()]
    return source.suffix == ".csv" and any(
        2 * sum(separator in line for line in filled) > len(filled) for separator in ",;"
    )


def _lines(text: str) -> list[str]:
    return text.replace("\r\n", "\n").replace("\r", "\n").split("\n")


def _header(lines: list[str], words: Sequence[str]) -> _Header | None:
    """The first line with a heading for tokens; by preference, one that names more than that."""
    candidates = [
        _Header(number, separator, [cell.strip() for cell in split_quoted(line, separator)])
        for number, line in enumerate(lines[:_LINES_BEFORE_HEADER], start=1)
        for separator in _SEPARATORS
        if separator in line and not line.startswith("# ")
    ]
    headers = [header for header in candidates if header.find(words) is not None]
    full = [header for header in headers if header.find(_LABELS + _SENTENCES) is not None]
    return next(iter(full + headers), None)


def read(source: Source, options: ReadOptions) -> Iterator[Corpus]:
    """The table as a corpus. Columns with no other role are kept under their headings."""
    lines = _lines(source.text())
    header, word = _layout(source, lines, options)
    table, numbers, after_gap = _table(source, lines, header)
    sentence, document = header.find(_SENTENCES), header.find(_DOCUMENTS)
    if sentence is None and (numbered := header.find(("id",))) is not None:
        # An id that stays the same over several rows is the sentence's.
        repeats = 2 * _beginnings(table[numbered]).sum() <= len(numbers)
        sentence = numbered if repeats and not after_gap[1:].any() else None
    chosen = _label_columns(source, header, table, {word, sentence, document}, options)

    kept = np.flatnonzero(_filled(table[word]))
    if len(kept) < len(numbers):
        message = f"rows with no token ({len(numbers) - len(kept):,}) are left out"
        line = int(numbers[~_filled(table[word])][0])
        source.warn(message, line)
    words, numbers = table[word].take(kept), numbers[kept]
    if 2 * sum(value.count(" ") > 1 for value in words.values) > len(words.values):
        raise source.error(
            f"the column {header.names[word]!r} holds whole texts, and a CSV file is read as a row"
            ' for each token: give texts as JSON Lines, each as {"text": "…"}'
        )
    new_document = None if document is None else _beginnings(table[document])
    new_sentence = after_gap if sentence is None else _beginnings(table[sentence])
    if new_document is not None:
        new_sentence = new_sentence | new_document
    sentences = _ranges(new_sentence, kept)
    if sentence is None and len(sentences) == 1 and len(words) > _LONGEST_SENTENCE:
        message = "all rows are read as one sentence: add a column 'sentence', or empty rows"
        source.warn(message)
    documents = outlines = None
    if document is not None and new_document is not None:
        documents = _ranges(new_document, kept)
        rows = np.maximum.accumulate(np.arange(len(new_document)) * new_document)[kept]
        outlines = [
            Document(table[document][rows[first]], "", source=source.name, line=int(numbers[first]))
            for first in documents[:, 0].tolist()
        ]
    tags = [table[index].take(kept) for index in chosen]
    labels = read_labels(tags, sentences, numbers, source, options)
    columns = {
        name: table[index].take(kept)
        for index, name in enumerate(header.names)
        if name and index not in (word, sentence, document, *chosen)
    }
    yield Corpus.from_tokens(
        words,
        sentences,
        documents=documents,
        labels=labels,
        columns=columns,
        outlines=outlines,
        lines=numbers,
        source=source.name,
    )


def _layout(source: Source, lines: list[str], options: ReadOptions) -> tuple[_Header, int]:
    """The header, and the column of tokens."""
    given = options.token_column
    header = _header(lines, (re.sub(r"[\W_]", "", given.lower()), *_WORDS) if given else _WORDS)
    if header is None and given and COLUMN_NUMBER.fullmatch(given):
        number, line = next(((n, x) for n, x in enumerate(lines, 1) if x.strip()), (1, ""))
        separator = max(_SEPARATORS, key=line.count)
        header = _Header(
            number, separator, [cell.strip() for cell in split_quoted(line, separator)]
        )
    if header is None:
        raise source.error(
            "no header names a column of tokens: begin with a row such as 'sentence,word,label',"
            " or give its heading with --token-column"
        )
    return header, _column(source, header, given) if given else header.find(_WORDS) or 0


def _column(source: Source, header: _Header, choice: str) -> int:
    if (position := column_position(choice, header.names)) is not None:
        return position
    message = f"there is no column {choice!r}: choose from {', '.join(header.names)}"
    raise source.error(message, header.line)


def _table(
    source: Source, lines: list[str], header: _Header
) -> tuple[list[Column], NDArray[np.int64], NDArray[np.bool_]]:
    """The columns; and for each row its line, and whether an empty row or a header precedes it."""
    separator, width = header.separator, len(header.names)
    if width > MAX_COLUMNS:
        message = f"there are {width:,} columns: keep at most {MAX_COLUMNS:,}"
        raise source.error(message, header.line)
    body = lines[header.line :]
    filled = np.fromiter(map(bool, map(str.strip, body, repeat(f"{separator} \t"))), bool)
    rows, numbers = list(compress(body, filled.tolist())), np.flatnonzero(filled) + header.line + 1
    # Plain rows are cut all at once. The others are cut one by one, and their cells put in.
    irregular = np.fromiter(map(str.count, rows, repeat(separator)), int, len(rows)) != width - 1
    irregular |= np.fromiter(map(str.__contains__, rows, repeat('"')), bool, len(rows))
    needed = max((index + 1 for index, name in enumerate(header.names) if name), default=1)
    parsed = {}
    for row in np.flatnonzero(irregular).tolist():
        own = split_quoted(rows[row], separator)
        if "".join(own[width:]).strip() or (len(own) < needed and "".join(own).strip()):
            if not rows[row].startswith("# "):
                raise source.error(
                    f"this row has {len(own)} cells and the header {needed}: give each row every"
                    f" cell on one line, and put a token that holds {separator!r} in double quotes",
                    int(numbers[row]),
                )
            own = []
        parsed[row], rows[row] = own[:width], separator * (width - 1)
    cells = separator.join(rows).split(separator) if rows else []
    for row, own in parsed.items():
        cells[row * width : row * width + len(own)] = own
    table = [Column.of(cells[index::width]).map(str.strip) for index in range(width)]
    empty = ~np.any([_filled(column) for column in table], axis=0)
    named = zip(table, header.names, strict=True)
    repeated = np.all([_holding(column, name) for column, name in named], axis=0)
    kept = np.flatnonzero(~empty & ~repeated)
    after_gap = np.diff(numbers[kept], prepend=0) > 1
    return [column.take(kept) for column in table], numbers[kept], after_gap


def _holding(column: Column, value: str) -> NDArray[np.bool_]:
    return np.array([own == value for own in column.values], bool)[column.ids]


def _filled(column: Column) -> NDArray[np.bool_]:
    return ~_holding(column, "")


def _beginnings(column: Column) -> NDArray[np.bool_]:
    """The rows where an id changes. An empty cell continues the one above."""
    rows = np.flatnonzero(_filled(column))
    begins = np.zeros(len(column), bool)
    begins[rows[np.diff(column.ids[rows].astype(np.int64), prepend=-1) != 0]] = True
    return begins


def _ranges(begins: NDArray[np.bool_], kept: Integers) -> NDArray[np.int64]:
    return ranges_of(np.unique(np.cumsum(begins)[kept], return_counts=True)[1])


def _label_columns(
    source: Source,
    header: _Header,
    table: list[Column],
    taken: set[int | None],
    options: ReadOptions,
) -> list[int]:
    """Those chosen; or the one with a label's heading; or the one whose values have prefixes."""
    if options.unlabelled:
        return []
    if options.label_columns:
        return [_column(source, header, choice) for choice in options.label_columns]
    free = [i for i, column in enumerate(table) if i not in taken and any(column.values)]
    prefixed = [i for i in free if has_prefixes(filter(None, table[i].values))]
    named = header.find(_LABELS)
    if named in free and (named in prefixed or not prefixed or OUTSIDE in table[named].values):
        return [named]
    if len(prefixed) > 1:
        names = " or ".join(header.names[index] for index in prefixed)
        raise source.error(f"choose the labels with --label-column: {names}", header.line)
    return (
        prefixed or [i for i in free if 2 * _holding(table[i], OUTSIDE).sum() > len(table[i])][-1:]
    )
