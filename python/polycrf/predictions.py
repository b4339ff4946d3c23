"""A file of predictions, checked against the gold corpus and put on its tokens."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from polycrf.corpus import Corpus, Document, Labels, Scheme, Span
from polycrf.corpus.columns import ranges_of
from polycrf.corpus.schemes import spans_to_labels
from polycrf.errors import InputError
from polycrf.files import StrPath
from polycrf.reading import read_parts
from polycrf.text.building import align_spans, check_spans
from polycrf.text.tokens import code_points

_SPACES = [point for point in range(0x3001) if chr(point).isspace()]
_REMEDY = "the predictions must be for the same text as gold, in the same order"


@dataclass(frozen=True, eq=False)
class Predictions:
    """Predictions for a corpus: its documents with the predicted spans, and its tokens' labels."""

    gold: Corpus
    documents: Sequence[Document]
    given_labels: Labels | None = None

    @cached_property
    def labels(self) -> Labels:
        """A label for each gold token. Spans are put on tokens by the same rules as gold's."""
        if self.given_labels is not None:
            return self.given_labels
        spans = align_spans(replace(self.gold, documents=self.documents))
        if self.gold.labels is not None and self.gold.labels.scheme is Scheme.PLAIN:
            ids, names = spans_to_labels(spans, self.gold.token_count, Scheme.PLAIN)
            return Labels(names, ids, Scheme.PLAIN)
        ids, names = spans_to_labels(spans, self.gold.token_count)
        # A span that crosses one of gold's sentence breaks begins anew after it.
        return Labels(names, ids, Scheme.IOB2).to_scheme(Scheme.IOB2, self.gold.ranges("sentence"))


def read_predictions(path: StrPath, gold: Corpus) -> Predictions:
    """Read predictions for `gold`, in any labelled format.

    Where both come with tokens, the tokens must be the same. Otherwise the texts must be, apart
    from their spaces and line breaks.
    """
    name = os.fspath(path)
    parts = list(read_parts(path, predicted=True))
    corpora = [part for part in parts if isinstance(part, Corpus)]
    if corpora and len(corpora) == len(parts):
        predicted = Corpus.join(corpora)
        if predicted.labels is None:
            raise InputError("there are no predicted labels: put one after each token", name)
        if not predicted.labels.known.all():
            place = predicted.place(int(predicted.labels.known.argmin()))
            raise InputError("this token has no predicted label: give each token one", *place)
        difference = _first_difference(gold, predicted)
        if difference is None:
            labels = predicted.labels
            if labels.scheme in (Scheme.IOB1, Scheme.IO):  # where its own sentence breaks matter
                labels = labels.to_scheme(Scheme.IOB2, predicted.sequences["sentence"])
            return Predictions(gold, gold.with_labels(labels).documents, labels)
        if gold.tokenizer is None and predicted.tokenizer is None:
            raise _token_error(gold, predicted, difference, name)
        return Predictions(gold, _moved(list(predicted.documents), gold, name, predicted))
    documents = [
        d for part in parts for d in (part.documents if isinstance(part, Corpus) else [part])
    ]
    if all(document.spans is None for document in documents):
        raise InputError('there are no predicted labels: give each document its "spans"', name)
    return Predictions(gold, _moved(_in_order(documents, gold), gold, name))


def _first_difference(gold: Corpus, predicted: Corpus) -> int | None:
    number = {word: index for index, word in enumerate(gold.words.values)}
    words = np.array([number.get(word, -1) for word in predicted.words.values], np.int64)
    return _first_unequal(gold.words.ids, words[predicted.words.ids])


def _first_unequal(ours: NDArray[np.uint32], theirs: NDArray[np.generic]) -> int | None:
    shared = min(len(ours), len(theirs))
    unequal = np.flatnonzero(ours[:shared] != theirs[:shared])
    return int(unequal[0]) if len(unequal) else None if len(ours) == len(theirs) else shared


