import pickle

import numpy as np
import pytest

from polycrf import Corpus, Document, InputError, InputWarning, Reviewed, Span
from polycrf.corpus import Scheme
from polycrf.text.building import build_corpus


def tagged(*sentences):
    return Corpus.from_sentences([[pair.split("/") for pair in s.split()] for s in sentences])


def choices(corpus, token):
    labels = corpus.labels
    return set(np.array(labels.names)[labels.sets[labels.ids[token] - len(labels.names)]])


def mail(name, text, parent=None):
    headers = {"Message-ID": f"<{name}>"} | ({"In-Reply-To": f"<{parent}>"} if parent else {})
    return Document(name, text, meta={"headers": headers})


def test_sentences_in_memory_have_text_and_spans():
    corpus = tagged("Ann/B-PER Lee/I-PER ran/O", "in/O Zürich/B-LOC")
    assert list(corpus.documents) == [
        Document("1", "Ann Lee ran", [Span(0, 7, "PER")]),
        Document("2", "in Zürich", [Span(3, 9, "LOC")]),
    ]
    assert pickle.loads(pickle.dumps(corpus)) == corpus


@pytest.mark.parametrize("sentences", [["a b"], [[("a", "O"), "b"]], [[("a", 1)]], [[3]]])
def test_malformed_sentences_are_refused(sentences):
    with pytest.raises(InputError, match="word"):
        Corpus.from_sentences(sentences)


def test_a_join_matches_labels_by_name_and_scheme():
    joined = Corpus.join(
        [
            tagged("a/I-PER b/B-PER c/O d/I-PER"),
            tagged("e/U-LOC f/B-ORG a/L-ORG"),
            tagged("g/O h/PER i/PER j/O k/O"),
            Corpus.from_sentences([["z"]]),
        ]
    )
    assert joined.labels.scheme is Scheme.IOB2
    expected = "B-PER B-PER O B-PER B-LOC B-ORG I-ORG O B-PER I-PER O O ?"
    assert " ".join(joined.labels.strings()) == expected
    assert "".join(joined.words) == "abcdefaghijkz"
    assert choices(joined, 12) == set(joined.labels.names)


def test_a_join_in_one_scheme_keeps_the_labels_as_read():
    joined = tagged("a/B-X b/B-X c/O d/I-X") + tagged("e/B-A") + tagged("f/O")
    assert joined.labels.strings() == ["B-X", "B-X", "O", "I-X", "B-A", "O"]


def test_tags_and_entities_do_not_join():
    with pytest.raises(InputError, match="same label column"):
        tagged("a/NN") + tagged("b/B-PER")


def test_unreviewed_text_is_unknown_also_for_types_that_a_join_adds():
    reviewed = [Reviewed(0, 6, ("PER",)), Reviewed(7, 9)]
    corpus = build_corpus([Document("d", "hi Bob at Acme", [Span(3, 6, "PER")], {}, reviewed)])
    assert corpus.labels.resolved().strings() == ["O", "B-PER", "O", "?"]
    joined = corpus + tagged("x/U-ORG")
    assert choices(joined, 0) == {"O", "B-ORG", "I-ORG"}
    assert choices(joined, 3) == {"O", "B-ORG", "I-ORG", "B-PER", "I-PER"}
    relabelled = joined.with_labels(joined.labels).documents[0]
    assert relabelled.reviewed == [Reviewed(0, 2, ("PER",)), Reviewed(3, 9)]


def test_spans_off_token_edges_are_aligned_and_reported():
    spans = [Span(0, 3, "PER"), Span(6, 7, "X"), Span(10, 18, "LOC"), Span(14, 18, "ORG")]
    with pytest.warns(InputWarning) as caught:
        corpus = build_corpus([Document("d", "Robert in New York", spans, source="f", line=4)])
    assert corpus.labels.strings() == ["B-PER", "O", "B-LOC", "I-LOC"]
    assert corpus.documents[0].spans == spans
    for warning, cause in zip(caught, ["widened", "no token", "overlapping"], strict=True):
        assert str(warning.message).startswith("f:4:")
        assert cause in str(warning.message)


def test_no_sentence_ends_inside_a_span():
    text = "We saw Stop! Look and left. It was good."
    assert len(build_corpus([text]).sequences["sentence"]) == 3
    corpus = build_corpus([Document("d", text, [Span(7, 17, "WORK")])])
    assert corpus.sequences["sentence"].tolist() == [[0, 8], [8, 12]]


def test_taking_sentences_cuts_the_text_and_keeps_metadata():
    text = "Ann ran. Then Bob sat. So Cy left."
    spans = [Span(0, 3, "PER"), Span(14, 17, "PER"), Span(26, 28, "PER")]
    corpus = build_corpus([Document("e", "", []), Document("d", text, spans, {"k": 1})])
    corpus = corpus.with_sequences("part", [[0, 7], [7, 11]], [{"n": 1}, {"n": 2}])
    taken = corpus.take([1, 2, 0], by="sentence")
    assert list(taken.documents) == [
        Document("d", text[9:], [Span(5, 8, "PER"), Span(17, 19, "PER")], {"k": 1}),
        Document("d", "Ann ran.", [Span(0, 3, "PER")], {"k": 1}),
    ]
    assert taken.sequences["part"].tolist() == [[0, 4], [4, 8], [8, 11]]
    assert [meta["n"] for meta in taken.metadata["part"]] == [1, 2, 1]
    for token, word in enumerate(taken.words):
        own = taken.documents[int(taken.document_of(token))].text
        assert own[taken.starts[token] : taken.ends[token]] == word
    assert corpus.take([0]) + corpus.take(slice(1, None)) == corpus
    assert corpus.take([]).token_count == 0


def test_threads_span_a_join_and_hold_together_in_a_split():
    questions = build_corpus([mail(f"q{n}", "why") for n in range(6)])
    joined = questions + build_corpus([mail(f"a{n}", "so", f"q{n}") for n in range(6)])
    assert joined.threads["reply"].parents().tolist() == [-1] * 6 + list(range(6))
    for part in joined.split(3, by="thread"):
        assert len({document.id[1] for document in part.documents}) == 2


def test_a_split_is_seeded_disjoint_and_in_proportion():
    corpus = Corpus.from_sentences([[str(n)] for n in range(100)])
    large, small = corpus.split((0.8, 0.2), seed=1)
    assert (large.token_count, small.token_count) == (80, 20)
    assert sorted([*large.words, *small.words]) == sorted(corpus.words)
    assert small == corpus.split((4, 1), seed=1)[1] != corpus.split((4, 1), seed=2)[1]
    with pytest.raises(InputError, match="cannot make 101 parts"):
        corpus.split(101)


def test_stratification_shares_out_rare_labels():
    corpus = tagged(*["a/O b/O"] * 185, *["a/B-X b/O"] * 10, *["a/B-Y b/O"] * 5)
    for part in corpus.split(5, stratify=True):
        labels = part.labels.strings()
        assert (labels.count("B-X"), labels.count("B-Y"), len(labels)) == (2, 1, 80)
    assert corpus.split((0.8, 0.2), stratify=True)[1].labels.strings().count("B-X") == 2
