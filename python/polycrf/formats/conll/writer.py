"""From a corpus to CoNLL."""

import re
import warnings
from typing import TextIO

import numpy as np

from polycrf.corpus import Column, Corpus
from polycrf.corpus.labels import UNKNOWN
from polycrf.errors import InputWarning
from polycrf.formats.conll.lines import DOCSTART
from polycrf.formats.conll.reader import COLUMN_NAMES
from polycrf.formats.source import SURROGATES

_BREAKS = re.compile("[\t\n\r]")


def write(
    corpus: Corpus, stream: TextIO, *, comments: bool = False, docstart: bool | None = None
) -> None:
    """Write each token, its extra columns and its label, with tabs between them.

    A label that is not known is "?". `docstart` says whether to mark documents; by default they
    are marked unless each is one sentence. With `comments`, a corpus that has metadata on its
    sentences, or named columns, keeps them as CoNLL-U comments.
    """
    columns = [corpus.words, *corpus.columns.values()]
    names = ["token", *corpus.columns]
    if corpus.labels is not None:
        labels = corpus.labels.resolved()
        if not labels.sets.all():
            warnings.warn(
                "CoNLL cannot say that a token was checked for only some labels, so such tokens"
                " are written as unknown: JSON Lines keeps the difference",
                InputWarning,
                stacklevel=2,
            )
        values = labels.names + (UNKNOWN,) * len(labels.sets)
        columns.append(Column(values, labels.ids.astype(np.uint32)))
        names.append("label")
    cells = [[_cell(value) for value in column.values] for column in columns]
    if len(columns) == 1:
        cells = [[cell if cell.strip() else "_" for cell in cells[0]]]
    documents, sentences = corpus.sequences["document"], corpus.sequences["sentence"]
    if docstart is None:
        docstart = not np.array_equal(documents, sentences)
    metadata = corpus.metadata.get("sentence") if comments else None
    by_position = [str(number) for number in range(2, len(corpus.columns) + 2)]
    if comments and corpus.columns and (corpus.labels is None or names[1:-1] != by_position):
        listed = " ".join("_".join(_cell(name).split()) for name in names)
        stream.write(f"# {COLUMN_NAMES} = {listed}\n")
    marker = "\t".join([DOCSTART, *["-X-"] * (len(columns) - 2), "O"][: len(columns)]) + "\n\n"
    for index, (low, high) in enumerate(sentences[:, 0].searchsorted(documents).tolist()):
        if docstart and metadata is not None:
            stream.write(f"# newdoc id = {_cell(corpus.documents[index].id)}\n")
        elif docstart:
            stream.write(marker)
        for sentence, (start, end) in enumerate(sentences[low:high].tolist(), start=low):
            for key, value in metadata[sentence].items() if metadata is not None else ():
                stream.write(_cell(f"# {key} = {value}") + "\n")
            strings = (
                map(values.__getitem__, column.ids[start:end].tolist())
                for values, column in zip(cells, columns, strict=True)
            )
            stream.write("\n".join(map("\t".join, zip(*strings, strict=True))) + "\n\n")


def _cell(value: str) -> str:
    if not value.isprintable():
        value = SURROGATES.sub("\ufffd", _BREAKS.sub(" ", value))
    # A token must not read as the start of a document.
    return f" {value}" if value[: len(DOCSTART)].upper() == DOCSTART else value
