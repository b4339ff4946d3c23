"""Extreme inputs, threads, forks and Ctrl-C."""

import multiprocessing
import os
import signal
import subprocess
import sys
import time
from itertools import pairwise

import numpy as np
import pytest

from polycrf import CRF, Bagging, InputError, Knockout, _core


def noisy(sequences, length, seed=0, words=500):
    ids = np.random.default_rng(seed).integers(words, size=(sequences, length + 1)).tolist()
    X = [[[f"w={b}", f"p={a}", f"m={b % 7}"] for a, b in pairwise(r)] for r in ids]
    y = [["abc"[(a % 2 + b) % 3] for a, b in pairwise(r)] for r in ids]
    return X, y


def weights(crf):
    return [(m.state().tobytes(), m.transitions().tobytes()) for m in crf.predictor_.members]


def test_unregularised_training_on_separable_data_stays_finite():
    X, y = noisy(40, 10)
    crf = CRF(c2=0, epsilon=0, delta=0, max_iterations=2000, all_possible_states=True).fit(X, y)
    assert -1e-3 < crf.objective_ < 1e-2
    assert crf.predict(X) == y
    assert sum(crf.predict_marginals(X)[0][0].values()) == pytest.approx(1)


def test_a_sequence_of_100_000_tokens_stays_finite():
    X, _ = noisy(1, 100_000)
    y = [["abc"[int(token[2][-1]) % 3] for token in X[0]]]
    crf = CRF(max_iterations=25).fit(X, y)
    assert 0 < crf.objective_ < 1000
    assert crf.predict(X) == y
    assert min(max(row.values()) for row in crf.predict_marginals(X)[0]) > 0.9


@pytest.mark.parametrize(
    "options",
    [{}, {"c1": 0.1}, {"algorithm": "adagrad"}, {"ensemble": Bagging(3)}, {"random_start": 0.1}],
)
def test_one_thread_and_two_give_the_same_bits(options):
    X, y = noisy(600, 20, words=3000)
    one, two = (CRF(max_iterations=15, threads=n, **options).fit(X, y) for n in (1, 2))
    assert weights(one) == weights(two)
    assert one.predict_marginals(X) == two.predict_marginals(X)


def test_the_seed_decides_the_bags():
    X, y = noisy(30, 5)
    first, again, other = (weights(CRF(ensemble=Bagging(2), seed=s).fit(X, y)) for s in (1, 1, 2))
    assert first == again != other
    assert first[0] != first[1]


def train_and_tag():
    X, y = noisy(1500, 20)
    return CRF(max_iterations=5, threads=2).fit(X, y).predict(X)


@pytest.mark.skipif(not hasattr(os, "fork"), reason="there is no fork")
@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_a_forked_child_can_train_and_tag():
    expected = train_and_tag()
    child = multiprocessing.get_context("fork").Process(
        target=lambda: os._exit(train_and_tag() != expected), daemon=True
    )
    child.start()
    child.join(60)
    assert child.exitcode == 0


ENDLESS = """
import numpy as np, polycrf
draw = np.random.default_rng(0)
X = [[[str(word)] for word in row] for row in draw.integers(5000, size=(2000, 25)).tolist()]
y = draw.integers(40, size=(2000, 25)).astype(str).tolist()
class Announced:
    def grow(self, task):
        print("training", flush=True)
        return polycrf.Bagging(100).grow(task)
try:
    polycrf.CRF(c2=0, ensemble=Announced()).fit(X, y)
except KeyboardInterrupt:
    print("stopped", flush=True)
"""


@pytest.mark.skipif(sys.platform == "win32", reason="it sends a POSIX signal")
def test_ctrl_c_stops_training_within_a_second():
    with subprocess.Popen(
        [sys.executable, "-c", ENDLESS],
        stdout=subprocess.PIPE,
        text=True,
    ) as child:
        try:
            assert child.stdout.readline() == "training\n"
            time.sleep(0.3)
            child.send_signal(signal.SIGINT)
            sent = time.monotonic()
            assert child.stdout.readline() == "stopped\n"
            assert time.monotonic() - sent < 1
        finally:
            child.kill()


def test_a_model_too_large_for_memory_is_refused():
    X = [[[f"{token}/{feature}" for feature in range(10)]] for token in range(4000)]
    with pytest.raises(MemoryError, match=r"needs [\d.]+ GB.*fewer labels"):
        CRF(transition_classes="all").fit(X, [[str(token)] for token in range(4000)])


def test_too_many_labels_are_refused():
    with pytest.raises(InputError, match="5000 labels are more than the limit of 4096"):
        CRF().fit([[["a"]]] * 5000, [[str(token)] for token in range(5000)])


def test_transition_weights_learn_what_state_weights_cannot():
    flips = np.random.default_rng(0).integers(2, size=(60, 8))
    X = [[["start"], *([f"flip={flip}"] for flip in row)] for row in flips]
    y = [["0", *map(str, row)] for row in flips.cumsum(axis=1) % 2]
    assert CRF(c2=0.1, transition_classes=["flip"]).fit(X, y).predict(X) == y
    assert CRF(c2=0.1).fit(X, y).predict(X) != y


@pytest.mark.parametrize(("labels", "classes"), [(70, ()), (9, "all")])
def test_wide_edited_models_tag_tokens_with_no_known_feature(labels, classes):
    names = [str(number) for number in range(labels)]
    crf = CRF(ensemble=Knockout(2), transition_classes=classes, max_iterations=3)
    crf.fit([[[name] for name in names]], [names])
    marginals = crf.predict_marginals([[["unseen"]]])
    assert marginals == crf.predict_marginals([[[]]])
    assert sum(marginals[0][0].values()) == pytest.approx(1, abs=1e-4)


def test_scores_too_large_for_probabilities_are_refused():
    values = np.random.default_rng(0).normal(size=(30, 6))
    crf = CRF(transition_classes="all")
    crf.fit([[{"x": x} for x in row] for row in values], np.where(values > 0, "a", "b").tolist())
    huge = [[{"x": x} for x in row] for row in values * 1e18]
    assert len(crf.predict(huge)) == 30
    with pytest.raises(InputError, match=r"scores of sequence \d+ are too large"):
        crf.predict_marginals(huge)


@pytest.mark.parametrize("vector_at", [None, 0, 3000])
def test_a_second_thread_reads_the_same_features(vector_at):
    X, _ = noisy(6000, 10, words=20_000)
    if vector_at is not None:
        X[vector_at][4] = {"w": "new", "v": np.arange(3.0), "after": 2.0}
    vocabulary = _core.read_sequences(X[::2], threads=1).vocabulary
    for known in (None, vocabulary):
        one, two = (_core.read_sequences(X, known, threads=threads) for threads in (1, 2))
        assert one.vocabulary.names() == two.vocabulary.names()
        assert one.features(0, one.tokens) == two.features(0, two.tokens)
    assert [name for name, _ in two.features(59_980, 59_981)[0]] == X[5998][0]


def test_a_late_fault_in_large_input_names_its_place():
    X, y = noisy(6000, 10)
    X[5000][3] = {"size": float("nan")}
    with pytest.raises(InputError, match="sequence 5000, token 3"):
        CRF().fit(X, y)


def test_many_light_repeats_weigh_as_much_as_one_heavy_sequence():
    X, y = [[["a"]], [["a"]]], [["x"], ["y"]]
    many = CRF().fit(X * 500_000, y * 500_000, sample_weight=[0.1, 0.3] * 500_000)
    assert many.predict_marginals_single([["a"]])[0]["x"] == pytest.approx(0.25, abs=1e-4)
