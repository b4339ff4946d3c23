"""Spans that were given the labels of tokens, B-PER and I-PER, made into whole entities."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import lru_cache
from itertools import pairwise

import numpy as np

from polycrf.corpus import Column, Corpus, Document, Span
from polycrf.corpus.columns import ranges_between
from polycrf.corpus.schemes import labels_to_spans
from polycrf.formats.tags import JOINER, is_entity_label


def with_whole_entities(parts: Iterable[Document | Corpus]) -> Iterator[Document | Corpus]:
    """The parts of one file, with the spans joined in each document that has only such labels.

    O and E-mail may well be types, so they count as such until a B- or an I- has been seen.
    """
    prefixed = False
    for part in parts:
        if isinstance(part, Document) and part.spans:
            labels = {span.label for span in part.spans}
            if all(map(_is_token_label, labels)):
                prefixed |= any(n[:2] in ("B-", "I-") and n[2].isalpha() for n in labels)
                if prefixed:
                    part = replace(part, spans=_joined(part.text, part.spans))
        yield part


@lru_cache(maxsize=1024)
def _is_token_label(label: str) -> bool:
    return is_entity_label(label) and JOINER not in label


def _joined(text: str, spans: Sequence[Span]) -> list[Span]:
    """An entity goes on only over white space, and is as confident as its least confident piece."""
    pieces = sorted(spans, key=lambda span: span.start)
    apart = [a.end > b.start or bool(text[a.end : b.start].strip()) for a, b in pairwise(pieces)]
    labels = Column.of(piece.label for piece in pieces)
    runs = ranges_between(np.flatnonzero([True, *apart, True]))
    found = labels_to_spans(labels.ids, labels.values, runs)
    entities = []
    for first, last, number in zip(found.starts, found.ends, found.types, strict=True):
        own = pieces[first:last]
        confidence = min((s.confidence for s in own if s.confidence is not None), default=None)
        entities.append(Span(own[0].start, own[-1].end, found.type_names[number], confidence))
    return entities
