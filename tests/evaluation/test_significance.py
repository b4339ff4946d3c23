import numpy as np
import pytest
from scipy import stats

from polycrf.evaluation import mcnemar, paired_bootstrap


@pytest.mark.parametrize(("b", "c"), [(1, 9), (0, 5), (7, 7), (30, 12), (50_400, 50_000)])
def test_mcnemar_is_the_exact_binomial_test(b, c):
    result = mcnemar([1] * b + [0] * c + [1, 0], [0] * b + [1] * c + [1, 0])
    assert (result.only_first, result.only_second) == (b, c)
    assert result.p_value == pytest.approx(stats.binomtest(b, b + c).pvalue)


def test_the_interval_is_scipys():
    random = np.random.default_rng(0)
    gold = random.integers(0, 6, 300)
    found = [random.binomial(gold, rate) for rate in (0.8, 0.7)]
    first, second = (np.stack([n, n + random.integers(0, 2, 300), gold], axis=1) for n in found)

    def difference(units):
        one, two = first[units].sum(axis=0), second[units].sum(axis=0)
        return 2 * one[0] / (one[1] + one[2]) - 2 * two[0] / (two[1] + two[2])

    units = np.arange(300)
    expected = stats.bootstrap([units], difference, n_resamples=4000, method="percentile", rng=0)
    result = paired_bootstrap(first, second)
    assert result.difference == pytest.approx(difference(units))
    assert (result.low, result.high) == pytest.approx(expected.confidence_interval, abs=0.003)
    assert result.p_value < 0.01
    assert result == paired_bootstrap(first, second)


def test_a_bootstrap_worked_by_hand():
    # The first wins one unit of two. A resample lacks that unit a quarter of the time.
    result = paired_bootstrap([[1, 1, 1], [1, 1, 1]], [[1, 1, 1], [0, 1, 1]])
    assert result.p_value == pytest.approx(2 * 0.25, abs=0.03)


def test_a_model_does_not_beat_itself():
    counts = [[1, 2, 2], [0, 1, 3]]
    assert paired_bootstrap(counts, counts).p_value == 1
    assert mcnemar([1, 0], [1, 0]).p_value == 1
