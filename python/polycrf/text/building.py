"""From documents to a corpus: tokenise the text, and put the spans on the tokens."""

import warnings
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np

from polycrf.corpus import Column, Corpus, Document, Labels, Scheme, Span, TokenSpans
from polycrf.corpus.columns import numbering, ranges_between, ranges_of
from polycrf.corpus.corpus import reply_threads
from polycrf.corpus.schemes import parse_labels, spans_to_labels, usual_spellings
from polycrf.errors import InputError, InputWarning
from polycrf.progress import Progress, silent
from polycrf.text import DEFAULT_TOKENIZER, Tokenizer, get_tokenizer

_WIDENED = "widened to whole tokens"
_EMPTY = "left out of the token labels for holding no token"
_OVERLAPPING = "left out of the token labels for overlapping a longer one"


def build_corpus(
    documents: Iterable[Document | str],
    tokenizer: str | Tokenizer = DEFAULT_TOKENIZER,
    *,
    progress: Progress = silent,
) -> Corpus:
    """Tokenise documents or texts, and label the tokens in IOB2 from the documents' spans.

    A span that cuts a token is widened to it, and of overlapping spans the longest labels the
    tokens; an `InputWarning` counts both. No sentence ends inside a span. The documents keep
    their spans as they were given, but for types that differ only in letter case.
    """
    cutter = get_tokenizer(tokenizer)
    kept: list[Document] = []
    nothing = np.zeros(0, np.int32)
    starts, ends, ids, sentence_ends = [nothing], [nothing], [nothing], [np.zeros(1, np.int64)]
    numbers, count = numbering(), 0
    for given in documents:
        document = Document(str(len(kept) + 1), given) if isinstance(given, str) else given
        tokens = cutter.tokenize(document.text)
        starts.append(np.asarray(tokens.starts, np.int32))
        ends.append(np.asarray(tokens.ends, np.int32))
        words = map(document.text.__getitem__, map(slice, starts[-1].tolist(), ends[-1].tolist()))
        ids.append(np.fromiter(map(numbers.__getitem__, words), np.int32, len(starts[-1])))
        sentence_ends.append(np.asarray(tokens.sentence_ends, np.int64) + count)
        count += len(starts[-1])
        kept.append(document)
        progress("Reading documents", len(kept), None)
    corpus = Corpus(
        kept,
        Column(list(numbers), np.concatenate(ids).view(np.uint32)),
        np.concatenate(starts),
        np.concatenate(ends),
        {
            "document": ranges_of([len(own) for own in starts[1:]]),
            "sentence": ranges_between(np.concatenate(sentence_ends)),
        },
        threads=reply_threads(kept),
        tokenizer=cutter.name,
    )
    if all(document.spans is None and document.reviewed is None for document in kept):
        return corpus
    return _labelled(replace(corpus, documents=_in_usual_spelling(kept)))


def _in_usual_spelling(documents: list[Document]) -> list[Document]:
    """The documents with each type in its commonest letter case."""
    counts = Counter(span.label for document in documents for span in document.spans or ())
    parts = (part for document in documents for part in document.reviewed or ())
    reviewed = [label for part in parts for label in part.labels or ()]
    names = [name for name, _ in counts.most_common()] + reviewed
    usual = usual_spellings(name for name in names if isinstance(name, str))
    if len(set(usual.values())) == len(usual):
        return documents

    def respelled(document: Document) -> Document:
        spans = [replace(s, label=usual.get(s.label, s.label)) for s in document.spans or ()]
        parts = [
            replace(part, labels=part.labels and tuple(map(usual.__getitem__, part.labels)))
            for part in document.reviewed or ()
        ]
        return replace(document, spans=spans or document.spans, reviewed=parts or document.reviewed)

    return list(map(respelled, documents))


def _labelled(corpus: Corpus) -> Corpus:
    entities = align_spans(corpus)
    ids, names = spans_to_labels(entities, corpus.token_count)
    edges = np.append(0, corpus.sequences["sentence"][:, 1])
    inner = np.append(parse_labels(names)[0][ids] == "I", False)
    return replace(
        corpus,
        labels=_mark_unreviewed(corpus, Labels(names, ids, Scheme.IOB2)),
        sequences={**corpus.sequences, "sentence": ranges_between(edges[~inner[edges]])},
    )


