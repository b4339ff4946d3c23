"""From the lines of a CoNLL file to a corpus."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from polycrf.corpus import Column, Corpus, Document
from polycrf.corpus.columns import Integers, Lazy, Ranges, ranges_between, ranges_of
from polycrf.corpus.schemes import has_prefixes, split_label
from polycrf.formats.conll.layout import find_layout, holds_entities, is_header
from polycrf.formats.conll.lines import SETTING, Kind, Lines, read_lines
from polycrf.formats.source import ReadOptions, Source
from polycrf.formats.tags import is_entity_label, read_labels

COLUMN_NAMES = "global.columns"

_MAX_TITLE_LINES = 4


def read(source: Source, options: ReadOptions) -> Iterator[Corpus]:
    """The file as one corpus, with its labels as they are spelled.

    Without -DOCSTART- or `# newdoc` lines, each sentence is a document.
    """
    lines, names = _without_heading(read_lines(source), source)
    kinds, columns = lines.kinds, lines.columns
    if len(ragged := np.flatnonzero(kinds == Kind.RAGGED)):
        count = len(lines.cells(ragged[0]))
        raise source.error(
            f"this line has {count} column{'s' * (count != 1)} where most have {len(columns)}: "
            + (
                "add what is missing, or leave the line blank to end a sentence"
                if count < len(columns)
                else "remove the extra ones; a token may hold spaces only if tabs part the columns"
            ),
            int(ragged[0]) + 1,
        )
    rows = np.flatnonzero(kinds == Kind.ROW)
    breaks = np.flatnonzero((kinds != Kind.ROW) & (kinds != Kind.COMMENT))
    markers = np.flatnonzero(kinds == Kind.DOCSTART)
    if not len(markers):
        markers = np.flatnonzero(kinds == Kind.NEWDOC)
    if not len(rows):
        if len(markers):
            yield Corpus.from_sentences([[]] * len(markers))
        return
    layout = find_layout(columns, names, np.append(0, rows.searchsorted(breaks)), options, source)
    if layout.index is not None:
        # CoNLL-U numbers a contraction "1-2", above its words, and an elided word "1.1".
        numbers = columns[layout.index]
        words = np.flatnonzero(np.array([v.isdecimal() for v in numbers.values])[numbers.ids])
        if len(words) < len(rows):
            rows, columns = rows[words], [column.take(words) for column in columns]
    sentences = ranges_between(np.concatenate([[0], rows.searchsorted(breaks), [len(rows)]]))
    documents = outlines = None
    if len(markers):
        if rows[0] < markers[0]:
            markers = np.append(rows[0], markers)
        documents = ranges_of(np.diff(rows.searchsorted(markers), append=len(rows)))
        outlines = _outlines(lines.text, markers, source.name)
    chosen = [columns[position] for position in layout.labels]
    corpus = Corpus.from_tokens(
        columns[layout.token],
        sentences,
        documents=documents,
        labels=read_labels(chosen, sentences, rows + 1, source, options),
        columns={layout.names[position]: columns[position] for position in layout.extras},
        outlines=outlines,
        lines=rows + 1,
        source=source.name,
    )
    comments = np.flatnonzero(kinds == Kind.COMMENT)
    if any(_settings(lines.text, [line]) for line in map(int, comments)):
        metadata = _sentence_settings(lines.text, comments, rows, sentences)
        corpus = replace(corpus, metadata={"sentence": metadata})
    yield corpus


def _without_heading(lines: Lines, source: Source) -> tuple[Lines, list[str] | None]:
    """The lines with any title and header made blank, and the columns' names if it gives them."""
    kinds, width = lines.kinds.copy(), len(lines.columns)
    content = np.flatnonzero((kinds == Kind.ROW) | (kinds == Kind.RAGGED))
    top = content[: _MAX_TITLE_LINES + 1].tolist()
    names, end, dropped = None, 0, np.zeros(len(kinds), bool)
    header = next((n for n in top if kinds[n] == Kind.ROW and is_header(lines.cells(n))), None)
    marked = len(content) > 0 and any(map(holds_entities, lines.columns))

    def is_title(line: int) -> bool:
        cells = lines.cells(line)
        if "\t" in lines.text[line] or any(map(is_entity_label, cells)):
            return False
        return bool(kinds[line] == Kind.RAGGED or (marked and _are_words(cells, lines)))

    if header is not None and (marked or header == top[0] or kinds[top[0]] == Kind.RAGGED):
        names, end = lines.cells(header), header + 1
        dropped = lines.text.ids == lines.text.ids[header]  # It recurs where files were joined.
    else:
        for line in top[:-1]:
            if not is_title(line):
                break
            # Directly above a row, a few words could be a token that lacks its label.
            wordy = len(lines.text[line].split()) > (1 if lines.tabbed else width)
            if wordy or kinds[line + 1] not in (Kind.ROW, Kind.RAGGED):
                end = line + 1
        if not end and marked and _is_heading(top[0], lines):
            end = top[0] + 1
        if end:
            source.warn(f"left out as a title: {lines.text[top[0]][:60]!r}", top[0] + 1)
    for line in np.flatnonzero(kinds[: top[0] if top else 0] == Kind.COMMENT)[:20]:
        if (match := SETTING.match(lines.text[line])) and match[1] == COLUMN_NAMES:
            names = (match[2] or "").split()
    if names is not None and not len(names) == len(set(names)) == width:
        names = None
    dropped[content[content < end]] = True
    kept, columns = ~dropped[kinds == Kind.ROW], lines.columns
    if not kept.all():
        columns = [column.take(np.flatnonzero(kept)) for column in columns]
    kinds[dropped] = Kind.BLANK
    return replace(lines, kinds=kinds, columns=columns), names


def _is_heading(line: int, lines: Lines) -> bool:
    """Whether the first row has, above prefixed labels, a word that is no label or type."""
    cells = lines.cells(line)
    if lines.kinds[line] != Kind.ROW or any(map(is_entity_label, cells)):
        return False
    for cell, column in zip(cells, lines.columns, strict=False):
        others = set(column.values) - {cell}
        if holds_entities(column) and has_prefixes(others):
            types = {split_label(label)[1].lower() for label in others}
            is_word = len(cell) > 1 and cell.lower() not in types
            return is_word and _are_words(cells, lines)
    return False


def _are_words(cells: Sequence[str], lines: Lines) -> bool:
    """Whether no cell but the first is a value that its column has on another row."""
    return all(
        cell not in ("B", "I", "?") and (cell not in column.values or _is_unique(cell, column))
        for cell, column in zip(cells[1:], lines.columns[1:], strict=False)
    )


def _is_unique(cell: str, column: Column) -> bool:
    return int((column.ids == column.values.index(cell)).sum()) == 1


def _settings(text: Column, comments: Sequence[int] | Integers) -> dict[str, str]:
    matches = (SETTING.match(text[line]) for line in comments)
    return {match[1]: match[2] or "" for match in matches if match and match[1] != COLUMN_NAMES}


def _outlines(text: Column, markers: Integers, source: str) -> Sequence[Document]:
    def outline(index: int) -> Document:
        line = int(markers[index])
        name = _settings(text, [line]).get("newdoc id") or str(index + 1)
        return Document(name, "", source=source, line=line + 1)

    return Lazy(len(markers), outline)


def _sentence_settings(
    text: Column, comments: Integers, rows: Integers, sentences: Ranges
) -> Sequence[dict[str, str]]:
    edges = np.append(0, comments.searchsorted(rows[sentences[:, 1] - 1]))
    return Lazy(len(sentences), lambda i: _settings(text, comments[edges[i] : edges[i + 1]]))
