"""Dense vectors give the model that the same values give as named features."""

from dataclasses import dataclass, replace

import numpy as np
import pytest
from scipy import sparse

import polycrf
from polycrf import CRF, InputError, _core
from polycrf.corpus import Column, Corpus
from polycrf.crf import Job, Settings, Targets, Task
from polycrf.features import Window, extract


def sample(width=21, labels=4, sequences=40):
    """Sequences with vectors of 30 words, some tokens with none, and the same by name."""
    random = np.random.default_rng(0)
    table, weights = random.normal(size=(30, width)), random.normal(size=(width, labels))
    table[:, 0] *= 500
    weights[0] /= 500
    dense, named, y = [], [], []
    for _ in range(sequences):
        words = random.integers(30, size=random.integers(1, 9))
        scores = table[words] @ weights + 3 * random.normal(size=(len(words), labels))
        y.append([f"L{label}" for label in scores.argmax(axis=1)])
        dense.append([{"w": str(w % 7)} | ({"v": table[w]} if w else {}) for w in words])
        named.append([t | {"v": by_name(t.get("v", []))} for t in dense[-1]])
    return dense, named, y


def by_name(vector):
    return {str(at): float(value) for at, value in enumerate(vector)}


def marginals(crf, X):
    return np.array([list(t.values()) for tokens in crf.predict_marginals(X) for t in tokens])


@pytest.mark.parametrize(
    ("width", "labels", "settings"),
    [
        (21, 4, {}),
        (3, 2, {"all_possible_states": True}),
        (90, 19, {"c1": 0.3}),
        (21, 3, {"min_freq": 40}),
        (21, 3, {"transition_classes": ["v"]}),
        (21, 4, {"algorithm": "adagrad"}),
        (21, 3, {"algorithm": "adagrad", "transition_classes": ["v"]}),
    ],
)
def test_vectors_equal_named_features(width, labels, settings):
    dense, named, y = sample(width, labels)
    quick, plain = (CRF(delta=1e-8, **settings).fit(X, y) for X in (dense, named))
    assert quick.objective_ == pytest.approx(plain.objective_, rel=1e-4)
    assert marginals(quick, dense) == pytest.approx(marginals(plain, named), abs=2e-2)
    assert marginals(plain, dense) == pytest.approx(marginals(plain, named), abs=1e-4)


def test_a_feature_may_be_dense_here_and_named_there():
    dense, named, y = sample()
    mixed = CRF().fit(dense[:20] + named[20:], y)
    assert mixed.objective_ == pytest.approx(CRF().fit(named, y).objective_, rel=1e-4)


def test_edited_members_score_vectors_as_named_features():
    dense, named, y = sample()
    crf = CRF(ensemble=polycrf.Knockout(5, 0.3)).fit(dense, y)
    assert crf.predict_marginals(dense) == crf.predict_marginals(named)


def test_matrices_in_every_form_give_one_model():
    random = np.random.default_rng(1)
    arrays = [random.integers(-2, 3, size=(5, 6)) * 1.0 for _ in range(30)]
    y = [["ab"[int(row[0] > row[1])] for row in array] for array in arrays]
    expected = CRF(all_possible_states=True).fit([list(map(by_name, a)) for a in arrays], y)
    for form in [
        np.asfortranarray,
        list,
        lambda array: array.astype(np.int8),
        sparse.csr_matrix,
        sparse.coo_array,
        lambda array: [{"v": row} for row in sparse.csr_matrix(array)],
    ]:
        X = list(map(form, arrays))
        crf = CRF(all_possible_states=True).fit(X, y)
        assert crf.objective_ == pytest.approx(expected.objective_, rel=1e-4)
        assert crf.predict(X) == y


def test_masks_and_samples_leave_out_parts_of_vectors():
    dense, named, y = sample()
    ids = Column.of(label for labels in y for label in labels).ids
    objectives = []
    for store in map(_core.read_sequences, (dense, named)):
        mask = np.array([not name.endswith("1") for name in store.vocabulary.names()])
        job = Job(store, Targets(4, ids), Settings(), np.arange(40) % 3, mask)
        task = Task(job, ("a", "b", "c", "d"))
        fit = task.fit()
        assert not fit.model.state()[~mask].any()
        anchored = task.fit(replace(job, start=fit.model, anchored=True))
        objectives.append([fit.objective, anchored.objective])
    assert objectives[0] == pytest.approx(objectives[1], rel=2e-3)


def test_samples_of_a_store_see_its_vectors():
    stores = list(map(_core.read_sequences, sample()[:2]))
    seen = []
    for store in stores:
        names, taken = np.array(store.vocabulary.names()), _core.take_sequences(store, [7, 2])
        flagged = _core.tokens_with(store, names == "v:3")
        reached = [sorted(names[_core.features_on(store, f)]) for f in (flagged, ~flagged)]
        seen.append([list(map(dict, taken.features(0, taken.tokens))), flagged.tolist(), reached])
    assert seen[0] == seen[1]


def test_threads_change_no_bit():
    random = np.random.default_rng(2)
    X = random.normal(size=(300, 10, 300)).astype(np.float32)
    y = np.where(X[:, :, 0] + X[:, :, 299] > random.normal(size=(300, 10)), "a", "b")
    one, two = (CRF(threads=threads).fit(X, y) for threads in (1, 2))
    assert one.objective_ == two.objective_
    assert one.predict_marginals(X) == two.predict_marginals(X)


@dataclass(frozen=True)
class Lengths:
    def add_to(self, extraction):
        table = np.array([[length, -1.5] for length in range(50)])
        lengths = np.array([len(word) for word in extraction.words])
        extraction.add_vectors("size", table, np.where(lengths == 2, -1, lengths))


def test_a_strategy_adds_one_table_that_survives_arrays_and_alignment():
    corpus = Corpus.from_tokens(Column.of(["a", "bb", "ccc", "dddd"]), np.array([[0, 3], [3, 4]]))
    store = extract(corpus, Window(Lengths(), [0, 1]))
    values = [[value for _, value in token] for token in store.features(0, 4)]
    assert values == [[1, -1.5], [3, -1.5], [3, -1.5], [4, -1.5]]
    arrays = store.arrays()
    assert [a.shape for name, a in arrays.items() if name.endswith("table")] == [(3, 2)]
    assert _core.Store(store.vocabulary, arrays).features(0, 4) == store.features(0, 4)
    kept = store.vocabulary.take([2, 0])
    wanted = [[f for f in token if f[0] in kept.names()] for token in store.features(0, 4)]
    assert store.aligned(kept).features(0, 4) == wanted


@pytest.mark.parametrize(
    ("vector", "message"),
    [
        (np.array([1, np.nan, 3]), 'feature "v:1" is NaN'),
        (np.array([1, 2, 1e300]), 'feature "v:2" is inf'),
        (np.ones(4), "4 values here.* 3"),
        (np.ones((1, 3)), "one-dimensional"),
        ([0.5, 0.1, 0.2], "give a vector as a NumPy array"),
    ],
)
def test_a_bad_vector_is_named_with_its_place(vector, message):
    with pytest.raises(InputError, match=f"sequence 0, token 1: .*{message}"):
        CRF().fit([[{"v": np.ones(3)}, {"v": vector}]], [["a", "b"]])
