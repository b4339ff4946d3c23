"""Label Studio's JSON and JSON-MIN exports of a text-labelling project."""

import re
from collections.abc import Iterator
from operator import itemgetter
from typing import Any

from polycrf.corpus import Document, Span
from polycrf.formats.jsonl.records import read_records, whole_number
from polycrf.formats.offsets import Quote, locate
from polycrf.formats.source import ReadOptions, Source

_OWN_KEYS = re.compile(r'"(?:from_name|was_cancelled|annotation_id|total_annotations)"\s*:')
_TASK_KEYS = re.compile(r'"data"\s*:\s*\{|"(?:annotations|completions)"\s*:\s*\[')
# What JSON-MIN puts beside a task's own fields.
_BOOKKEEPING = {"id", "annotator", "annotation_id", "created_at", "updated_at", "lead_time"}
_LARGEST_OFFSET = 1 << 40


class _MalformedError(Exception):
    """What is wrong with a task."""


def recognises(source: Source) -> bool:
    """Whether this is JSON with keys that only Label Studio uses."""
    head = source.head.lstrip()
    if head.startswith("[") and head[1:].lstrip().startswith("{"):
        kinds = {key[1] for key in _TASK_KEYS.findall(head)}
        return bool(_OWN_KEYS.search(head)) or ("d" in kinds and '"spans"' not in head)
    is_json = head.startswith("{") or source.suffix == ".json"
    return is_json and bool(_OWN_KEYS.search(head) and _TASK_KEYS.search(head))


def read(source: Source, options: ReadOptions) -> Iterator[Document]:
    """A document for each task. A task that nobody has annotated is unlabelled."""
    chosen: dict[object, tuple[tuple[bool, str], Document]] = {}
    repeated = set()
    for task, _, line, number in read_records(source):
        name = str(task.get("id", number))
        try:
            data, annotations = _parts(task)
            # JSON-MIN has a row for each annotation of a task.
            key = (name, _text_field(data, [])) if "annotation_id" in task else number
            if len(annotations) > 1 or key in chosen:
                repeated.add(key)
            best = max(reversed(annotations), key=_rank, default=None)
            if key not in chosen or _rank(best or {}) >= chosen[key][0]:
                chosen[key] = _rank(best or {}), _document(source, line, name, data, best)
        except _MalformedError as error:
            raise source.error(f"task {name}: {error}", line) from None
    if repeated:
        source.warn(
            f"where a task has several annotations ({len(repeated):,} have), the"
            " one marked as ground truth, or else the latest, is read"
        )
    return (document for _, document in chosen.values())


def _objects(value: Any, what: str) -> list[dict[str, Any]]:
    if value is None:
        return []
    if not isinstance(value, list) or not all(isinstance(item, dict) for item in value):
        raise _MalformedError(f"{what} must be a list of objects")
    return value


def _parts(task: dict[str, Any]) -> tuple[dict[str, Any], list[dict[str, Any]]]:
    """A task's data, and its annotations that were not skipped, as the full export has them."""
    if isinstance(task.get("data"), dict):
        annotations = _objects(task.get("annotations", task.get("completions")), "annotations")
        return task["data"], [one for one in annotations if not one.get("was_cancelled")]
    if isinstance(inner := task.get("task"), dict) and "result" in task:
        return _parts({"data": inner.get("data") or {}, "annotations": [task]})
    if task.keys() & {"annotations", "completions"}:
        raise _MalformedError('it has no "data" object')
    data, results = {}, []
    for key, value in task.items():
        if isinstance(value, list) and any(isinstance(v, dict) and "start" in v for v in value):
            results += [{"type": "labels", "value": region} for region in value]
        elif key not in _BOOKKEEPING:
            data[key] = value
    done = results or task.get("annotation_id")
    return data, [{"result": results, "updated_at": task.get("updated_at")}] if done else []


def _rank(annotation: dict[str, Any]) -> tuple[bool, str]:
    when = annotation.get("updated_at") or annotation.get("created_at") or ""
    return bool(annotation.get("ground_truth")), str(when)


def _document(
    source: Source, line: int, name: str, data: dict[str, Any], annotation: dict[str, Any] | None
) -> Document:
    results = _objects(annotation.get("result"), "result") if annotation else []
    regions = [region for result in results if (region := _region(result))]
    if len({str(result.get("to_name")) for result in results if _region(result)}) > 1:
        raise _MalformedError("it labels several texts: export a project with one text a task")
    quotes = [quote._replace(line=line) for quote, _ in regions]
    field = _text_field(data, quotes)
    found = locate(data[field], quotes, source=source.name, text_name=f"task {name}")
    spans = [
        Span(start, end, label)
        for (start, end), (_, labels) in sorted(zip(found, regions, strict=True), key=itemgetter(0))
        for label in labels
    ]
    meta = {key: value for key, value in data.items() if key != field}
    labelled = annotation is not None
    return Document(name, data[field], spans if labelled else None, meta, None, source.name, line)


def _region(result: dict[str, Any]) -> tuple[Quote, list[str]] | None:
    """The place and labels of a labelled region; None for a choice, a relation or a comment."""
    kind, value = result.get("type", "labels"), result.get("value")
    if kind in ("hypertextlabels", "paragraphlabels"):
        raise _MalformedError(f"{kind} do not count characters of a text: label with a Text tag")
    if kind != "labels":
        return None
    if not isinstance(value, dict):
        raise _MalformedError('a labelled region has no "value" object')
    given, quoted = (value.get("start"), value.get("end")), value.get("text")
    start, end = map(whole_number, given)
    if start is None or end is None or not 0 <= start <= end < _LARGEST_OFFSET:
        raise _MalformedError(
            f"a region from {given[0]!r} to {given[1]!r}: expected whole numbers, in order"
        )
    labels = value.get("labels")
    if not isinstance(labels, list) or not all(isinstance(label, str) for label in labels):
        raise _MalformedError(f'the region from {start} to {end} needs a list of "labels"')
    return Quote(start, end, quoted if isinstance(quoted, str) else None), labels


def _text_field(data: dict[str, Any], quotes: list[Quote]) -> str:
    """The field that was labelled. An export does not say: its `to_name` names a tag."""
    texts = {key: value for key, value in data.items() if isinstance(value, str)}
    if not texts:
        raise _MalformedError("its data holds no text")

    def likelihood(key: str) -> tuple[int, bool, int]:
        fits = sum(texts[key][quote.start : quote.end] == quote.text for quote in quotes)
        return fits, key.lower() == "text", len(texts[key])

    return max(texts, key=likelihood)
