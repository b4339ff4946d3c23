"""Each vote on a case worked by hand, and the running counts against path enumeration."""

from dataclasses import dataclass, replace
from itertools import pairwise, product

import numpy as np
import pytest

from polycrf import Corpus, InputError
from polycrf import ensemble as e
from polycrf.corpus import Labels, Scheme
from polycrf.corpus.threads import ThreadGraph
from polycrf.crf import Constraints, Targets
from polycrf.ensemble import growth, thread_votes
from polycrf.evaluation import compare
from polycrf.tagger.tagger import scheme_constraints

LABELS = ("O", "B-PER", "I-PER")
IOB2 = scheme_constraints(LABELS, Scheme.IOB2)
VOTES = [cls() for cls in e.kinds("vote").values()]


def ids(text):
    return np.array(["OBI".find(letter) for letter in text])


def count(vote, ballots, offsets=None, **agenda):
    offsets = np.array(offsets or [0, len(ballots[0])])
    tally = vote.start(e.Agenda(LABELS, offsets, **agenda))
    for ballot in ballots:
        tally.add(ids(ballot) if isinstance(ballot, str) else ballot)
    return tally


def winners(*arguments, **options):
    return "".join("OBI-"[label] for label in count(*arguments, **options).result())


def test_first_choice_takes_the_first_prediction_that_is_there():
    assert winners(e.FirstChoice(), ["O---", "BB--", "BOI-"]) == "OBI-"


def test_simple_majority_gives_a_tie_to_the_last_label():
    ballots = ["OOO-B", "OBI--", "B----"]
    assert winners(e.SimpleMajority(), ballots) == "OBI-B"
    shares = count(e.SimpleMajority(), ballots).shares()
    np.testing.assert_allclose(shares[[0, 1, 3]], [[2 / 3, 1 / 3, 0], [0.5, 0.5, 0], [0, 0, 0]])


def test_random_ties_are_fair_and_seeded_and_never_beat_a_majority():
    vote, tied = e.SimpleMajorityRandomTie(), ["O" * 2000, "I" * 2000]
    first = winners(vote, tied, seed=1)
    assert 900 < first.count("O") == 2000 - first.count("I") < 1100
    assert winners(vote, tied, seed=1) == first != winners(vote, tied, seed=2)
    assert winners(vote, [*tied, "O" * 2000]) == "O" * 2000


@pytest.mark.parametrize(
    ("threshold", "expected"), [(0, "OBBBB"), (0.2, "OBBBB"), (0.4, "OOBBB"), (1, "OOOBB")]
)
def test_unanimous_other(threshold, expected):
    # B has 0, 1, 2, 3 and 5 of the 5 votes.
    ballots = ["OBBBB", "OOBBB", "OOOBB", "OOOOB", "OOOOB"]
    assert winners(e.UnanimousOther(threshold), ballots) == expected


def test_averaged_marginals_let_a_sure_member_outweigh_two_doubters():
    doubter = np.array([[0.6, 0.4, 0], [np.nan] * 3])
    ballots = [doubter, doubter, np.array([[0, 1.0, 0], [0, 0, 0]])]
    assert winners(e.AveragedMarginals(), ballots) == "B-"
    np.testing.assert_allclose(count(e.AveragedMarginals(), ballots).shares()[0], [0.4, 0.6, 0])


def test_whole_sentence_takes_the_commonest_labelling_and_breaks_ties_by_token():
    ballots = ["BBO", "BOB", "OBB", "OOO", "OOO", "BBB", "BB-", "BB-"]
    assert winners(e.WholeSentence(), ballots) == "OOO"
    assert winners(e.SimpleMajority(), ballots) == "BBB"
    assert winners(e.WholeSentence(), ["BBO", "BOB", "BOO"]) == "BOO"
    assert winners(e.WholeSentence(), ["BO--", "OBB-"], [0, 2, 2, 4]) == "BO--"


