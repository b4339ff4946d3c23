"""One very long sequence, and many labels with huge weights, which each have their own code."""

import subprocess
import sys

import numpy as np
import pytest

from polycrf import CRF, _core
from polycrf.crf import Job, Targets, Task
from polycrf.ensemble.weighing import Evidence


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


def store_of(words, offsets):
    builder = _core.Builder()
    builder.add_items("words", [[f"w={word}"] for word in range(words.max() + 1)], words, "")
    return builder.finish(offsets)


def test_a_code_s_column_on_a_long_sequence_fits_as_well_as_a_plain_crf():
    random, length = np.random.default_rng(0), 500_000
    words = random.integers(20, size=length)
    labels = random.random(length) < np.where(words == 0, 0.6, 0.01)
    job = Job(store_of(words, [0, length]), Targets(2, labels.astype(np.uint32)))
    plain = Task(job, ("a", "b")).fit().model
    [column], _ = _core.fit_columns(job, [False, True], lambda done: None)
    evidence = Evidence(job.store, job.targets)
    ours, expected = (_core.pool_loss([model], evidence, [1.0])[0] for model in (column, plain))
    assert ours == pytest.approx(expected, abs=1)


def test_transition_weights_of_zero_change_no_gradient_on_a_long_sequence():
    zeros = np.zeros(500_000, np.uint32)
    evidence = Evidence(store_of(zeros, [0, len(zeros)]), Targets(2, zeros))
    without, with_own = (
        _core.pool_loss([_core.Model([0, 0], [3, 0, 0, 0], *edges)], evidence, [1.0])[1]
        for edges in [([], []), ([0], np.zeros(4))]
    )
    assert with_own == pytest.approx(without, rel=2e-3)


def test_a_sequence_whose_scores_cannot_fit_is_refused():
    labels, words = 1000, np.zeros(1_000_000, np.int32)
    model = _core.Model(np.zeros(labels), np.zeros(labels**2), [0], np.zeros(labels**2))
    with pytest.raises(MemoryError, match=r"tagging this much at once needs 40\d\d\.\d GB"):
        _core.best_paths([model], store_of(words, [0, len(words)]))


HUGE_WEIGHTS = """
import re, numpy as np
from polycrf import _core
def peak():
    return int(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1])
draw = np.random.default_rng(0)
store = _core.read_sequences([[[str(word)], [str(word)]] for word in range(128)])
model = _core.Model(draw.normal(0, 300, (128, 500)), draw.normal(0, 300, (500, 500)), [], [])
before = peak()
_core.marginals(model, store, None, 1)
print(peak() - before)
"""


@pytest.mark.skipif(sys.platform != "linux", reason="it reads /proc")
def test_sequences_on_the_exact_path_share_the_transition_scores():
    """A copy for each of them would take 2 MB."""
    kilobytes = subprocess.check_output([sys.executable, "-c", HUGE_WEIGHTS])
    assert int(kilobytes) < 60_000
