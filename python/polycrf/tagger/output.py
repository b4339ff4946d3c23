"""Writing what a tagger found."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import TextIO

from polycrf.corpus import Corpus, Scheme
from polycrf.formats import conll, jsonl
from polycrf.tagger.results import Tagged

_HEADINGS = ("document", "start", "end", "label", "confidence", "text")


def write_table(batches: Iterable[Corpus], stream: TextIO) -> None:
    """A row for each entity. Columns widen as needed, so that nothing waits for the end."""
    rows: list[tuple[str, ...]] = [_HEADINGS]
    widths = [0] * len(_HEADINGS)
    for batch in batches:
        rows += [
            (d.id, str(e.start), str(e.end), e.label, f"{e.confidence:.2f}", e.text)
            for d in batch.documents
            for e in Tagged(d).entities
        ]
        rows = [tuple(" ".join(cell.split()) for cell in row) for row in rows]
        widths = [max([width, *(len(row[at]) for row in rows)]) for at, width in enumerate(widths)]
        stream.writelines("  ".join(map(str.ljust, row, widths)).rstrip() + "\n" for row in rows)
        rows = []


def write_jsonl(batches: Iterable[Corpus], stream: TextIO) -> None:
    """A line for each document, with its text and spans."""
    for batch in batches:
        jsonl.write(batch.documents, stream)


def write_conll(batches: Iterable[Corpus], stream: TextIO) -> None:
    """A line for each token, with its label last, in IOB2."""
    marks_documents = None
    for batch in batches:
        labels, sentences = batch.labels, batch.sequences["sentence"]
        if labels is not None and labels.scheme not in (Scheme.PLAIN, Scheme.IOB2):
            batch = replace(batch, labels=labels.to_scheme(Scheme.IOB2, sentences))
        marks_documents = marks_documents or len(sentences) != len(batch.documents)
        conll.write(batch, stream, docstart=marks_documents)


WRITERS: dict[str, Callable[[Iterable[Corpus], TextIO], None]] = {
    "table": write_table,
    "jsonl": write_jsonl,
    "conll": write_conll,
}
