"""A corpus on disk as mapped arrays, which opens at once whatever its size (report, 3.1.8)."""

import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise, starmap
from typing import Any

import numpy as np
from numpy.typing import NDArray

from polycrf.checks import check_type
from polycrf.corpus import (
    Column,
    Corpus,
    Document,
    Labels,
    Reviewed,
    Scheme,
    Section,
    Span,
    ThreadGraph,
)
from polycrf.corpus.columns import Lazy, Ranges
from polycrf.errors import InputError
from polycrf.features import Features, get_features
from polycrf.features.applying import SECTION, frozen_features
from polycrf.files import Arrays, StrPath, damaged, inside, read_arrays, under, write_arrays

KIND = "frozen corpus"
VERSION = 1

_FAULTS = (ValueError, LookupError, TypeError, AttributeError)


def freeze(
    corpus: Corpus, path: StrPath, *, features: Features | None = None, private: bool = False
) -> None:
    """Write the corpus to a file that `polycrf.read` opens at once.

    Any `features` are stored with it, and training with the same ones does not extract them again.
    A new file that is `private` can be read by its owner alone.
    """
    check_type(corpus, Corpus, "a corpus, as polycrf.read gives")
    sections = dict(corpus.sections)
    if features is not None:
        sections[SECTION] = frozen_features(corpus, get_features(features))
    labels = corpus.labels
    arrays: Arrays = {"starts": corpus.starts, "ends": corpus.ends}
    texts, records = [], []
    for document in corpus.documents:
        texts.append(document.text)
        records.append(_json(_record(document)))
    arrays |= pack_strings("texts", texts) | pack_strings("documents", records)
    for name, column in {"words": corpus.words, **under("column", corpus.columns)}.items():
        arrays |= {f"{name}/ids": column.ids} | pack_strings(name, column.values)
    arrays |= under("sequences", corpus.sequences)
    described = [name for name in corpus.metadata if name != "document"]
    for name in described:
        arrays |= pack_strings(f"metadata/{name}", (_json(dict(m)) for m in corpus.metadata[name]))
    for name, graph in corpus.threads.items():
        arrays |= under(f"threads/{name}", graph.to_arrays())
    for name, section in sections.items():
        arrays |= under(f"section/{name}", section.arrays)
    if labels is not None:
        arrays |= {"labels/ids": labels.ids, "labels/sets": labels.sets}
    if corpus.lines is not None:
        arrays["lines"] = corpus.lines
    meta = {
        "tokenizer": corpus.tokenizer,
        "labels": None if labels is None else {"names": labels.names, "scheme": labels.scheme},
        "columns": list(corpus.columns),
        "sequences": list(corpus.sequences),
        "metadata": described,
        "threads": {name: graph.sequence_type for name, graph in corpus.threads.items()},
        "sections": {name: section.settings for name, section in sections.items()},
    }
    write_arrays(path, KIND, VERSION, meta, arrays, private)


def load(path: StrPath) -> Corpus:
    """The frozen corpus at `path`. Its arrays are mapped, and its strings decoded on demand."""
    meta, arrays = read_arrays(path, KIND, VERSION)
    try:
        sections = {
            name: Section(settings, inside(f"section/{name}", arrays))
            for name, settings in meta["sections"].items()
        }
        corpus = _Stored(path, arrays).corpus(meta)
        corpus.sections.update(sections)
        return corpus
    except _FAULTS as error:
        raise damaged(path, KIND) from error


def pack_strings(name: str, strings: Iterable[str]) -> Arrays:
    """Two arrays that hold `strings`: their UTF-8 end to end, and where each begins."""
    encoded = [string.encode(errors="surrogatepass") for string in strings]
    offsets = np.cumsum([0, *map(len, encoded)], dtype=np.int64)
    return {f"{name}/bytes": np.frombuffer(b"".join(encoded), np.uint8), f"{name}/offsets": offsets}


class PackedStrings(Lazy[str]):
    """The strings that `pack_strings` stored in the file at `path`, decoded on demand."""

    def __init__(self, name: str, arrays: Arrays, path: StrPath) -> None:
        content, offsets = arrays[f"{name}/bytes"], arrays[f"{name}/offsets"]
        _require(content.dtype == np.uint8 and offsets.dtype == np.int64)
        _require(content.ndim == offsets.ndim == 1 and (offsets[1:] >= offsets[:-1]).all())
        _require(offsets[0] == 0 and offsets[-1] == len(content))
        view = content.data

        def decode(start: int, end: int) -> str:
            try:
                return str(view[start:end], "utf-8", "surrogatepass")
            except UnicodeDecodeError as error:
                raise damaged(path, KIND) from error

        super().__init__(len(offsets) - 1, lambda index: decode(offsets[index], offsets[index + 1]))
        self._decode, self._offsets = decode, offsets

    def __iter__(self) -> Iterator[str]:
        return starmap(self._decode, pairwise(self._offsets.tolist()))


