"""The same calls on sklearn-crfsuite and on polycrf."""

import pickle
import subprocess
import sys
from inspect import signature
from types import MappingProxyType

import numpy as np
import pycrfsuite
import pytest
import sklearn_crfsuite
from sklearn.base import clone
from sklearn.feature_extraction import DictVectorizer
from sklearn.metrics import make_scorer
from sklearn.model_selection import RandomizedSearchCV, cross_val_score

import polycrf
from estimator import conll
from polycrf import CRF, ConvergenceWarning, InputError, metrics, scorers
from sequence_samples import sentences

(X, Y), (X_TEST, Y_TEST) = sentences(150), sentences(50, seed=1)


def table(marginals):
    return np.array([list(token.values()) for tokens in marginals for token in tokens])


@pytest.fixture(scope="module")
def theirs():
    return sklearn_crfsuite.CRF().fit(X, Y)


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"c1": 0.1, "c2": 0.1, "all_possible_transitions": True, "algorithm": "lbfgs"},
        {"all_possible_states": True, "num_memories": np.int64(9), "linesearch": "MoreThuente"},
        {"min_freq": 3, "max_iterations": 0},
    ],
)
def test_training_reaches_their_model(settings):
    ours, theirs = (kind(delta=1e-7, **settings).fit(X, Y) for kind in (CRF, sklearn_crfsuite.CRF))
    assert ours.objective_ == pytest.approx(theirs.training_log_.last_iteration["loss"], rel=1e-4)
    assert ours.classes_ == theirs.classes_
    assert ours.predict(X_TEST) == list(theirs.predict(X_TEST))
    assert ours.score(X_TEST, Y_TEST) == theirs.score(X_TEST, Y_TEST)
    assert ours.size_ < theirs.size_
    for name in ("state_features_", "transition_features_"):
        own, other = getattr(ours, name), getattr(theirs, name)
        assert max(abs(own.get(key, 0) - other.get(key, 0)) for key in own | other) < 0.05
    if "c1" not in settings:
        assert sorted(ours.attributes_) == sorted(theirs.attributes_)


def test_a_limit_on_iterations_under_l1_gets_about_as_far(data):
    train, settings = conll(data, "train", 20_000), {"c1": 0.1, "c2": 0.1, "max_iterations": 50}
    ours, theirs = (kind(**settings).fit(*train) for kind in (CRF, sklearn_crfsuite.CRF))
    assert ours.objective_ < 1.02 * theirs.training_log_.last_iteration["loss"]


def test_the_parameters_are_theirs_in_their_order():
    own, other = (list(signature(k).parameters.values()) for k in (CRF, sklearn_crfsuite.CRF))
    assert [(p.name, p.default) for p in own[: len(other)]] == [(p.name, p.default) for p in other]


def test_every_form_of_a_token_gives_their_attributes():
    tokens = [
        {"k": "v", b"b": b"w", "t": True, "f": False, "n": 3, "é": np.str_("ü")},
        {"k": {"a": "b", "x": 0.5, "l": ["m"]}, "l": ["p", "q"], "s": {"p"}, "z": np.float32(2)},
        ["p", "q", "p"],
    ]
    for given in (tokens, pycrfsuite.ItemSequence([*tokens[:2], ["p"]])):
        ours, theirs = (k().fit([given], ["abc"]) for k in (CRF, sklearn_crfsuite.CRF))
        assert ours.state_features_ == pytest.approx(theirs.state_features_, abs=1e-3)


def test_odd_text_and_other_containers_are_features_too():
    class Name(str):
        pass

    odd = {"cut\ud800": "x", "y": "\udc00", Name("n"): Name("m"), b"f": False, "half": 0.5}
    tokens = [MappingProxyType(odd), ("p", "q"), np.array(["r"])]
    crf = CRF().fit([tokens], ["abc"])
    names = [name.replace("\ufffd", "") for name in crf.vocabulary_.names()]
    assert names == ["cut:x", "y:", "n:m", "f", "half", "p", "q", "r"]
    assert crf.predict_single(tokens) == ["a", "b", "c"]


