"""From documents to JSON Lines."""

import json
import re
from collections.abc import Iterable
from typing import Any, TextIO

import numpy as np

from polycrf.corpus import Corpus, Document
from polycrf.errors import InputError

# What a terminal would obey, what some readers take for a line end, and what UTF-8 cannot hold.
_ESCAPED = re.compile("[\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def record_of(document: Document) -> dict[str, Any]:
    """The JSON object of a document."""
    record: dict[str, Any] = {"id": document.id, "text": document.text}
    if document.spans is not None:
        record["spans"] = [
            {"start": int(span.start), "end": int(span.end), "label": span.label}
            | ({} if span.confidence is None else {"confidence": float(span.confidence)})
            for span in document.spans
        ]
    if document.reviewed is not None:
        record["reviewed"] = [
            {"start": int(part.start), "end": int(part.end)}
            | ({} if part.labels is None else {"labels": list(part.labels)})
            for part in document.reviewed
        ]
    if document.meta:
        record["meta"] = document.meta
    return record


def write(documents: Iterable[Document], stream: TextIO) -> None:
    """Write each document on a line."""
    for document in documents:
        write_record(record_of(document), stream)


def write_corpus(corpus: Corpus, stream: TextIO) -> None:
    """Write the documents and, if the corpus came tokenised, its tokens and columns too."""
    if corpus.tokenizer is not None:
        write(corpus.documents, stream)
        return
    offsets = np.stack([corpus.starts, corpus.ends], axis=1)
    extents, sentences = corpus.sequences["document"], corpus.sequences["sentence"]
    own = sentences[:, 0].searchsorted(extents).tolist()
    for document, extent, (low, high) in zip(corpus.documents, extents, own, strict=True):
        record = record_of(document)
        record["sentences"] = [offsets[start:end].tolist() for start, end in sentences[low:high]]
        record["scheme"] = None if corpus.labels is None else corpus.labels.scheme
        if corpus.columns:
            record["columns"] = {name: c.strings(*extent) for name, c in corpus.columns.items()}
        write_record(record, stream)


def write_record(record: dict[str, Any], stream: TextIO) -> None:
    """Write a JSON object on a line."""
    try:
        line = json.dumps(record, ensure_ascii=False, allow_nan=False)
    except (TypeError, ValueError) as error:
        raise InputError(f"document {record.get('id')} holds what JSON cannot: {error}") from error
    stream.write(_ESCAPED.sub(lambda match: f"\\u{ord(match[0]):04x}", line) + "\n")