@dataclass(frozen=True)
class _Stored:
    """Makes a corpus of a file's arrays, checking everything that is used as an index."""

    path: StrPath
    arrays: Arrays

    def corpus(self, meta: Mapping[str, Any]) -> Corpus:
        count = len(self.arrays["starts"])
        sequences = {name: self.ranges(name, count) for name in meta["sequences"]}
        documents = self.documents()
        _require(len(documents) == len(sequences["document"]) and "sentence" in sequences)
        metadata = {name: self.records(f"metadata/{name}", dict) for name in meta["metadata"]}
        threads = {
            name: ThreadGraph.from_arrays(inside(f"threads/{name}", self.arrays), sequence_type)
            for name, sequence_type in meta["threads"].items()
        }
        _require(all(len(items) == len(sequences[name]) for name, items in metadata.items()))
        _require(all(len(g) == len(sequences[g.sequence_type]) for g in threads.values()))
        return Corpus(
            documents,
            self.column("words", count),
            self.per_token("starts", np.int32, count),
            self.per_token("ends", np.int32, count),
            sequences,
            None if meta["labels"] is None else self.labels(count, **meta["labels"]),
            {name: self.column(f"column/{name}", count) for name in meta["columns"]},
            metadata,
            threads,
            meta["tokenizer"],
            self.per_token("lines", np.int32, count) if "lines" in self.arrays else None,
        )

    def per_token(self, name: str, dtype: type, count: int, limit: int = -1) -> NDArray[Any]:
        array = self.arrays[name]
        _require(array.dtype == dtype and array.shape == (count,))
        _require(limit < 0 or not count or array.view(np.uint32).max() < limit)
        return array

    def column(self, name: str, count: int) -> Column:
        values = PackedStrings(name, self.arrays, self.path)
        return Column(values, self.per_token(f"{name}/ids", np.uint32, count, len(values)))

    def labels(self, count: int, names: list[str], scheme: str) -> Labels:
        sets = self.arrays["labels/sets"]
        _require(sets.dtype == bool and sets.shape[1:] == (len(names),))
        _require(len(set(names)) == len(names) and all(isinstance(name, str) for name in names))
        ids = self.per_token("labels/ids", np.int32, count, len(names) + len(sets))
        return Labels(tuple(names), ids, Scheme(scheme), sets)

    def ranges(self, name: str, count: int) -> Ranges:
        ranges = self.arrays[f"sequences/{name}"]
        _require(ranges.dtype == np.int64 and ranges.shape[1:] == (2,))
        edges = ranges.ravel()
        first, last = (edges[0], edges[-1]) if len(edges) else (0, 0)
        _require(first >= 0 and last <= count and (edges[1:] >= edges[:-1]).all())
        if name in ("document", "sentence"):
            _require((first, last) == (0, count) and (ranges[1:, 0] == ranges[:-1, 1]).all())
        return ranges

    def records(self, name: str, convert: Any) -> Sequence[Any]:
        strings = PackedStrings(name, self.arrays, self.path)

        def record(index: int) -> Any:
            try:
                return convert(json.loads(strings[index]))
            except _FAULTS as error:
                raise damaged(self.path, KIND) from error

        return Lazy(len(strings), record)

    def documents(self) -> Sequence[Document]:
        texts = PackedStrings("texts", self.arrays, self.path)
        fields = self.records("documents", _fields)
        _require(len(texts) == len(fields))
        return Lazy(len(texts), lambda index: Document(text=texts[index], **fields[index]))


def _record(document: Document) -> list[Any]:
    spans: object = document.spans and [
        (s.start, s.end, s.label, s.confidence) for s in document.spans
    ]
    reviewed: object = document.reviewed and [(r.start, r.end, r.labels) for r in document.reviewed]
    return [document.id, spans, document.meta, reviewed, document.source, document.line]


def _fields(record: list[Any]) -> dict[str, Any]:
    name, spans, meta, reviewed, source, line = record
    return {
        "id": name,
        "spans": spans and [Span(*span) for span in spans],
        "meta": dict(meta),
        "reviewed": reviewed
        and [Reviewed(a, b, None if c is None else tuple(c)) for a, b, c in reviewed],
        "source": source,
        "line": line,
    }


def _json(value: object) -> str:
    try:
        return json.dumps(value)
    except (TypeError, ValueError) as error:
        raise InputError(f"only JSON values can be frozen as metadata: {error}") from error


def _require(condition: object) -> None:
    if not condition:
        raise ValueError("the arrays contradict each other")