def mail():
    """Message 2 replies to 1, which replies to 0. Message 3 stands alone."""
    corpus = Corpus.from_sentences([["Bill", "x"], ["bill", "X"], ["BILL"], ["bill"]])
    return replace(corpus, threads={"reply": ThreadGraph.from_edges(4, [1, 2], [0, 1])})


def test_thread_majority_pools_a_word_and_gives_a_tie_to_the_first_label():
    # In the thread, "bill" has 4 B against 2 O, and "x" has 2 against 2.
    ballots, options = ["BBBOOO", "BBBOOO"], {"offsets": [0, 2, 4, 5, 6], "corpus": mail()}
    assert winners(e.SimpleThreadMajority(), ballots, **options) == "BOBOBO"


@pytest.mark.parametrize("pairs", [1, 1000])
def test_weighted_thread_majority_weighs_by_distance(pairs, monkeypatch):
    monkeypatch.setattr(thread_votes, "_PAIRS_AT_ONCE", pairs)
    arguments = e.WeightedThreadMajority(), ["BBBOOO", "B-B-O-"], [0, 2, 4, 5, 6]
    scores = count(*arguments, corpus=mail()).scores()
    expected = [[2 / 3, 2 + 1], [1 / 2, 1], [1, 1 + 2], [1, 1 / 2], [2, 2 / 3 + 1], [1, 0]]
    np.testing.assert_allclose(scores[:, :2], expected, rtol=1e-6)
    assert winners(*arguments, corpus=mail()) == "BBBOOO"


def test_a_majority_that_is_impossible_gives_way():
    ballots = ["OOO", "OOO", "OBI", "BII", "OBI", "BII", "OOB"]
    assert winners(e.SimpleMajority(), ballots) == "OOI"
    assert winners(e.SimpleMajority(), ballots, constraints=IOB2) == "OBI"
    only_o = Constraints(tokens=Targets(3, np.array([3, 3, 0]), np.ones((1, 3), bool)))
    assert winners(e.SimpleMajority(), ballots, constraints=only_o) == "OOO"


def noisy(seed, members=25, sentences=40):
    """A corpus, its agenda, and ballots with errors and with whole sentences missing."""
    random = np.random.default_rng(seed)
    lengths = random.integers(1, 5, sentences)
    words = [[f"w{n}" for n in random.integers(0, 3, length)] for length in lengths]
    gold = Labels(LABELS, random.integers(0, 3, lengths.sum(), np.int32), Scheme.IOB2)
    corpus = Corpus.from_sentences(words).with_labels(gold)
    shape = members, len(gold)
    ballots = np.where(random.random(shape) < 0.6, random.integers(0, 3, shape), gold.ids)
    ballots[np.repeat(random.random((members, sentences)) < 0.3, lengths, axis=1)] = -1
    return corpus, e.Agenda(LABELS, np.append(0, lengths.cumsum()), IOB2, corpus), ballots


def is_possible(path):
    return (0, 2) not in pairwise([0, *path])


@pytest.mark.parametrize("vote", VOTES, ids=repr)
def test_asking_at_any_time_changes_nothing_and_no_result_is_impossible(vote):
    _, agenda, ballots = noisy(0)
    running, settled = vote.start(agenda), []
    for size, ballot in enumerate(ballots, start=1):
        running.add(ballot)
        fresh = vote.start(agenda)
        for earlier in ballots[:size]:
            fresh.add(earlier)
        result = running.result()
        assert result.tolist() == fresh.result().tolist()
        assert ((result < 0) == (ballots[:size] < 0).all(axis=0)).all()
        assert all(is_possible(result[a:b].tolist()) for a, b in pairwise(agenda.offsets))
        kept = np.repeat(running.settled(len(ballots) - size), np.diff(agenda.offsets))
        settled.append((kept, result))
    assert all((early[kept] == result[kept]).all() for kept, early in settled)


