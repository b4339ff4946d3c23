import math

import numpy as np
import pytest
from sklearn.metrics import cohen_kappa_score

from polycrf import InputError
from polycrf.evaluation import pairwise_diversity


@pytest.mark.parametrize(
    ("measure", "expected"),
    [
        ("mean_accuracy", (0.7 + 0.5) / 2),
        ("mean_error", (0.3 + 0.5) / 2),
        ("disagreement", (3 + 1) / 10),
        ("double_fault", 2 / 10),
        ("q_statistic", (8 - 3) / (8 + 3)),
        ("correlation", (8 - 3) / math.sqrt(7 * 3 * 5 * 5)),
        ("kappa", (0.6 - 0.5) / (1 - 0.5)),  # agreement 0.6; by chance 0.7 * 0.5 + 0.3 * 0.5
    ],
)
def test_a_case_worked_by_hand(measure, expected):
    # Both are right on 4 tokens, only the first on 3, only the second on 1, neither on 2.
    first = [0, 0, 0, 0, 0, 0, 0, 1, 1, 1]
    second = [0, 0, 0, 0, 1, 2, 1, 0, 1, 2]
    assert pairwise_diversity([0] * 10, [first, second]).means()[measure] == pytest.approx(expected)


@pytest.mark.parametrize("missing", [0, 0.4])
def test_each_pair_is_measured_on_the_tokens_that_both_predict(missing):
    random = np.random.default_rng(0)
    gold = random.integers(0, 3, 20_000)
    members = np.where(random.random((4, 20_000)) < 0.8, gold, random.integers(0, 3, 20_000))
    members[random.random(members.shape) < missing] = -1
    scored = random.random(20_000) < 0.9
    diversity = pairwise_diversity(gold, members, scored=scored)
    assert len(diversity.pairs) == 6
    for row, pair in enumerate(diversity.pairs):
        right = (members[pair] == gold)[:, scored & (members[pair] >= 0).all(axis=0)]
        assert diversity.kappa[row] == pytest.approx(cohen_kappa_score(*right))
        assert diversity.correlation[row] == pytest.approx(np.corrcoef(right)[0, 1])
        assert diversity.mean_accuracy[row] == pytest.approx(right.mean())


def test_a_sample_gives_the_same_values_for_its_pairs():
    members = np.random.default_rng(0).integers(0, 2, (12, 50))
    everyone = pairwise_diversity([0] * 50, members)
    kappas = dict(zip(map(tuple, everyone.pairs), everyone.kappa, strict=True))
    sample = pairwise_diversity([0] * 50, members, sample=4, seed=3)
    assert len(sample.pairs) == 6
    assert sample.kappa.tolist() == [kappas[tuple(pair)] for pair in sample.pairs]


def test_faultless_members_have_no_kappa_and_one_member_has_no_pair():
    means = pairwise_diversity([0, 1], [[0, 1], [0, 1]]).means()
    assert (means["kappa"], means["disagreement"]) == (None, 0)
    with pytest.raises(InputError, match="at least two"):
        pairwise_diversity([0], [[0]])
