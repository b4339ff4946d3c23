"""Input on which CRFsuite crashes or silently goes wrong."""

import math
import threading

import numpy as np
import pycrfsuite
import pytest

import polycrf
from polycrf import CRF, InputError, _core, metrics
from sequence_samples import sentences

X, Y = sentences(60)


@pytest.fixture(scope="module")
def crf():
    return CRF().fit(X, Y)


@pytest.mark.parametrize("nothing", [[], [[], []]])
def test_no_tokens_are_refused_at_fit(nothing):
    with pytest.raises(ValueError, match="nothing to train on"):
        CRF().fit(nothing, nothing)


def test_an_empty_sequence_among_others_is_fine(crf):
    assert CRF().fit([[], *X], [[], *Y]).objective_ == crf.objective_
    assert crf.predict([[], X[0], []]) == [[], crf.predict_single(X[0]), []]
    assert crf.predict_marginals([[]]) == crf.predict_spans([[]]) == [[]]
    assert crf.predict_nbest([[]], 3) == [[([], 0.0)]]
    assert crf.predict([]) == crf.predict_nbest([], 3) == crf.predict_spans([]) == []


@pytest.mark.parametrize("writer", ["ours", "theirs"])
def test_a_cut_model_file_is_named(crf, tmp_path, writer):
    path = tmp_path / "cut.model"
    crf.save(path)
    if writer == "theirs":
        trainer = pycrfsuite.Trainer(verbose=False)
        trainer.append(X[0], Y[0])
        trainer.train(str(path))
    content = path.read_bytes()
    for size in (0, 6, len(content) // 2, len(content) - 1):
        path.write_bytes(content[:size])
        with pytest.raises(InputError, match=r"cut\.model"):
            polycrf.load_crf(path)


@pytest.mark.parametrize("value", [5000, -5000, 1e15])
def test_a_large_value_gives_finite_marginals(crf, value):
    for token in crf.predict_marginals_single([{"word": "in"}, {"size": value}, {"word": "bob"}]):
        assert sum(token.values()) == pytest.approx(1)
        assert min(token.values()) >= 0


@pytest.mark.parametrize("value", [math.nan, math.inf, np.float32("-inf")])
def test_a_value_that_is_not_finite_is_named(crf, value):
    bad = [[{}], [{}, {}, {"a": {"b": value}}]]
    for use in (crf.predict, lambda X: CRF().fit(X, [["O"], ["O"] * 3])):
        with pytest.raises(InputError, match='sequence 1, token 2: feature "a:b"'):
            use(bad)


@pytest.mark.parametrize("settings", [{}, {"c1": 0.1, "c2": 0.1}])
def test_timestamps_beside_indicators_fit(settings):
    timed = [[t | {"time": 1.7e9 + 86400 * at} for t in tokens] for at, tokens in enumerate(X)]
    with_time, without = CRF(**settings).fit(timed, Y), CRF(**settings).fit(X, Y)
    assert with_time.objective_ <= without.objective_ * 1.001
    assert with_time.score(timed, Y) > 0.85


def test_a_feature_that_sums_below_zero_is_learnt():
    values = [[{"v": -3.0, "bias": 1}], [{"v": -0.2, "bias": 1}]] * 20
    assert CRF().fit(values, [["far"], ["near"]] * 20).predict(values[:2]) == [["far"], ["near"]]


def test_saving_into_a_missing_folder_fails(crf, tmp_path):
    path = tmp_path / "missing" / "model"
    for write in (lambda: crf.save(path), lambda: CRF(model_filename=path).fit(X, Y)):
        with pytest.raises(OSError, match="missing"):
            write()


def test_unequal_counts_are_both_given():
    for form in (list, iter):
        with pytest.raises(InputError, match="X has 2 sequences and y has 1"):
            CRF().fit(form(X[:2]), form(Y[:1]))
        with pytest.raises(InputError, match="X has 1 sequences and y has 2"):
            CRF().fit(form(X[:1]), form(Y[:2]))
    with pytest.raises(InputError, match="sequence 1 has 2 tokens in X and 1 in y"):
        CRF().fit([[{}], [{}, {}]], [["a"], ["b"]])


@pytest.mark.parametrize("token", [{"k": None}, {"k": ("p", "q")}, "word", None, {1: "a"}])
def test_what_cannot_be_features_is_placed(token):
    with pytest.raises(InputError, match="sequence 0, token 1: "):
        CRF().fit([[{"k": "v"}, token]], [["a", "b"]])


def test_sequences_of_equal_length_give_lists(crf):
    for found in (crf.predict([X[0], X[0]]), crf.predict_marginals([X[0], X[0]])):
        assert [type(found), *map(type, found)] == [list] * 3


def test_sequence_accuracy_counts_sequences():
    assert metrics.sequence_accuracy_score(["abc", "abc"], ["abc", "abb"]) == 0.5


def test_a_newline_in_a_name_can_be_listed(tmp_path):
    CRF().fit([[{"w": "a\nb"}, {"w": " --> "}]], [["x\n", "y"]]).save(tmp_path / "model")
    listed = polycrf.load_crf(tmp_path / "model").state_features_
    assert set(listed) == {("w:a\nb", "x\n"), ("w: --> ", "y")}


def test_a_long_path_has_a_finite_log_probability(crf):
    tokens = ([token for tokens in X for token in tokens] * 30)[:5000]
    (best, log), (second, lower) = crf.predict_nbest_single(tokens, 2)
    assert -5000 < lower <= log < -100
    assert best == crf.predict_single(tokens) != second
    assert crf.log_probability([tokens], [best]) == pytest.approx([log], abs=0.02)


def test_online_training_repeats_for_a_seed():
    first, again, other = (CRF("adagrad", seed=seed).fit(X * 9, Y * 9) for seed in (1, 1, 2))
    assert first.state_features_ == again.state_features_ != other.state_features_


def test_threads_that_share_a_model_get_their_own_answers(crf):
    expected, found = crf.predict_marginals(X[:4]), {}
    everyone_has_set = threading.Barrier(4)

    def work(at):
        crf.tagger_.set(X[at])
        everyone_has_set.wait()
        own = [crf.predict_marginals_single(X[at]) for _ in range(50)]
        found[at] = crf.tagger_.marginal("O", 0), own

    threads = [threading.Thread(target=work, args=[at]) for at in range(4)]
    for action in (threading.Thread.start, threading.Thread.join):
        list(map(action, threads))
    assert found == {at: (own[0]["O"], [own] * 50) for at, own in enumerate(expected)}


def test_a_dict_may_change_while_it_is_read():
    class Meddling:
        def __float__(self):
            token.clear()
            token.update({f"new {at}": f"é{at}" for at in range(50)})
            return 2.0

    token = {"first": "é" * 99, "meddling": Meddling(), "lost": "é" * 98}
    (found,) = _core.read_sequences([[token]]).features(0, 1)
    assert found[:2] == [("first:" + "é" * 99, 1), ("meddling", 2)]
    assert {name for name, _ in found[2:]} <= {f"{key}:{value}" for key, value in token.items()}


def test_cross_val_predict_joins_sequences_of_any_lengths():
    from sklearn.model_selection import cross_val_predict

    first, second = CRF().fit(X[30:], Y[30:]), CRF().fit(X[:30], Y[:30])
    assert len(set(map(len, X[:30]))) > 1
    expected = first.predict(X[:30]) + second.predict(X[30:])
    assert cross_val_predict(CRF(), X, Y, cv=2).tolist() == expected
    assert np.array(first.predict([X[0], X[0]])).shape == (2, len(X[0]))


@pytest.mark.parametrize("seed", [None, 0.5, np.random.RandomState(0)])
def test_a_seed_is_a_whole_number(seed):
    with pytest.raises(InputError, match="seed must be a whole number"):
        CRF(seed=seed).fit(X, Y)


def test_a_data_frame_is_told_apart(crf):
    class Frame(dict):
        columns = ("word",)

    for given in Frame(word=["in"]), [Frame(word=["in"])]:
        with pytest.raises(InputError, match="to_dict"):
            crf.predict(given)
