"""Recognising JSON Lines, and giving each record to the dialect that it is in."""

import re
from collections.abc import Iterator
from itertools import chain, groupby, islice

from polycrf.corpus import Corpus, Document
from polycrf.formats.jsonl.records import Record, read_records
from polycrf.formats.jsonl.spans import SPAN_KEYS, document_of, is_refused
from polycrf.formats.jsonl.tokens import (
    ENTITY_KEYS,
    has_offsets,
    offset_corpus,
    tagged_corpus,
    token_key,
)
from polycrf.formats.source import ReadOptions, Source

_OPENING = re.compile(r'\s*(\[\s*)?(\{\s*"[^"\n]*"\s*:|\[\s*"(?:[^"\\]|\\.)*+"\s*,\s*\{)')
_LABEL_FIELDS = {*SPAN_KEYS, *ENTITY_KEYS}
_LIKE_LABELS = re.compile(r"\A\[[\[{]|\b[BI]-[A-Za-z]")
_RECORDS_IN_BATCH = 2000


def recognises(source: Source) -> bool:
    """Whether the file is named as JSON, or opens with a JSON object."""
    if not source.is_text:
        return False
    return source.suffix in (".jsonl", ".ndjson", ".json") or bool(_OPENING.match(source.head))


def read(source: Source, options: ReadOptions) -> Iterator[Document | Corpus]:
    """Documents, and corpora for the records that come with tokens."""
    watching = options.labelled and not options.unlabelled and not options.label_columns
    for part in _parts(source, options):
        if watching and (unread := _unread_labels(part)):
            watching = False
            source.warn(
                f'"{unread[0]}" seems to hold labels, and is not read: give "spans" with character'
                ' offsets beside a "text", or a list of "tags" beside "tokens"',
                unread[1],
            )
        yield part


def _unread_labels(part: Document | Corpus) -> tuple[str, int | None] | None:
    """A field of unlabelled text that looks like labels in another shape, and its line."""
    if isinstance(part, Corpus):
        return _unread_labels(part.documents[0]) if part.labels is None else None
    for name, value in part.meta.items() if part.spans is None else ():
        if name.lower() in _LABEL_FIELDS and _LIKE_LABELS.search(str(value)):
            return name, part.line
    return None


def _parts(source: Source, options: ReadOptions) -> Iterator[Document | Corpus]:
    def dialect(record: Record) -> tuple[str, object]:
        if has_offsets(record):
            return "offsets", record.fields["scheme"]
        return "tags" if token_key(record, options) else "spans", None

    label_key = "none" if options.unlabelled else next(iter(options.label_columns), None)
    for (name, _), records in groupby(_accepted(source, options), dialect):
        if name == "spans":
            yield from (document_of(record, label_key) for record in records)
        elif name == "tags" and not options.streaming:
            yield tagged_corpus(records, source, options)
        else:
            for batch in _batches(records):
                if name == "tags":
                    yield tagged_corpus(batch, source, options)
                else:
                    yield offset_corpus(batch, label_key)


def _batches(records: Iterator[Record]) -> Iterator[Iterator[Record]]:
    """Runs of records, each read as it is used."""
    for first in records:
        yield chain([first], islice(records, _RECORDS_IN_BATCH - 1))


def _accepted(source: Source, options: ReadOptions) -> Iterator[Record]:
    refused = []
    unseen = set() if options.unlabelled else set(options.label_columns)
    record = None
    for record in read_records(source):
        if unseen:
            unseen = {name for name in unseen if record.key(name) is None}
        if is_refused(record):
            refused.append(record.line)
        else:
            yield record
    if unseen and record is not None:
        raise source.error(
            f"no record has the field {min(unseen)!r}: choose from {', '.join(record.fields)[:200]}"
        )
    if refused:
        source.warn(f"left out {len(refused):,} rejected or ignored example(s)", refused[0])
