"""What the formats with tokens in columns share: quoted cells, and labels from columns."""

import csv
import re
from collections.abc import Sequence

import numpy as np

from polycrf.corpus import Column, Labels, Scheme
from polycrf.corpus.columns import Integers
from polycrf.corpus.labels import UNKNOWN
from polycrf.corpus.schemes import OUTSIDE, has_prefixes, split_label, usual_spellings
from polycrf.formats.source import ReadOptions, Source

MAX_COLUMNS = 1000
COLUMN_NUMBER = re.compile(r"-?[0-9]{1,9}")
JOINER = "+"
"""What stands between the parts of a label that comes from several columns."""

_TYPED_PREFIX = re.compile(r"\A([BIESLU])\s*[-\u2010-\u2015]\s*(?=\S)")
_LISTED = re.compile(r"[^\s,'\"\[\]]+")
_SUFFIXED = re.compile(r"(.{2,})[-_]([BIES])")


def split_quoted(line: str, separator: str) -> list[str]:
    """A row's cells. A quote mark that opens no well-formed cell is a token like any other."""
    if '"' in line:
        try:
            return next(csv.reader([line], delimiter=separator, strict=True, skipinitialspace=True))
        except csv.Error:
            pass
    return line.split(separator)


def is_entity_label(cell: str) -> bool:
    """Whether this is O, or a prefix and a type."""
    prefix, type_name = split_label(_tidied(cell))
    return prefix == OUTSIDE or bool(prefix and type_name)


def _tidied(label: str) -> str:
    """A label as it was meant, where it was typed with spaces or with a dash for the hyphen."""
    return _TYPED_PREFIX.sub(r"\1-", label.strip())


def _is_list(cell: str) -> bool:
    """Whether the cell holds the labels of a whole sentence, as "B-PER O" or "[1, 0]"."""
    items = _LISTED.findall(cell) if " " in cell else []
    return len(items) > 1 and all(item.isdecimal() or is_entity_label(item) for item in items)


def column_position(choice: str, names: Sequence[str]) -> int | None:
    """From 0, the column of this name, or of this number from 1; from the right if negative."""
    lowered = [name.lower() for name in names]
    if choice.lower() in lowered:
        return lowered.index(choice.lower())
    if COLUMN_NUMBER.fullmatch(choice) and 0 < abs(number := int(choice)) <= len(names):
        return number - 1 if number > 0 else len(names) + number
    return None


def read_labels(
    columns: Sequence[Column],
    sentences: Integers,
    lines: Integers,
    source: Source,
    options: ReadOptions,
) -> Labels | None:
    """The labels in one column, or in several crossed. `lines` has each token's line."""

    def line_of(column: Column, value: str) -> int:
        return int(lines[(column.ids == column.values.index(value)).argmax()])

    if not columns or not options.labelled:
        return None
    columns = [_with_outside(column.map(_tidied)) for column in columns]
    for column in columns:
        if several := next(filter(_is_list, column.values), None):
            raise source.error(
                f"{several[:60]!r} is several labels: give each token a row of its own, or use JSON"
                ' Lines, as in {"tokens": ["Jo", "ran"], "tags": ["B-PER", "O"]}',
                line_of(column, several),
            )
        if "" in column.values:
            raise source.error(
                "this token has no label: give it O, or ? if it is not known", line_of(column, "")
            )
    column = columns[0]
    if len(columns) > 1:
        for other in columns[1:]:
            column = _crossed(column, other)
        labels = Labels.of(column, sentences)
        return Labels(labels.names, labels.ids, Scheme.PLAIN)
    if options.label_names:
        names = {str(number): name for number, name in enumerate(options.label_names)}
        for value in column.values:
            if value.isdecimal() and value not in names:
                raise source.error(
                    f"label {value} has no name: --label-names gives {len(names)}, counted from 0",
                    line_of(column, value),
                )
        column = column.map(lambda value: names.get(value, value))
    elif all(map(str.isdecimal, column.values)) and len(column):
        source.warn(
            "the labels are numbers, and so are read as plain tags: if they mark entities, give"
            " their names in order, as in --label-names O,B-PER,I-PER"
        )
    column = _in_usual_spelling(column)
    others = set(column.values) - {UNKNOWN}
    marked = has_prefixes(others)
    strays = sorted(value for value in others if not split_label(value)[0]) if marked else []
    if strays:
        source.warn(
            f"the label {strays[0]!r} has no prefix such as B-, and so counts as a type of entity:"
            " write O if it marks none",
            line_of(column, strays[0]),
        )
    return Labels.of(column, sentences, UNKNOWN if marked or others <= {OUTSIDE} else None)


def _with_outside(column: Column) -> Column:
    """Among entity labels a zero is O, and so is a blank or a dash if only entities are marked."""
    marks = {"0"} if {OUTSIDE, "o"} & set(column.values) else {"0", "", "-", "_"}
    if marks.isdisjoint(column.values) or not has_prefixes(set(column.values) - marks - {UNKNOWN}):
        return column
    return column.map(lambda label: OUTSIDE if label in marks else label)


def _in_usual_spelling(column: Column) -> Column:
    """Entity labels with a capital prefix in front, and each type in its commonest letter case."""
    marks = set(column.values) - {OUTSIDE, "o", UNKNOWN}
    if marks and all(map(_SUFFIXED.fullmatch, marks)) and not has_prefixes(marks):
        column = column.map(lambda label: _SUFFIXED.sub(r"\2-\1", label))
    if not has_prefixes(set(column.values) - {UNKNOWN}):
        return column
    counts = np.bincount(column.ids, minlength=len(column.values))
    order = np.argsort(-counts, kind="stable").tolist()
    spelling = usual_spellings(split_label(column.values[index])[1] for index in order)

    def respelled(label: str) -> str:
        prefix, type_name = split_label(label)
        if not prefix:
            return label
        return prefix + label[1:2] + spelling[type_name]

    return column.map(respelled)


def _crossed(left: Column, right: Column) -> Column:
    width = len(right.values)
    pairs, ids = np.unique(left.ids.astype(np.int64) * width + right.ids, return_inverse=True)
    names = Column.of(
        left.values[pair // width] + JOINER + right.values[pair % width] for pair in pairs.tolist()
    )
    return Column(names.values, names.ids[ids])
