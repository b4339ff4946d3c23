"""One very long sequence, and many labels with huge weights, which each have their own code."""

import numpy as np
import pytest

from polycrf import CRF, _core


def plain_marginals(state, edges):
    """Forward-backward in log space. `edges[t]` are the scores of the pairs that lead into t."""
    alpha, beta = state.copy(), np.zeros_like(state)
    for t in range(1, len(state)):
        alpha[t] += np.logaddexp.reduce(alpha[t - 1][:, None] + edges[t], axis=0)
        beta[-t - 1] = np.logaddexp.reduce(edges[-t] + state[-t] + beta[-t], axis=1)
    log_partition = np.logaddexp.reduce(alpha[-1])
    return np.exp(alpha + beta - log_partition), log_partition


@pytest.mark.parametrize("size", [1, 12, 100, 1000])
@pytest.mark.parametrize(
    ("length", "labels", "with_edges"), [(1031, 5, False), (1024, 3, True), (9, 35, False)]
)
def test_marginals_equal_those_in_log_space(length, labels, with_edges, size):
    random = np.random.default_rng(size)
    words = np.append(np.arange(6), random.integers(6, size=length - 6))
    store = _core.read_sequences([[[str(word)] for word in words]], None, False, {})
    state, shared, own = (
        random.integers(-8, 9, shape).astype(np.float32) * size / 8
        for shape in [(6, labels), (labels, labels), (6, labels, labels)]
    )
    count = 6 * with_edges
    model = _core.Model(state, shared, np.arange(count, dtype=np.uint32), own[:count])
    marginals, log_partitions = _core.marginals(model, store)
    expected, log_partition = plain_marginals(
        state[words].astype(float), shared + own[words] * with_edges
    )
    assert marginals == pytest.approx(expected, abs=1e-5)
    assert log_partitions[0] == pytest.approx(log_partition, rel=1e-6)


@pytest.mark.parametrize("transition_classes", [None, "all"])
def test_a_long_sequence_trains_alone_as_it_does_beside_others(transition_classes):
    """Beside others, which here count for next to nothing, it has one lane and not all."""
    random = np.random.default_rng(0)
    states = random.integers(2, size=(5, 1030)).cumsum(axis=1) % 3
    X = [[[f"w={word}"] for word in row] for row in states + random.integers(3, size=states.shape)]
    y = [[None if at % 9 == 0 else "abc"[own] for at, own in enumerate(row)] for row in states]
    alone, beside = (
        CRF(transition_classes=transition_classes).fit(X, y, sample_weight=[2, *[others] * 4])
        for others in (0, 1e-9)
    )
    assert alone.objective_ == pytest.approx(beside.objective_, rel=1e-4)
    assert alone.transition_features_ == pytest.approx(beside.transition_features_, abs=0.05)