def align_spans(corpus: Corpus) -> TokenSpans:
    """The documents' spans as token ranges that do not overlap."""
    found: list[tuple[int, int, str]] = []
    types: set[str] = set()
    repairs: dict[str, list[tuple[Document, Span]]] = {_WIDENED: [], _EMPTY: [], _OVERLAPPING: []}
    extents = corpus.sequences["document"].tolist()
    for document, (first, last) in zip(corpus.documents, extents, strict=True):
        types.update(label for part in document.reviewed or () for label in part.labels or ())
        if not document.spans:
            continue
        check_spans(document, document.spans)
        spans = sorted(document.spans, key=lambda span: (span.start - span.end, span.start))
        starts, ends = corpus.starts[first:last], corpus.ends[first:last]
        lows = np.searchsorted(ends, [span.start for span in spans], side="right").tolist()
        highs = np.searchsorted(starts, [span.end for span in spans]).tolist()
        taken, seen = bytearray(last - first), set()
        for span, low, high in zip(spans, lows, highs, strict=True):
            if (span.start, span.end, span.label) in seen:
                continue
            seen.add((span.start, span.end, span.label))
            if low >= high or span.start == span.end:
                repairs[_EMPTY].append((document, span))
            elif taken.find(1, low, high) >= 0:
                repairs[_OVERLAPPING].append((document, span))
            else:
                taken[low:high] = b"\1" * (high - low)
                found.append((first + low, first + high, span.label))
                if starts[low] < span.start or ends[high - 1] > span.end:
                    repairs[_WIDENED].append((document, span))
    for repair, cases in repairs.items():
        if cases:
            _report(repair, len(cases), *cases[0])
    found.sort()
    type_names = tuple(sorted(types.union(label for _, _, label in found)))
    number = {name: index for index, name in enumerate(type_names)}
    table = np.array([(a, b, number[label]) for a, b, label in found], np.int64).reshape(-1, 3)
    return TokenSpans(table[:, 0], table[:, 1], table[:, 2], type_names)


def check_spans(document: Document, spans: Sequence[Span]) -> None:
    """Refuse a span that has no label or is not within the document."""
    for span in spans:
        if not 0 <= span.start <= span.end <= len(document.text):
            raise InputError(
                f"the span from {span.start} to {span.end} is not within the"
                f" {len(document.text):,} characters of document {document.id}: offsets count"
                " Unicode code points from 0",
                document.source,
                document.line,
            )
        if not span.label:
            raise InputError(
                f"the span from {span.start} to {span.end} in document {document.id} needs a label",
                document.source,
                document.line,
            )


def _report(repair: str, count: int, document: Document, span: Span) -> None:
    text = document.text[span.start : span.end][:60]
    many = "1 span was" if count == 1 else f"{count:,} spans were"
    message = f"{many} {repair}, such as {text!r} at {span.start} in document {document.id}"
    placed = InputError(message, document.source, document.line)
    warnings.warn(str(placed), InputWarning, stacklevel=2)


def _mark_unreviewed(corpus: Corpus, labels: Labels) -> Labels:
    """Turn O into a set on each token that was not checked for every type."""
    _, label_types, type_names = parse_labels(labels.names)
    # One more column stands for the types that this corpus does not have.
    width = len(type_names) + 1
    sets: dict[tuple[bool, ...], int] = {}
    ids = labels.ids.copy()
    extents = corpus.sequences["document"].tolist()
    for document, (first, last) in zip(corpus.documents, extents, strict=True):
        if first == last or (document.reviewed is None and document.spans is not None):
            continue
        checked = np.zeros((last - first, width), bool)
        for part in document.reviewed or ():
            low = np.searchsorted(corpus.starts[first:last], part.start)
            high = np.searchsorted(corpus.ends[first:last], part.end, side="right")
            if part.labels is None:
                checked[low:high] = True
            else:
                checked[low:high, [type_names.index(label) for label in part.labels]] = True
        edges = np.flatnonzero((checked[1:] != checked[:-1]).any(axis=1)) + 1
        for low, high in ranges_between(np.concatenate([[0], edges, [last - first]])):
            run = ids[first + low : first + high]
            if not checked[low, -1] and not run.all():
                allowed = tuple(~checked[low, label_types])
                run[run == 0] = len(labels.names) + sets.setdefault(allowed, len(sets))
    return replace(labels, ids=ids, sets=np.array(list(sets), bool))
