"""Records that hold a text and character spans: ours, doccano's, Prodigy's and spaCy's."""

import json
from typing import Any

from polycrf.corpus import Document, Reviewed, Span
from polycrf.formats.jsonl.records import Record, whole_number

TEXT_KEYS = ("text", "data", "content", "body", "full_text")

SPAN_KEYS = ("spans", "entities", "ents", "label", "labels", "annotations")
_START_KEYS = ("start", "start_offset", "begin", "start_char")
_END_KEYS = ("end", "end_offset", "end_char")
_LABEL_KEYS = ("label", "type", "entity_group", "entity", "tag", "labels")
_NOT_METADATA = {"id", "meta", "reviewed", "tokens", "answer", "sentences", "scheme", "columns"}


def is_refused(record: Record) -> bool:
    """Whether the annotator rejected or ignored this example in Prodigy."""
    return record.fields.get("answer") in ("reject", "ignore")


def outline_of(record: Record, used: set[str | None]) -> Document:
    """A document with no text yet: the record's id, and as metadata the fields not `used`."""
    given = record.get("meta")
    meta = {
        key: value
        for key, value in record.fields.items()
        if key not in used
        and key.lower() not in _NOT_METADATA
        and not key.startswith("_")
        and value not in (None, [])
    }
    if given is not None:
        meta |= given if isinstance(given, dict) else {"meta": given}
    name = record.get("id", "_input_hash")
    return Document(
        str(record.number if name is None else name),
        "",
        meta=meta,
        source=record.source.name,
        line=record.line,
    )


def document_of(record: Record, label_key: str | None) -> Document:
    """The record's text and spans. `label_key` names the field that holds them, if it is given."""
    text_key = next(
        (record.key(key) for key in TEXT_KEYS if isinstance(record.get(key), str)), None
    )
    if text_key is None:
        raise record.error(
            'a document needs a string "text" or a list of "tokens", and this has neither:'
            f" {_shown(record.fields)}"
        )
    text = record.fields[text_key]
    key = _span_key(record) if label_key is None else record.key(label_key)
    spans = None
    if key is not None:
        spans = [_span(item, text, record) for item in _listed(record, key)]
    elif label_key is None and record.fields.get("answer") == "accept":
        spans = []  # Prodigy leaves the key out where nothing was marked.
    reviewed = None
    if label_key != "none" and (reviewed_key := record.key("reviewed")):
        reviewed = [_reviewed(item, text, record) for item in _listed(record, reviewed_key)]
    elif spans is not None and record.fields.get("_view_id") == "ner":
        # In Prodigy's yes-or-no view, an answer says nothing about the rest of the text.
        reviewed = [Reviewed(span.start, span.end) for span in spans]
    outline = outline_of(record, {text_key, key, _span_key(record)})
    return Document(outline.id, text, spans, outline.meta, reviewed, outline.source, outline.line)


def _span_key(record: Record) -> str | None:
    """The field with the spans. "label" may be a class, and "entities" a tweet's links."""
    keys = [key for key in map(record.key, SPAN_KEYS) if key is not None]
    if keys and keys[0].lower() == "spans" and record.fields[keys[0]] != []:
        return keys[0]
    lists = {key: value for key in keys if isinstance(value := record.fields[key], list)}
    filled = [key for key, value in lists.items() if value and isinstance(value[0], list | dict)]
    return next(iter(filled or [key for key, value in lists.items() if not value]), None)


def _listed(record: Record, key: str) -> list[Any]:
    value = record.fields[key]
    if not isinstance(value, list):
        raise record.error(f'"{key}" must be a list, not {_shown(value)}')
    return value


def _first(item: dict[str, Any], keys: tuple[str, ...]) -> Any:
    for key in keys:
        if key in item:
            return item[key]
    return None


def _lowered(item: dict[str, Any]) -> dict[str, Any]:
    return {key.lower(): value for key, value in item.items()}


def _span(item: Any, text: str, record: Record) -> Span:
    fields: dict[str, Any] = {}
    if isinstance(item, dict):
        fields = _lowered(item)
    elif isinstance(item, list):
        fields = dict(zip(("start", "end", "label"), item, strict=False))
    label = _first(fields, _LABEL_KEYS)
    if isinstance(label, list) and len(label) == 1:
        label = label[0]
    if type(label) not in (str, int) or not str(label).strip():
        raise record.error(f'the span {_shown(item)} needs a "start", an "end" and a "label"')
    start, end = _extent(fields, text, record)
    confidence = _first(fields, ("confidence", "score"))
    if type(confidence) not in (int, float) or not 0 <= confidence <= 1:
        confidence = None
    return Span(start, end, str(label).strip(), confidence)


def _reviewed(item: Any, text: str, record: Record) -> Reviewed:
    fields = _lowered(item) if isinstance(item, dict) else {}
    labels = fields.get("labels")
    if labels is not None and not (
        isinstance(labels, list) and all(isinstance(label, str) and label for label in labels)
    ):
        raise record.error(f'the "labels" of "reviewed" must be a list of names: {_shown(item)}')
    return Reviewed(*_extent(fields, text, record), None if labels is None else tuple(labels))


def _extent(fields: dict[str, Any], text: str, record: Record) -> tuple[int, int]:
    start, end = whole_number(_first(fields, _START_KEYS)), whole_number(_first(fields, _END_KEYS))
    if start is None or end is None:
        raise record.error(f'{_shown(fields)} needs whole numbers for "start" and "end"')
    quoted = fields.get("text")
    if isinstance(quoted, str) and quoted.split() != text[start:end].split():
        # A tool that runs in a browser may count UTF-16 units, two for each emoji.
        before = text.encode("utf-16-le")[: 2 * start].decode("utf-16-le", errors="ignore")
        if not quoted or not text.startswith(quoted, len(before)):
            raise record.error(
                f"the span from {start} to {end} is {text[start:end][:60]!r} in the text, not"
                f' {quoted[:60]!r}: offsets count Unicode code points, and "end" is exclusive'
            )
        start, end = len(before), len(before) + len(quoted)
    if not 0 <= start <= end <= len(text):
        raise record.error(
            f"the span from {start} to {end} is not within the text's {len(text):,} characters:"
            ' offsets count Unicode code points from 0, and "end" is exclusive'
        )
    return start, end


def _shown(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False)[:120]
