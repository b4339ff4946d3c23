"""N-best paths, spans and constraints, against listing every path."""

from collections import Counter
from itertools import pairwise

import numpy as np
import pytest

import polycrf
from polycrf import CRF, InputError, NBest
from sequence_samples import all_paths, sentences

X, Y = sentences(40)
SHORT = [tokens[:4] for tokens in sentences(8, seed=3)[0]]
FOUR = next(tokens for tokens in SHORT if len(tokens) == 4)
ALLOWED = [None, {"O", "I-PER", "B-LOC"}, "B-PER", ["O", "I-PER"]]
FORBIDDEN = [("O", "B-PER"), (None, "B-PER"), ("O", None), ("B-LOC", "B-LOC")]


def is_allowed(path):
    return all(
        own is None or label in np.atleast_1d(list(own) if isinstance(own, set) else own)
        for label, own in zip(path, ALLOWED, strict=True)
    ) and not set(pairwise([None, *path, None])) & set(FORBIDDEN)


@pytest.fixture(scope="module")
def crf():
    return CRF(all_possible_states=True, all_possible_transitions=True).fit(X, Y)


def assert_ranked(found, paths, n):
    assert len({tuple(labels) for labels, _ in found}) == len(found) == min(n, len(paths))
    logs = [log for _, log in found]
    assert logs == pytest.approx(list(paths.values())[:n], abs=1e-4)
    assert logs == pytest.approx([paths[tuple(labels)] for labels, _ in found], abs=1e-4)


@pytest.mark.parametrize("n", [1, 7, 1000])
def test_the_best_paths_are_those_listed(crf, n):
    ranked = crf.predict_nbest(SHORT, n)
    assert [found[0][0] for found in ranked] == crf.predict(SHORT)
    for tokens, found in zip(SHORT, ranked, strict=True):
        assert_ranked(found, all_paths(crf, tokens), n)


def test_tied_paths_each_come_once():
    crf = CRF(c1=1e6).fit(X, Y)
    assert_ranked(crf.predict_nbest_single(FOUR, 700), all_paths(crf, FOUR), 700)


def test_paths_count_the_transition_weights_of_features():
    crf = CRF(transition_classes=["word"]).fit(X, Y)
    labellings, logs = zip(*crf.predict_nbest_single(FOUR, 1000), strict=True)
    assert np.exp(logs).sum() == pytest.approx(1, abs=1e-4)
    assert list(logs) == sorted(logs, reverse=True)
    assert crf.log_probability([FOUR] * 625, labellings) == pytest.approx(logs, abs=1e-4)


def test_constraints_leave_the_listed_paths(crf):
    paths, options = all_paths(crf, FOUR, is_allowed), {"allowed": ALLOWED, "forbidden": FORBIDDEN}
    assert tuple(crf.predict_single(FOUR, **options)) == next(iter(paths))
    assert_ranked(crf.predict_nbest_single(FOUR, 99, **options), paths, 99)
    for at, token in enumerate(crf.predict_marginals_single(FOUR, **options)):
        sums = {y: sum(np.exp(log) for p, log in paths.items() if p[at] == y) for y in token}
        assert token == pytest.approx(sums, abs=1e-5)


def test_a_scheme_forbids_what_it_cannot_say(crf):
    def is_iob2(path):
        return all(b[0] != "I" or a[1:] == b[1:] for a, b in pairwise(["O", *path]))

    found = crf.predict_nbest_single(FOUR, 999, forbidden="iob2")
    assert_ranked(found, all_paths(crf, FOUR, is_iob2), 999)
    with pytest.raises(InputError, match="a scheme needs labels such as"):
        CRF().fit([[{}, {}]], [["road", "town"]]).predict([[{}]], forbidden="IOB2")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"allowed": ["O", "O", None, None], "forbidden": [("O", "O")]}, "no labelling"),
        ({"allowed": ["O", "X", None, None]}, "no label 'X'"),
        ({"allowed": ["O", set(), None, None]}, "allowed, sequence 0, token 1"),
        ({"allowed": ["O"]}, "4 tokens in X and 1 in allowed"),
        ({"forbidden": ("O", "O")}, "expected a pair"),
        ({"forbidden": "IOB9"}, "no scheme"),
    ],
)
def test_constraints_that_cannot_be_met_are_refused(crf, options, message):
    for predict in (crf.predict_single, crf.predict_marginals_single):
        with pytest.raises(InputError, match=message):
            predict(FOUR, **options)
    with pytest.raises(InputError, match=message):
        crf.predict_nbest_single(FOUR, 2, **options)


@pytest.mark.parametrize(("start", "labels"), [(0, ["O"]), (1, ["B-PER", "I-PER", "O"])])
def test_a_span_has_the_probability_of_its_paths(crf, start, labels):
    paths = all_paths(crf, FOUR).items()
    total = sum(np.exp(log) for p, log in paths if list(p[start:][: len(labels)]) == labels)
    assert crf.span_probability(FOUR, start, labels) == pytest.approx(total, rel=1e-3)
    partial = [*[None] * start, *labels, None, None, None][:4]
    assert np.exp(crf.log_probability([FOUR], [partial])) == pytest.approx([total], rel=1e-3)


def test_an_entity_has_the_probability_of_paths_that_end_it_there(crf):
    found = crf.predict_spans(SHORT, forbidden="IOB2")
    assert sum(map(len, found)) > 5
    for tokens, spans in zip(SHORT, found, strict=True):
        ranked = crf.predict_nbest_single(tokens, 999, forbidden="IOB2")
        for span in spans:
            inner = f"I-{span.label}"
            labels = [f"B-{span.label}"] + [inner] * (span.end - span.start - 1)
            assert ranked[0][0][span.start : span.end] == labels
            total = sum(
                np.exp(log)
                for path, log in ranked
                if path[span.start : span.end] == labels and path[span.end :][:1] != [inner]
            )
            assert span.confidence == pytest.approx(total, rel=1e-3)


@pytest.mark.parametrize("vote", ["marginals", "majority"])
def test_the_best_paths_vote(vote, tmp_path):
    CRF(ensemble=NBest(7, vote=vote)).fit(X, Y).save(tmp_path / "model")
    voted, one = polycrf.load_crf(tmp_path / "model"), CRF().fit(X, Y)
    answers = zip(voted.predict(SHORT), voted.predict_marginals(SHORT), strict=True)
    for tokens, (labels, shares) in zip(SHORT, answers, strict=True):
        best = list(all_paths(one, tokens).items())[:7]
        for at, own in enumerate(shares):
            votes = Counter()
            for path, log in best:
                votes[path[at]] += np.exp(log) if vote == "marginals" else 1
            assert own == pytest.approx({y: votes[y] / votes.total() for y in own}, abs=1e-4)
            assert own[labels[at]] == max(own.values())


def test_one_path_a_member_is_the_plain_ensemble():
    bags = polycrf.Bagging(5)
    plain, voted = (CRF(ensemble=e).fit(X, Y) for e in (bags, NBest(1, of=bags, vote=bags.vote)))
    assert voted.predict_spans(X) == plain.predict_spans(X)
    with pytest.raises(InputError, match="ensemble that votes"):
        plain.predict_nbest(X, 2)
