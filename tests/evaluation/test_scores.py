from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from seqeval.metrics import sequence_labeling as seqeval

from polycrf import InputError
from polycrf.corpus import Corpus, Document, Labels, Reviewed, Scheme, Span
from polycrf.evaluation import compare, compare_characters, contest


def corpus(*sentences):
    tags = [s.split() if isinstance(s, str) else s for s in sentences]
    return Corpus.from_sentences([[("word", tag) for tag in sentence] for sentence in tags])


def score(gold, predicted):
    return compare(corpus(gold), corpus(predicted).labels)


def tag_pairs(prefixes):
    tag = st.sampled_from(["O"] + [f"{p}-{kind}" for p in prefixes for kind in ("PER", "LOC")])
    return st.lists(st.lists(st.tuples(tag, tag), min_size=1, max_size=12), min_size=1, max_size=8)


@given(st.one_of(tag_pairs("BI"), tag_pairs("BIES"), tag_pairs("I")))
def test_entity_scores_equal_seqevals(sentences):
    gold, predicted = ([[pair[side] for pair in s] for s in sentences] for side in (0, 1))
    scores = compare(corpus(*gold), corpus(*predicted).labels)
    options = {"zero_division": 0}
    expected = seqeval.precision_recall_fscore_support(gold, predicted, average="micro", **options)
    ours = scores.entity
    assert (ours.precision, ours.recall, ours.f1, ours.gold) == pytest.approx(expected)
    by_type = seqeval.precision_recall_fscore_support(gold, predicted, **options)[2]
    assert [row.f1 for row in scores.entities.exact_by_type.values()] == pytest.approx(by_type)


def test_a_case_worked_by_hand():
    scores = score("B-PER I-PER I-PER O B-LOC O B-LOC", "B-PER O B-PER O B-LOC O B-ORG")
    assert (scores.entity.precision, scores.entity.recall) == (1 / 4, 1 / 3)
    assert (scores.entities.overlap.precision, scores.entities.overlap.recall) == (3 / 4, 2 / 3)
    assert (scores.not_o.precision, scores.not_o.recall) == (2 / 4, 2 / 5)
    assert scores.accuracy == 4 / 7
    assert scores.to_dict()["entity"]["types"]["LOC"]["recall"] == 1 / 2
    assert "Accuracy 57.14% on 7 tokens" in str(scores)


@pytest.mark.parametrize(
    "other",
    [
        "I-PER I-PER B-PER O I-LOC",
        "B-PER E-PER S-PER O S-LOC",
        "B-PER L-PER U-PER O U-LOC",
        "b_PER i_PER b_PER o b_LOC",
    ],
)
def test_another_scheme_costs_nothing(other):
    iob2 = "B-PER I-PER B-PER O B-LOC"
    for scores in (score(iob2, other), score(other, iob2)):
        assert (scores.entity.f1, scores.not_o.f1, scores.accuracy) == (1, 1, 1)


def test_an_impossible_label_is_a_wrong_token_but_still_an_entity():
    scores = score("B-PER O B-PER O B-PER", "B-PER O B-PER O I-PER")
    assert (scores.entity.f1, scores.not_o.recall) == (1, 2 / 3)


def test_plain_tags_have_no_entities():
    scores = score("DT NN NN VB", "DT NN VB VB")
    assert (scores.entity.gold, scores.entity.predicted, scores.accuracy) == (0, 0, 3 / 4)
    assert "Entities" not in str(scores)
    with pytest.raises(InputError, match="plain tags"):
        score("B-PER O", "DT NN")


def test_unknown_gold_is_not_scored_but_a_type_that_was_ruled_out_is():
    names = ("O", "B-LOC", "B-PER")
    sets = np.array([[1, 1, 1], [1, 1, 0]], bool)  # unknown; checked for PER and not one
    gold = Labels(names, np.array([2, 3, 3, 4, 4], np.int32), Scheme.IOB2, sets)
    predicted = corpus("B-PER B-PER B-ORG B-PER B-LOC")
    scores = compare(predicted.with_labels(gold), predicted.labels)
    assert (scores.entity.precision, scores.entity.recall, scores.unscored) == (1 / 2, 1, 3)


def test_tokens_without_a_prediction_are_not_scored():
    gold = corpus("B-PER O", "B-PER I-PER")
    scores = compare(gold, replace(gold.labels, ids=np.where([1, 1, 0, 0], gold.labels.ids, -1)))
    assert (scores.entity.gold, scores.entity.f1, scores.unscored) == (1, 1, 2)


def test_sides_that_cannot_be_compared_are_refused():
    with pytest.raises(InputError, match="1 predictions for 2 gold tokens"):
        score("O O", "O")
    with pytest.raises(InputError, match="no gold labels"):
        compare(Corpus.from_sentences([["word"]]), corpus("O").labels)


def test_a_contest_counts_what_compare_counts():
    gold = corpus(*["B-PER I-PER O"] * 30)
    first = corpus(*["B-PER I-PER O"] * 28, *["B-PER O O"] * 2).labels
    second = corpus(*["O B-LOC O"] * 15, *["B-PER I-PER O"] * 15).labels
    result = contest(gold, first, second)
    assert result.entity.first == pytest.approx(28 / 30)
    assert result.not_o.second == pytest.approx(compare(gold, second).not_o.f1)
    assert (result.sentences.only_first, result.sentences.only_second) == (15, 2)
    assert result.entity.low > 0


def test_characters_are_trimmed_only_on_request():
    text = "Ask Ann's pal, Bo Li, or Chris."
    gold = Document("1", text, [Span(4, 9, "PER"), Span(14, 21, "PER"), Span(25, 30, "PER")])
    predicted = replace(gold, spans=[Span(4, 7, "PER"), Span(15, 20, "PER"), Span(25, 29, "PER")])
    untrimmed = compare_characters([gold], [predicted])
    assert (untrimmed.exact.f1, untrimmed.overlap.f1) == (0, 1)
    assert compare_characters([gold], [predicted], trim=True).exact.f1 == pytest.approx(2 / 3)


def test_characters_that_nobody_reviewed_are_not_scored():
    gold = Document("1", "Ann Bo Cy", [Span(0, 3, "PER")], reviewed=[Reviewed(4, 6, ("PER",))])
    spans = [Span(0, 3, "PER"), Span(4, 6, "PER"), Span(4, 6, "LOC"), Span(7, 9, "PER")]
    assert compare_characters([gold], [Document("1", gold.text, spans)]).exact.precision == 1 / 2


spans = st.lists(
    st.builds(
        lambda start, size, label: Span(start, start + size, label),
        st.integers(0, 15),
        st.integers(1, 5),
        st.sampled_from("AB"),
    ),
    unique=True,
)


@given(spans, spans)
def test_nested_spans_match_as_a_search_of_every_pair_finds(gold, predicted):
    def touched(these, those):
        return sum(
            any(a.label == b.label and a.start < b.end and b.start < a.end for b in those)
            for a in these
        )

    scores = compare_characters(*([Document("1", "x" * 20, side)] for side in (gold, predicted)))
    assert scores.exact.found == len(set(gold) & set(predicted))
    assert scores.overlap.found == touched(gold, predicted)
    assert scores.overlap.correct == touched(predicted, gold)