def test_their_model_file_tags_as_it_does_there(theirs, tmp_path):
    path = theirs.modelfile.name
    polycrf.load_crf(path).save(tmp_path / "ours")
    for crf in (
        polycrf.load_crf(path),
        CRF(model_filename=path),
        polycrf.load_crf(tmp_path / "ours"),
    ):
        assert crf.predict(X_TEST) == list(theirs.predict(X_TEST))
        expected = table(theirs.predict_marginals(X_TEST))
        assert table(crf.predict_marginals(X_TEST)) == pytest.approx(expected, abs=1e-5)
        assert crf.attributes_ == theirs.attributes_
        assert crf.state_features_ == pytest.approx(theirs.state_features_, abs=1e-6)
    own, other = crf.tagger_, theirs.tagger_
    assert own.tag(X[1]) == other.tag(X[1])
    assert own.probability(Y[1]) == pytest.approx(other.probability(Y[1]), rel=1e-4)
    assert own.marginal("O", 0) == pytest.approx(other.marginal("O", 0), abs=1e-5)


def test_their_model_with_no_attribute_opens():
    theirs = sklearn_crfsuite.CRF().fit([[{}, {}]], [["a", "b"]])
    assert polycrf.load_crf(theirs.modelfile.name).predict_single([{}, {}]) == ["a", "b"]


def test_a_damaged_file_of_theirs_opens_or_is_named(theirs, tmp_path):
    random, path, messages = np.random.default_rng(0), tmp_path / "damaged", []
    content = np.fromfile(theirs.modelfile.name, np.uint8)
    for place in [*range(64), *random.integers(len(content), size=300)]:
        changed = content.copy()
        changed[place] ^= random.integers(1, 256, dtype=np.uint8)
        changed.tofile(path)
        try:
            assert len(polycrf.load_crf(path).predict_single(X[0])) == len(X[0])
        except InputError as error:
            messages.append(str(error))
    assert len(messages) > 30
    assert all(message.startswith(str(path)) for message in messages)


@pytest.mark.parametrize(
    "settings", [{"algorithm": "l2sgd"}, {"algorithm": "pa", "c": 2}, {"c": 2}]
)
def test_their_other_algorithms_are_refused_with_ours(settings):
    with pytest.raises(InputError, match=r"lbfgs.*adagrad"):
        CRF(**settings).fit(X, Y)


def test_dev_data_is_scored_as_they_do_and_changes_nothing():
    ours, theirs = (kind().fit(X, Y, X_TEST, Y_TEST) for kind in (CRF, sklearn_crfsuite.CRF))
    assert ours.state_features_ == CRF().fit(X, Y).state_features_
    own, other = ours.training_log_.last_iteration, theirs.training_log_.last_iteration
    for name in ("loss", "item_accuracy_float", "instance_accuracy_float", "avg_f1"):
        assert own[name] == pytest.approx(other[name], rel=1e-3)


def test_model_filename_is_written_by_fit(tmp_path):
    path = str(tmp_path / "model")
    assert CRF(model_filename=path).classes_ is None
    fitted = CRF(model_filename=path, max_iterations=np.int64(999), seed=np.int8(3)).fit(X, Y)
    assert CRF(model_filename=path).predict_marginals(X) == fitted.predict_marginals(X)


def test_clone_repr_and_pickle():
    crf = CRF(c1=0.1, ensemble=polycrf.Bagging(2)).set_params(ensemble__members=3).fit(X, Y)
    assert repr(CRF("lbfgs", c1=0.1)) == "CRF(algorithm='lbfgs', c1=0.1)"
    assert len(crf.predictor_.members) == 3
    assert clone(crf).get_params() == crf.get_params()
    assert crf.tagger_.tag(X[0]) == crf.predict_single(X[0])
    assert pickle.loads(pickle.dumps(crf)).predict_marginals(X) == crf.predict_marginals(X)
    with pytest.raises(ValueError, match="has not been fitted"):
        clone(crf).predict(X)
    with pytest.raises(ValueError, match="no parameter 'c3'"):
        crf.set_params(c3=1)


