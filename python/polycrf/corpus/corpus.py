"""The corpus: documents, and their tokens, sequences, labels and threads as arrays."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, lru_cache
from itertools import chain
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from polycrf.corpus.columns import (
    Column,
    Integers,
    Lazy,
    Ranges,
    chained,
    clip,
    columns_of,
    lengths_of,
    merge_neighbours,
    owners_of,
    picked,
    ranges_of,
    running_totals,
    tokens_in,
)
from polycrf.corpus.documents import Document
from polycrf.corpus.labels import Labels, join_labels
from polycrf.corpus.marking import reviewed_in_text, spans_in_text
from polycrf.corpus.replies import mail_threads
from polycrf.corpus.splitting import assign_parts
from polycrf.corpus.threads import ThreadGraph
from polycrf.errors import InputError

MISSING = "_"
"""The value of an extra column on tokens that came without it."""


@dataclass(frozen=True, eq=False)
class Section:
    """Arrays that travel with a frozen corpus, such as its features, and their JSON settings."""

    settings: dict[str, Any]
    arrays: dict[str, NDArray[Any]]


@dataclass(frozen=True, eq=False, repr=False)
class Corpus:
    """Tokenised documents, in columns: there is no Python object for a token.

    Token i is `words[i]`, and lies at `starts[i]:ends[i]` in its document's text. `sequences` maps
    each sequence type to ordered, half-open token ranges; "document" and "sentence" each cover
    every token. `metadata` maps a sequence type to a mapping for each of its sequences.
    `tokenizer` names what made the tokens, and is None if they came ready. `lines` holds each
    token's line in its file, or 0, where the format has a token on each line.
    """

    documents: Sequence[Document]
    words: Column
    starts: NDArray[np.int32]
    ends: NDArray[np.int32]
    sequences: dict[str, Ranges]
    labels: Labels | None = None
    columns: dict[str, Column] = field(default_factory=dict)
    metadata: dict[str, Sequence[Mapping[str, Any]]] = field(default_factory=dict)
    threads: dict[str, ThreadGraph] = field(default_factory=dict)
    tokenizer: str | None = None
    lines: NDArray[np.int32] | None = None
    sections: dict[str, Section] = field(default_factory=dict, init=False)
    """What a frozen file held for exactly these tokens. No corpus made from this one has it."""

    def __post_init__(self) -> None:
        documents = self.documents
        metas = Lazy(len(documents), lambda index: documents[index].meta)
        object.__setattr__(self, "metadata", {**self.metadata, "document": metas})

    @classmethod
    def from_sentences(cls, sentences: Iterable[Iterable[str | Sequence[str]]]) -> "Corpus":
        """A corpus with a document for each sentence: a list of words, or of (word, label).

        Items between the word and the label, as in NLTK's (word, tag, chunk), become columns.
        """
        listed = []
        for sentence in sentences:
            if isinstance(sentence, str):
                raise InputError("a sentence must be a list of words or of (word, label) pairs")
            listed.append(list(sentence))
        table = columns_of(list(chain.from_iterable(listed)))
        ranges = ranges_of([len(sentence) for sentence in listed])
        return cls.from_tokens(
            table[0],
            ranges,
            labels=Labels.of(table[-1], ranges) if len(table) > 1 else None,
            columns={str(number): c for number, c in enumerate(table[1:-1], start=2)},
        )

    @classmethod
    def from_tokens(
        cls,
        words: Column,
        sentences: Ranges,
        *,
        documents: Ranges | None = None,
        labels: Labels | None = None,
        columns: Mapping[str, Column] | None = None,
        outlines: Sequence[Document] | None = None,
        lines: Integers | None = None,
        source: str | None = None,
    ) -> "Corpus":
        """A corpus of ready tokens, whose text is the words with a line for each sentence.

        Without `documents`, each sentence is one. `outlines` gives each document's id and
        metadata; without it they are numbered from 1.
        """
        extents = sentences if documents is None else documents
        sentences = sentences[lengths_of(sentences) > 0]
        sizes = np.fromiter(map(len, words.values), np.int64, len(words.values))[words.ids]
        before = running_totals(sizes + 1)
        starts = before[:-1] - np.repeat(before[extents[:, 0]], lengths_of(extents))
        sentence_starts = np.ascontiguousarray(sentences[:, 0])

        def document(index: int) -> Document:
            low, high = np.searchsorted(sentence_starts, extents[index])
            text = "\n".join(" ".join(words.strings(a, b)) for a, b in sentences[low:high].tolist())
            if outlines is not None:
                return replace(outlines[index], text=text)
            line = int(lines[extents[index, 0]]) if lines is not None and high > low else None
            return Document(str(index + 1), text, source=source, line=line)

        corpus = cls(
            Lazy(len(extents), document),
            words,
            starts.astype(np.int32),
            (starts + sizes).astype(np.int32),
            {"document": extents, "sentence": sentences},
            columns=dict(columns or {}),
            lines=None if lines is None else lines.astype(np.int32),
        )
        return corpus if labels is None else corpus.with_labels(labels)

    @property
    def token_count(self) -> int:
        """How many tokens there are."""
        return len(self.words)

    def __repr__(self) -> str:
        return (
            f"<Corpus of {len(self.documents):,} documents,"
            f" {len(self.sequences['sentence']):,} sentences and {self.token_count:,} tokens>"
        )

    def __eq__(self, other: object) -> bool:
        """Whether the content is the same, wherever it was read from."""

        def content(corpus: Corpus) -> Iterable[object]:
            yield corpus.words, corpus.labels, corpus.columns, corpus.tokenizer
            yield corpus.starts.tolist(), corpus.ends.tolist()
            yield {name: ranges.tolist() for name, ranges in corpus.sequences.items()}
            yield list(corpus.documents), {k: list(v) for k, v in corpus.metadata.items()}
            yield corpus.threads

        return isinstance(other, Corpus) and all(
            ours == theirs for ours, theirs in zip(content(self), content(other), strict=True)
        )

    def ranges(self, sequence_type: str) -> Ranges:
        """`sequences[sequence_type]`, or an error that lists the types."""
        if sequence_type not in self.sequences:
            raise InputError(
                f"the corpus has no sequences of type {sequence_type!r}:"
                f" choose from {', '.join(self.sequences)}"
            )
        return self.sequences[sequence_type]

    def document_of(self, tokens: ArrayLike) -> NDArray[np.int64]:
        """The number of each of these tokens' document."""
        ends = self.sequences["document"][:, 1]
        return np.asarray(np.searchsorted(ends, np.asarray(tokens), side="right"), np.int64)

    def place(self, token: int) -> tuple[str | None, int | None]:
        """The file and line of a token, for messages; its document's line if it has none."""
        return self.places([token])[0]

    def places(self, tokens: Sequence[int]) -> list[tuple[str | None, int | None]]:
        """The `place` of each of these tokens."""
        document = lru_cache(1)(lambda number: self.documents[number])
        lines = [0] * len(tokens) if self.lines is None else self.lines[list(tokens)].tolist()
        owners = map(document, self.document_of(tokens).tolist())
        return [(own.source, line or own.line) for own, line in zip(owners, lines, strict=True)]

    def with_labels(self, labels: Labels | None) -> "Corpus":
        """The same tokens with other labels, from which the documents then take their spans."""
        if labels is not None and len(labels) != self.token_count:
            raise InputError(f"there are {len(labels):,} labels for {self.token_count:,} tokens")
        entities = cache(lambda: labels.spans(self.sequences["sentence"]) if labels else None)

        def document(index: int) -> Document:
            found, (first, last) = entities(), self.sequences["document"][index]
            if labels is None or found is None:
                return replace(
                    self.documents[index], spans=None if labels is None else [], reviewed=None
                )
            spans = spans_in_text(found, self.starts, self.ends, first, last)
            reviewed = reviewed_in_text(labels, self.starts, self.ends, first, last)
            return replace(self.documents[index], spans=spans, reviewed=reviewed)

        return replace(self, labels=labels, documents=Lazy(len(self.documents), document))

    def with_sequences(
        self, name: str, ranges: ArrayLike, metadata: Sequence[Mapping[str, Any]] | None = None
    ) -> "Corpus":
        """The corpus with one more sequence type, such as paragraphs."""
        if name in self.sequences:
            raise InputError(f"the corpus already has sequences of type {name!r}")
        added = np.asarray(ranges, np.int64).reshape(-1, 2)
        if (np.diff(added.ravel(), prepend=0, append=self.token_count) < 0).any():
            raise InputError("sequences must be token ranges in order that do not overlap")
        if metadata is not None and len(metadata) != len(added):
            raise InputError(f"there is metadata for {len(metadata)} of {len(added)} sequences")
        return replace(
            self,
            sequences={**self.sequences, name: added},
            metadata=self.metadata if metadata is None else {**self.metadata, name: metadata},
        )

    def take(self, indices: ArrayLike | slice, by: str = "document") -> "Corpus":
        """The corpus of these sequences, in this order. A slice or a mask serves as well.

        Where only part of a document is taken, each unbroken stretch becomes a document, with
        that stretch of the text and the whole document's id and metadata.
        """
        wanted = indices if isinstance(indices, slice) else np.asarray(indices)
        if not isinstance(wanted, slice) and not wanted.size:
            wanted = slice(0)
        chosen = np.arange(len(self.ranges(by)))[wanted].reshape(-1)
        extents = self.sequences["document"]
        if by == "document":
            runs, owners = extents[chosen], chosen
        else:
            runs, owners, _ = clip(extents, merge_neighbours(self.sequences[by][chosen]))
        tokens, lengths = tokens_in(runs), lengths_of(runs)
        placed = ranges_of(lengths)
        cut = (runs != extents[owners]).any(axis=1)
        windows = np.zeros_like(runs)
        windows[cut, 0], windows[cut, 1] = self.starts[runs[cut, 0]], self.ends[runs[cut, 1] - 1]
        shift = np.repeat(windows[:, 0], lengths).astype(np.int32)

        def document(index: int) -> Document:
            whole = self.documents[int(owners[index])]
            return whole.excerpt(*windows[index].tolist()) if cut[index] else whole

        sequences, origins = {"document": placed}, {"document": owners}
        for name, ranges in self.sequences.items():
            if name != "document":
                pieces, origins[name], run = clip(ranges, runs)
                sequences[name] = pieces + (placed - runs)[run]
        return Corpus(
            Lazy(len(runs), document),
            self.words.take(tokens),
            self.starts[tokens] - shift,
            self.ends[tokens] - shift,
            sequences,
            None if self.labels is None else self.labels.take(tokens),
            {name: column.take(tokens) for name, column in self.columns.items()},
            {name: picked(metas, origins[name]) for name, metas in self.metadata.items()},
            {name: g.take(origins[g.sequence_type]) for name, g in self.threads.items()},
            self.tokenizer,
            None if self.lines is None else self.lines[tokens],
        )

    def split(
        self,
        shares: int | Sequence[float],
        *,
        by: str = "document",
        stratify: bool = False,
        seed: int = 0,
    ) -> list["Corpus"]:
        """Disjoint corpora: `shares` equal ones, or one for each share, as in (0.8, 0.2).

        `by` is a sequence type or "thread". The sequences are dealt at random or, with
        `stratify`, so that each part has about its share of every label.
        """
        parts = self.partition(shares, by=by, stratify=stratify, seed=seed)
        unit = "document" if by == "thread" else by
        return [self.take(parts == part, unit) for part in range(parts.max() + 1)]

    def partition(
        self,
        shares: int | Sequence[float],
        *,
        by: str = "document",
        stratify: bool = False,
        seed: int = 0,
    ) -> NDArray[np.int64]:
        """The part into which `split` puts each sequence; each document, if `by` is "thread"."""
        ranges = self.ranges("document" if by == "thread" else by)
        groups: Integers = np.arange(len(ranges))
        if by == "thread" and "reply" in self.threads:
            groups = np.unique(self.threads["reply"].thread_ids(), return_inverse=True)[1]
        count = int(groups.max(initial=-1)) + 1
        counts = None
        if stratify:
            if self.labels is None:
                raise InputError("the corpus has no labels to stratify by")
            width = len(self.labels.names) + len(self.labels.sets)
            cells = groups[owners_of(ranges)] * width + self.labels.ids[tokens_in(ranges)]
            counts = np.bincount(cells, minlength=count * width).reshape(count, width)
        return assign_parts(count, by, shares, seed, counts)[groups]

    @classmethod
    def join(cls, corpora: Iterable["Corpus"]) -> "Corpus":
        """The corpora end to end, with labels matched by name and mail threaded across them."""
        given = list(corpora)
        parts = [part for part in given if len(part.documents)] or given[:1]
        if len(parts) <= 1:
            return parts[0] if parts else cls.from_sentences([])
        counts = [part.token_count for part in parts]
        firsts = ranges_of(counts)[:, 0]
        sequences, metadata, columns = {}, {}, {}
        for name in dict.fromkeys(name for part in parts for name in part.sequences):
            ranges = [part.sequences.get(name, ranges_of([])) for part in parts]
            sequences[name] = np.concatenate([r + f for r, f in zip(ranges, firsts, strict=True)])
            if any(name in part.metadata for part in parts):
                metas = zip(parts, ranges, strict=True)
                metadata[name] = chained([p.metadata.get(name, [{}] * len(r)) for p, r in metas])
        for name in dict.fromkeys(name for part in parts for name in part.columns):
            columns[name] = Column.join(
                [
                    part.columns.get(name) or Column([MISSING], np.zeros(count, np.uint32))
                    for part, count in zip(parts, counts, strict=True)
                ]
            )
        documents = chained([part.documents for part in parts])
        tokenizers = [part.tokenizer for part in parts if part.tokenizer]
        lines = [np.zeros(p.token_count, np.int32) if p.lines is None else p.lines for p in parts]
        return cls(
            documents,
            Column.join([part.words for part in parts]),
            np.concatenate([part.starts for part in parts]),
            np.concatenate([part.ends for part in parts]),
            sequences,
            join_labels([(p.labels, p.sequences["sentence"], p.token_count) for p in parts]),
            columns,
            metadata,
            _join_threads(parts, documents),
            tokenizers[0] if tokenizers else None,
            np.concatenate(lines) if any(part.lines is not None for part in parts) else None,
        )

    def __add__(self, other: "Corpus") -> "Corpus":
        return Corpus.join([self, other])


def reply_threads(documents: Iterable[Document]) -> dict[str, ThreadGraph]:
    """The `threads` of a corpus of these documents: a graph "reply" if any is mail."""
    headers = [document.headers for document in documents]
    return {"reply": mail_threads(headers)} if any(headers) else {}


def _join_threads(parts: Sequence[Corpus], documents: Sequence[Document]) -> dict[str, ThreadGraph]:
    examples = {name: graph for part in parts for name, graph in part.threads.items()}
    threads = reply_threads(documents) if "reply" in examples else {}
    for name, example in examples.items():
        if name not in threads:
            kind = example.sequence_type
            threads[name] = ThreadGraph.join(
                [
                    part.threads[name]
                    if name in part.threads
                    else ThreadGraph.from_edges(len(part.sequences.get(kind, ())), [], [], kind)
                    for part in parts
                ]
            )
    return threads
