"""What the formats with tokens in columns share: quoted cells, and labels from columns."""

import csv
from collections.abc import Sequence

import numpy as np

from polycrf.corpus import Column, Labels, Scheme
from polycrf.corpus.columns import Integers
from polycrf.corpus.labels import UNKNOWN
from polycrf.corpus.schemes import OUTSIDE, has_prefixes, split_label
from polycrf.formats.source import ReadOptions, Source

JOINER = "+"
"""What stands between the parts of a label that comes from several columns."""


def split_quoted(line: str, separator: str) -> list[str]:
    """A row's cells. A quote mark that opens no well-formed cell is a token like any other."""
    if '"' in line:
        try:
            return next(csv.reader([line], delimiter=separator, strict=True, skipinitialspace=True))
        except csv.Error:
            pass
    return line.split(separator)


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

    if not columns:
        return None
    for column in columns:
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


def _crossed(left: Column, right: Column) -> Column:
    width = len(right.values)
    pairs, ids = np.unique(left.ids.astype(np.int64) * width + right.ids, return_inverse=True)
    names = Column.of(
        left.values[pair // width] + JOINER + right.values[pair % width] for pair in pairs.tolist()
    )
    return Column(names.values, names.ids[ids])