def test_cross_validation_and_search():
    scores = cross_val_score(CRF(), X, Y, cv=3, error_score="raise")
    assert scores[0] == CRF().fit(X[50:], Y[50:]).score(X[:50], Y[:50])
    assert list(cross_val_score(CRF(), X, Y, cv=3, scoring=scorers.flat_accuracy)) == list(scores)
    scoring = {
        "flat": make_scorer(metrics.flat_f1_score, average="weighted", labels=["B-PER", "I-PER"]),
        "entity": metrics.entity_f1_scorer,
    }
    space = {"c2": [0.1, 1e4]}
    search = RandomizedSearchCV(
        CRF(), space, n_iter=2, cv=3, n_jobs=2, scoring=scoring, refit="flat"
    )
    search.fit(X, Y)
    assert search.best_params_ == {"c2": 0.1}
    assert search.cv_results_["rank_test_entity"][search.best_index_] == 1
    assert search.predict(X_TEST) == CRF(c2=0.1).fit(X, Y).predict(X_TEST)


def test_scikit_learn_is_not_needed():
    script = """
import sys
sys.modules.update(sklearn=None, scipy=None)
from polycrf import CRF, metrics
crf = CRF().set_params(c2=0.1).fit([[["a"], ["b"]]], [["x", "y"]])
print(crf, metrics.flat_f1_score([["x", "y"]], crf.predict([[["a"], ["b"]]]), average="macro"))
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "CRF(c2=0.1) 1.0\n"


def test_generators_are_read_in_step():
    events = []

    def noted(items, name):
        for item in items:
            events.append(name)
            yield iter(item)

    assert CRF().fit(noted(X, "X"), noted(Y, "y")).objective_ == CRF().fit(X, Y).objective_
    assert events == ["X", "y"] * len(X)


def test_one_stacked_matrix_equals_its_dicts():
    plain = [[{"word": token["word"], "size": token["size"]} for token in tokens] for tokens in X]
    matrix = DictVectorizer().fit_transform(token for tokens in plain for token in tokens)
    stacked = polycrf.Stacked(matrix, list(map(len, X)))
    crf, expected = CRF().fit(stacked, Y), CRF().fit(plain, Y)
    assert crf.objective_ == pytest.approx(expected.objective_, rel=1e-4)
    marginals = table(expected.predict_marginals(plain))
    assert table(crf.predict_marginals(stacked)) == pytest.approx(marginals, abs=1e-2)
    with pytest.raises(InputError, match="Stacked"):
        crf.predict(matrix)
    with pytest.raises(InputError, match="lengths sum to 3"):
        crf.predict(polycrf.Stacked(matrix, [3]))
    with pytest.raises(InputError, match=f"has 2 values here, and had {matrix.shape[1]}"):
        crf.predict([matrix[:3, :2]])


@pytest.mark.filterwarnings("always")
def test_training_that_is_cut_short_says_so(run, tmp_path, recwarn):
    assert CRF().fit(X, Y).converged_
    assert not recwarn
    with pytest.warns(ConvergenceWarning, match="limit of 3 iterations") as caught:
        crf = CRF(max_iterations=3).fit(X, Y)
    assert (crf.converged_, crf.n_iter_, caught[0].filename) == (False, 3, __file__)
    path = tmp_path / "data.conll"
    path.write_text("ask O\ngreg B-PER\n\nann B-PER\nsaid O\n")
    with pytest.warns(ConvergenceWarning) as caught:
        polycrf.train(polycrf.read(path), max_iterations=1, ensemble=polycrf.Bagging(3))
    assert len(caught) == 1
    result = run(
        "train", path, "-o", tmp_path / "model", "--algorithm", "lbfgs", "--max-iterations", 1
    )
    assert "before it converged" in result.stderr