def _token_error(gold: Corpus, predicted: Corpus, token: int, name: str) -> InputError:
    found, expected = "the predictions end", "has ended"
    if token < predicted.token_count:
        found = f"found {predicted.words[token]!r}"
    if token < gold.token_count:
        expected = f"has {gold.words[token]!r}{_at(*gold.place(token))}"
    last = min(token, predicted.token_count - 1)
    place = predicted.place(last) if last >= 0 else (name, None)
    return InputError(f"{found} where gold {expected}: {_REMEDY}", *place)


def _at(source: str | None, line: int | None) -> str:
    return f" ({source}:{line})" if source and line else ""


def _in_order(documents: list[Document], gold: Corpus) -> list[Document]:
    """The documents in gold's order, if they are gold's by id and text."""
    by_identity = {(document.id, document.text): document for document in documents}
    if not len(by_identity) == len(documents) == len(gold.documents):
        return documents
    wanted = [(document.id, document.text) for document in gold.documents]
    return [by_identity[key] for key in wanted] if by_identity.keys() == set(wanted) else documents


class _Ink:
    """Documents end to end, and where their characters other than spaces are."""

    def __init__(self, documents: list[Document]) -> None:
        self.documents = documents
        self.text = "".join(document.text for document in documents)
        self.extents = ranges_of([len(document.text) for document in documents])
        points = code_points(self.text)
        self.places = np.flatnonzero(~np.isin(points, _SPACES))
        self.points = points[self.places]

    def find(self, mark: int) -> tuple[int, int]:
        """The document of the `mark`th such character, and its offset there."""
        number = int(np.searchsorted(self.extents[:, 1], self.places[mark], side="right"))
        return number, int(self.places[mark] - self.extents[number, 0])

    def excerpt(self, mark: int) -> str:
        number, offset = self.find(mark)
        return repr(self.documents[number].text[max(0, offset - 10) : offset + 20])


def _moved(
    documents: list[Document], gold: Corpus, name: str, tokens: Corpus | None = None
) -> list[Document]:
    """Gold's documents with the spans of `documents`, whose tokens, if any, are `tokens`."""
    targets = list(gold.documents)
    if [d.text for d in documents] == [d.text for d in targets]:
        return [replace(d, spans=d.spans or [], reviewed=None) for d in documents]
    ours, theirs = _Ink(targets), _Ink(documents)
    if (mark := _first_unequal(ours.points, theirs.points)) is not None:
        raise _text_error(ours, theirs, mark, name, tokens)
    spans: list[list[Span]] = [[] for _ in targets]
    for document, (base, _) in zip(documents, theirs.extents.tolist(), strict=True):
        check_spans(document, document.spans or ())
        for span in document.spans or ():
            first, last = np.searchsorted(theirs.places, (base + span.start, base + span.end))
            if first < last:
                number, start = ours.find(first)
                end = min(ours.places[last - 1] + 1, ours.extents[number, 1])
                spans[number].append(Span(start, int(end - ours.extents[number, 0]), span.label))
    return [
        replace(document, spans=own, reviewed=None, source=name, line=None)
        for document, own in zip(targets, spans, strict=True)
    ]


def _text_error(
    ours: _Ink, theirs: _Ink, mark: int, name: str, tokens: Corpus | None
) -> InputError:
    found, expected = "the predictions end", "has ended"
    place: tuple[str | None, int | None] = (name, None)
    if mark < len(theirs.points):
        found = f"found {theirs.excerpt(mark)}"
    if mark < len(ours.points):
        document = ours.documents[ours.find(mark)[0]]
        expected = f"has {ours.excerpt(mark)}{_at(document.source, document.line)}"
    if len(theirs.points):
        number, offset = theirs.find(min(mark, len(theirs.points) - 1))
        place = theirs.documents[number].source, theirs.documents[number].line
        if tokens is not None:
            first, last = tokens.sequences["document"][number]
            place = tokens.place(first + np.searchsorted(tokens.ends[first : last - 1], offset + 1))
    return InputError(f"{found} where gold {expected}: {_REMEDY}", *place)