def test_the_constrained_majority_has_the_most_votes_of_all_possible_paths():
    _, agenda, ballots = noisy(1)
    tally = e.SimpleMajorityRandomTie().start(agenda)
    for ballot in ballots:
        tally.add(ballot)
    for start, end in pairwise(agenda.offsets):
        paths = filter(is_possible, product(range(3), repeat=end - start))
        best = max((ballots[:, start:end] == path).sum() for path in paths)
        assert (ballots[:, start:end] == tally.result()[start:end]).sum() == best


@pytest.mark.parametrize("vote", [e.SimpleMajorityRandomTie(), e.UnanimousOther()], ids=repr)
def test_a_long_vote_that_swings_is_right_after_every_ballot(vote):
    ballots = np.concatenate([noisy(3, 60)[2], (noisy(3, 120)[2] + 1) % 3])
    agenda = noisy(3)[1]
    running = vote.start(agenda)
    for size, ballot in enumerate(ballots, start=1):
        running.add(ballot)
        fresh = vote.start(agenda)
        for earlier in ballots[:size]:
            fresh.add(earlier)
        assert running.result().tolist() == fresh.result().tolist()


def test_a_sequence_is_settled_once_the_rest_cannot_draw_level():
    tally = count(e.SimpleMajority(), ["OO", "OO", "OO", "OB"], [0, 1, 2])
    assert [tally.settled(left).tolist() for left in (1, 2, 3, 4)] == [
        [True, True],
        [True, False],
        [True, False],
        [False, False],
    ]


@pytest.mark.parametrize("vote", VOTES, ids=repr)
def test_growth_scores_each_size_as_a_vote_of_its_own(vote, monkeypatch):
    monkeypatch.setattr(growth, "_TOKENS_AT_ONCE", 300)
    corpus, agenda, ballots = noisy(2)
    curve, tally, expected = e.Growth(vote.start(agenda), corpus.labels), vote.start(agenda), []
    for size, ballot in enumerate(ballots, start=1):
        curve.add(ballot, score=size != 3)
        tally.add(ballot)
        if size != 3:
            expected.append(compare(corpus, replace(corpus.labels, ids=tally.result())))
    found = curve.curve()
    assert found.sizes == [1, 2, *range(4, 26)]
    assert found.not_o == [scores.not_o for scores in expected]
    assert found.entity == [scores.entity for scores in expected]
    assert found.accuracy == [scores.accuracy for scores in expected]
    assert found.label("B-PER") == [scores.confusion.aggregate(["B-PER"]) for scores in expected]


@pytest.mark.parametrize("scheme", [Scheme.IOB1, Scheme.IOB2])
def test_growth_against_gold_with_other_and_unknown_labels(scheme):
    corpus, agenda, ballots = noisy(4)
    names, ids = ("B-ORG", "I-PER", "O"), corpus.labels.ids.copy()
    ids[::5] = 3
    corpus = corpus.with_labels(Labels(names, ids, scheme, np.ones((1, 3), bool)))
    curve = e.Growth(e.SimpleMajority().start(agenda), corpus.labels, Scheme.IOB2)
    for ballot in ballots:
        curve.add(ballot)
        expected = compare(corpus, Labels(LABELS, curve.tally.result(), Scheme.IOB2))
        found = curve.curve()
        assert (found.entity[-1], found.accuracy[-1]) == (expected.entity, expected.accuracy)


@pytest.mark.parametrize("vote", VOTES, ids=repr)
@pytest.mark.parametrize("ballot", [[0], [0, 1, 2, 0, 1, 3], [0.5] * 6, [0] * 5 + [1 << 16]])
def test_a_ballot_that_does_not_fit_is_refused(vote, ballot):
    with pytest.raises(InputError, match="a vote"):
        count(vote, [ballot], [0, 2, 4, 5, 6], corpus=mail())


def test_an_unregistered_vote_is_refused_before_training():
    @dataclass(frozen=True)
    class Own(e.SimpleMajority):
        pass

    with pytest.raises(InputError, match="register"):
        e.Bagging(vote=Own())
