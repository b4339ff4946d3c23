"""Which column of a CoNLL file holds the tokens, and which the labels."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from polycrf.corpus import Column
from polycrf.corpus.columns import Integers
from polycrf.corpus.labels import UNKNOWN
from polycrf.corpus.schemes import OUTSIDE, has_prefixes, split_label
from polycrf.formats.source import ReadOptions, Source
from polycrf.formats.tags import column_position, is_entity_label

CONLLU = ("ID", "FORM", "LEMMA", "UPOS", "XPOS", "FEATS", "HEAD", "DEPREL", "DEPS", "MISC")
TOKEN_NAMES = {"token", "tokens", "word", "words", "form", "text"}
LABEL_NAMES = {"label", "labels", "ner", "ne", "ner_tag", "ner_tags", "entity", "tag", "tags"}

_OTHER_NAMES = {"pos", "upos", "chunk", "lemma", "id", "index", "bio", "iob", "class"}
_PLACEHOLDERS = {"", "-", "_"}
_INDEX = re.compile(r"[0-9]{1,9}([-.][0-9]{1,9})?")


@dataclass(frozen=True)
class Layout:
    """The columns' names, and by position from 0 those of the tokens, labels and token numbers."""

    names: Sequence[str]
    token: int
    labels: Sequence[int]
    index: int | None

    @property
    def extras(self) -> list[int]:
        """The other columns."""
        used = {self.token, self.index, *self.labels}
        return [position for position in range(len(self.names)) if position not in used]


def is_header(cells: Sequence[str]) -> bool:
    """Whether these cells name columns. A row such as "word POS O" does not."""
    names = {cell.strip().lower() for cell in cells}
    return (
        bool(names & TOKEN_NAMES)
        and bool(names & (LABEL_NAMES | _OTHER_NAMES))
        and not any(map(is_entity_label, cells))
    )


def holds_entities(column: Column) -> bool:
    """Whether nearly all of the column is entity labels."""
    if len(column.values) > 5000:
        return False
    bare = has_prefixes(column.values)
    fits = [is_entity_label(v) or v == UNKNOWN or (bare and v in ("B", "I")) for v in column.values]
    return bool(len(column) and np.array(fits)[column.ids].mean() >= 0.6)


def find_layout(
    columns: Sequence[Column],
    names: Sequence[str] | None,
    sentence_starts: Integers,
    options: ReadOptions,
    source: Source,
) -> Layout:
    """The layout that the options, the columns' `names` if any, and their content give."""
    width = len(columns)
    entities = [position for position in range(width) if holds_entities(columns[position])]
    numbered = width > 1 and _counts_tokens(columns[0], sentence_starts)
    index = 0 if numbered and (width > 2 or not entities) else None
    conllu = names is None and index == 0 and width == len(CONLLU)
    known = CONLLU if conllu else names or [str(number + 1) for number in range(width)]
    lowered = [name.lower() for name in known]

    def position_of(choice: str) -> int:
        if (position := column_position(choice, known)) is not None:
            return position
        listed = f" ({', '.join(known)})" if names or conllu else ""
        raise source.error(f"there is no column {choice!r}: choose from 1 to {width}{listed}")

    labels = [] if options.unlabelled else list(map(position_of, options.label_columns))
    if options.token_column:
        token = position_of(options.token_column)
    else:
        free = [p for p in range(width) if p != index and p not in labels]
        label_first = entities == [0] and bool(set(columns[0].values) - {UNKNOWN})
        if label_first and width == 2:
            free.reverse()  # The label comes first, as in the MIT movie and restaurant corpora.
        token = next(iter([p for p in free if lowered[p] in TOKEN_NAMES] or free), 0)
        if label_first and width > 2 and token == 0 and has_prefixes(columns[0].values):
            raise source.error(
                f"column 1 holds entity labels: choose the tokens, as in --token-column {width}"
            )
        if (
            width > 2
            and len(columns[token]) > 2 * len(columns[token].values) > 1
            and all(value.isdecimal() for value in columns[token].values)
        ):
            raise source.error(
                f"column {token + 1} holds only numbers: if they number the sentences, add a header"
                ' such as "sentence, word, tag"; or choose the tokens with --token-column'
            )
    if token in labels:
        raise source.error(f"column {token + 1} cannot hold both the tokens and the labels")
    if not labels and not options.unlabelled:
        free = [
            p
            for p in range(width)
            if p not in (index, token)
            and not (names and names[p].isdecimal())
            and not _PLACEHOLDERS.issuperset(columns[p].values[:4])
        ]
        marking = [p for p in free if p in entities]
        preferences = (
            [p for p in free if lowered[p] in LABEL_NAMES and (p in marking or not marking)],
            marking,
            [p for p in free if lowered[p] == "upos"],
            [p for p in free if OUTSIDE in columns[p].values],
            free,
        )
        labels = next((found[-1:] for found in preferences if found), [])
        if options.labelled and not options.predicted and not preferences[0]:
            for outer, inner in pairwise(marking[-2:]):
                if _is_nested(columns[inner], columns[outer]):
                    raise source.error(
                        f"columns {outer + 1} and {inner + 1} both hold entity labels, and the last"
                        f" marks few or none: choose one, as in --label-column {outer + 1}"
                    )
    return Layout(known, token, labels, None if index in (token, *labels) else index)


def _is_nested(inner: Column, outer: Column) -> bool:
    """Whether `inner` marks far fewer entities than `outer`, of its types, as in GermEval."""

    def marks(column: Column) -> tuple[set[str], int]:
        types = [split_label(value)[1] for value in column.values]
        return set(types) - {""}, int(np.array(types, object).astype(bool)[column.ids].sum())

    (types, count), (outer_types, outer_count) = marks(inner), marks(outer)
    related = not types.isdisjoint(outer_types) or (not types and "NP" not in outer_types)
    return related and 3 * count < outer_count


def _counts_tokens(column: Column, sentence_starts: Integers) -> bool:
    """Whether the column numbers the tokens, within each sentence or through the file."""
    if len(column) < 2 or not all(map(_INDEX.fullmatch, column.values)):
        return False
    numbers = np.array([int(v) if v.isdecimal() else -1 for v in column.values])[column.ids]
    follows = np.diff(numbers, prepend=-2) == 1
    opens = sentence_starts[sentence_starts < len(numbers)]
    follows[opens] |= numbers[opens] <= 1
    follows[1:] |= numbers[:-1] < 0
    return bool(follows[numbers >= 0].sum() > 0.9 * (numbers >= 0).sum())
