"""Habits of scripts that were written for sklearn-crfsuite."""

import numpy as np
import pytest
import sklearn_crfsuite
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV

import polycrf
from polycrf import CRF, InputError
from sequence_samples import sentences

X, Y = sentences(60)


def through_one_list(lists):
    buffer = []
    for own in lists:
        buffer[:] = own
        yield buffer


@pytest.mark.parametrize("given", [list, iter, through_one_list])
def test_a_generator_may_fill_one_list_again(given):
    assert CRF().fit(given(X), through_one_list(Y)).objective_ == CRF().fit(X, Y).objective_


class Narrow(CRF):
    def __init__(self, window=2, c1=None):
        super().__init__(c1=c1)
        self.window = window


class Open(CRF):
    def __init__(self, window=2, **others):
        super().__init__(**others)
        self.window = window


@pytest.mark.parametrize("kind", [Narrow, Open])
def test_a_subclass_has_its_own_parameters(kind):
    twin = clone(kind(5, c1=0.5))
    assert (twin.window, twin.c1) == (5, 0.5)
    assert "window=5" in repr(twin)
    search = GridSearchCV(kind(), {"window": [7], "c1": [0.1]}, cv=2).fit(X, Y)
    assert search.best_estimator_.window == 7
    assert search.best_estimator_.objective_ == CRF(c1=0.1).fit(X, Y).objective_


def test_bytes_in_any_encoding_stay_apart(tmp_path):
    tokens, labels = [[{"w": b"caf\xe9"}], [{"w": b"caf\xe8"}]], [[b"a"], [b"b"]]
    path = str(tmp_path / "latin.crfsuite")
    sklearn_crfsuite.CRF(model_filename=path).fit(tokens, labels)
    for crf in CRF().fit(tokens, labels), polycrf.load_crf(path):
        assert crf.predict(tokens) == [["a"], ["b"]]


def test_an_error_in_opening_the_data_is_not_hidden(tmp_path):
    class Lazy:
        def __iter__(self):
            return (tmp_path / "missing").open()

    for given in Lazy(), [Lazy()], [[Lazy()]]:
        with pytest.raises(FileNotFoundError):
            CRF().fit(given, [["a"]])


def test_settings_may_come_as_text():
    given = CRF("LBFGS", c1="0.1", max_iterations="500", period=10.5, all_possible_states="0")
    assert given.fit(X, Y).objective_ == CRF(c1=0.1).fit(X, Y).objective_
    with pytest.raises(InputError, match="True or False"):
        CRF(all_possible_transitions="False").fit(X, Y)


def test_an_empty_array_is_a_token_without_features():
    names, labels = [["p"], [], ["q"]], [["a", "b", "a"]]
    arrays = [[np.array(own) for own in names]]
    assert CRF().fit(arrays, labels).objective_ == CRF().fit([names], labels).objective_


def test_the_list_of_attributes_is_the_callers():
    crf = CRF().fit(X, Y)
    crf.attributes_.clear()
    assert crf.num_attributes_ > 0


def test_log_probability_names_its_argument():
    with pytest.raises(InputError, match="2 sequences and y has 1"):
        CRF().fit(X, Y).log_probability(X[:2], Y[:1])
