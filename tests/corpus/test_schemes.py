from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from seqeval.metrics.sequence_labeling import get_entities

from polycrf import Corpus
from polycrf.corpus.schemes import (
    Scheme,
    allowed_transitions,
    labels_to_spans,
    scheme_labels,
)

MARKING = [Scheme.IOB1, Scheme.IOB2, Scheme.IOBES, Scheme.BILOU]
TAGS = st.sampled_from(["O", *(f"{p}-{t}" for p in "BIES" for t in ("X", "creative-work"))])
SENTENCES = st.lists(st.lists(TAGS, min_size=1, max_size=8), min_size=1, max_size=4)


def tagged(*sentences):
    return Corpus.from_sentences([[("w", tag) for tag in tags] for tags in sentences])


def entities(labels, ranges):
    spans = labels.spans(ranges)
    types = [spans.type_names[number] for number in spans.types]
    return list(zip(types, spans.starts.tolist(), spans.ends.tolist(), strict=True))


@given(SENTENCES)
def test_entities_are_those_of_seqeval(sentences):
    corpus = tagged(*sentences)
    ranges = corpus.sequences["sentence"]
    expected = [
        (name, first + start, first + end + 1)
        for tags, (first, _) in zip(sentences, ranges.tolist(), strict=True)
        for name, start, end in get_entities(tags)
    ]
    assert entities(corpus.labels, ranges) == expected


@given(SENTENCES, st.sampled_from(MARKING), st.sampled_from(MARKING))
def test_spans_survive_every_scheme(sentences, one, other):
    corpus = tagged(*sentences)
    ranges = corpus.sequences["sentence"]
    converted = corpus.labels.to_scheme(one, ranges).to_scheme(other, ranges)
    assert entities(converted, ranges) == entities(corpus.labels, ranges)


@pytest.mark.parametrize(
    ("scheme", "spelled"),
    [
        (Scheme.IOB1, "I-X I-X I-X B-X O I-Y I-Y"),
        (Scheme.IOB2, "B-X I-X I-X B-X O B-Y B-Y"),
        (Scheme.IOBES, "B-X I-X E-X S-X O S-Y S-Y"),
        (Scheme.BILOU, "B-X I-X L-X U-X O U-Y U-Y"),
        (Scheme.IO, "I-X I-X I-X I-X O I-Y I-Y"),
    ],
)
def test_each_scheme_is_written_and_detected(scheme, spelled):
    corpus = tagged(["B-X", "I-X", "I-X", "B-X", "O", "B-Y"], ["B-Y"])
    tags = spelled.split()
    assert corpus.labels.to_scheme(scheme, corpus.sequences["sentence"]).strings() == tags
    assert tagged(tags[:6], tags[6:]).labels.scheme is scheme


@pytest.mark.parametrize(
    ("spelled", "scheme", "expected"),
    [
        ("O PER PER O O", Scheme.IO, [("PER", 1, 3)]),
        ("NN NN", Scheme.PLAIN, [("NN", 0, 1), ("NN", 1, 2)]),
        ("N N O S", Scheme.PLAIN, [("N", 0, 1), ("N", 1, 2), ("S", 3, 4)]),
        ("B I O B", Scheme.IOB2, [("", 0, 2), ("", 3, 4)]),
        ("b-per i-per o", Scheme.IOB2, [("per", 0, 2)]),
    ],
)
def test_other_spellings(spelled, scheme, expected):
    corpus = tagged(spelled.split())
    assert corpus.labels.scheme is scheme
    assert entities(corpus.labels, corpus.sequences["sentence"]) == expected


@pytest.mark.parametrize("scheme", [*MARKING, Scheme.IO])
def test_allowed_paths_are_those_that_the_scheme_writes(scheme):
    names = scheme_labels("XY", scheme)
    first, pairs, last = allowed_transitions(names, scheme)
    paths = np.array(list(product(range(len(names)), repeat=3)))
    corpus = tagged(*np.array(names)[paths].tolist())
    written = corpus.labels.to_scheme(scheme, corpus.sequences["sentence"]).ids.reshape(-1, 3)
    a, b, c = paths.T
    allowed = first[a] & pairs[a, b] & pairs[b, c] & last[c]
    assert (allowed == (written == paths).all(axis=1)).all()


def test_a_set_of_labels_counts_as_outside():
    spans = labels_to_spans(np.array([1, 7, 1]), ["O", "I-X"], np.array([[0, 3]]))
    assert (spans.starts.tolist(), spans.ends.tolist()) == ([0, 2], [1, 3])
