"""Edited clones, open weights, and mixing trained models."""

import pickle
from dataclasses import replace

import numpy as np
import pytest

import polycrf
from polycrf import CRF, InputError, _core
from polycrf import ensemble as e
from polycrf.crf import Job, Request, Targets, Task


@pytest.mark.parametrize("value", [0, -np.inf])
def test_knockouts_differ_and_each_equals_an_explicitly_edited_model(corpus, unseen, value):
    options = {"features": "report", "transition_classes": ["IS-CAPITALIZED"], "max_iterations": 30}
    base = polycrf.train(corpus, **options)
    tagger = polycrf.train(corpus, ensemble=e.Knockout(4, 0.3, value), **options)
    request, ballots = tagger.request(unseen), set()
    for member, ballot in enumerate(tagger.predictor.ballots(request)):
        explicit, edited = polycrf.weights_of(base), polycrf.weights_of(tagger, member)
        changed = edited.state != explicit.state
        assert 0.25 < changed.sum() / np.count_nonzero(explicit.state) < 0.35
        for table, theirs in zip(explicit.tables, edited.tables, strict=True):
            table[table != theirs] = value
        assert polycrf.with_weights(base, explicit).predict(unseen).ids.tolist() == ballot.tolist()
        ballots.add(ballot.tobytes())
    assert len(ballots) == 4
    assert len({member.base_id for member in tagger.predictor.members}) == 1


@pytest.mark.parametrize(
    ("edit", "factor"),
    [(e.Drop(0.5), 0), (e.FlipSigns(0.5), -1), (e.Scale(0.5, 3), 3)],
)
@pytest.mark.parametrize("whole", [False, True])
def test_random_edits(task, edit, factor, whole):
    model = task.fit().model
    before, after = model.state(), replace(edit, whole_features=whole).apply(model, task, 1).state()
    changed = before != after
    np.testing.assert_allclose(after[changed], factor * before[changed])
    assert 0.4 < changed.mean() < 0.6
    assert (changed.any(axis=1) == changed.all(axis=1)).all() == whole


def by_hand(edit, labels=("O", "B-X", "I-X")):
    """An edit of a small model. It is right on "a a", and wrong on "b c", which is B-X I-X."""
    store = _core.read_sequences([[["a"], ["a"]], [["b"], ["c"]]])
    task = Task(Job(store, Targets(3, np.array([0, 0, 1, 2]))), labels)
    state = [[9, 0, -0.125], [4, 1, 0], [4, -1, 2]]
    transitions = [[1, 1, -0.5], [1, 1, 2], [0.25, 1, 1]]
    edges = [[0, 0, 0.75], [0, 0, 3], [0, 0, 0]]
    model = edit.apply(_core.Model(state, transitions, [2], edges), task, 0)
    return model.state().tolist(), model.transitions().tolist(), model.edges()[0].tolist()


def test_threshold():
    assert by_hand(e.Threshold(1)) == (
        [[9, 0, 0], [4, 1, 0], [4, -1, 2]],
        [[1, 1, 0], [1, 1, 2], [0, 1, 1]],
        [[0, 0, 0], [0, 0, 3], [0, 0, 0]],
    )


def test_boost_raises_the_weights_on_the_worst_sequence():
    assert by_hand(e.Boost(0.5, 2)) == (
        [[9, 0, -0.125], [4, 2, 0], [4, -1, 4]],
        [[1, 1, -0.5], [1, 1, 4], [0.25, 1, 1]],
        [[0, 0, 0.75], [0, 0, 6], [0, 0, 0]],
    )


def test_both_forms_of_lambda_cleaning():
    edges = [[0, 0, -20], [0, 0, 3], [0, 0, 0]]
    assert by_hand(e.CleanTransitions()) == (
        [[9, 0, -0.125], [4, 1, 0], [4, -1, 2]],
        [[1, 1, -20], [1, 1, 2], [0.25, 1, 1]],
        edges,
    )
    # The largest weight on O, I-X is 0.75.
    assert by_hand(e.CleanWeights(-20)) == (
        [[9, 0, -20], [4, 1, 0], [4, -1, 2]],
        [[1, 1, -20], [1, 1, 2], [-20, 1, 1]],
        edges,
    )


def test_negative_weights_count_as_noise_only_on_request(task):
    model = task.fit().model
    size, state = -model.transitions()[0, 2], model.state()
    assert e.CleanWeights().apply(model, task, 0).state().tolist() == state.tolist()
    cleaned = e.CleanWeights(-20, negative=True).apply(model, task, 0).state()
    assert cleaned.tolist() == np.where(np.abs(state) < size, -20, state).tolist()


def test_with_plain_tags_the_unseen_transitions_are_unexpected():
    transitions = by_hand(e.CleanTransitions(-9), ("NN", "DT", "JJ"))[1]
    assert transitions == [[1, -9, -9], [-9, -9, 2], [-9, -9, -9]]


def test_clones_of_bags_share_what_is_edited_once(task):
    recipe = e.Clones(3, [e.CleanTransitions(), e.Drop(0.2)], of=e.Bagging(2))
    members = recipe.grow(task).members
    assert len({member.state().tobytes() for member in members}) == 6
    assert len({member.base_id for member in members}) == 2
    assert all(member.unedited().transitions()[0, 2] == -20 for member in members)


def test_a_pickle_keeps_knockouts_as_seeds(task):
    ensemble = e.Knockout(3, 0.3).grow(task)
    members = pickle.loads(pickle.dumps(ensemble)).members
    assert len({member.base_id for member in members}) == 1
    assert members[2].state().tobytes() == ensemble.members[2].state().tobytes()


def test_weights_by_name():
    crf = CRF(c2=0.1).fit([[["a"], ["b"]]], [["X", "Y"]])
    weights = polycrf.weights_of(crf)
    assert weights["a", "X"] == weights.state[weights.features.index("a"), 0] > 0
    weights["a", "Y"] = 50
    assert polycrf.with_weights(crf, weights).predict([[["a"]]]) == [["Y"]]
    assert crf.predict([[["a"]]]) == [["X"]]
    with pytest.raises(InputError, match="no feature 'c'"):
        weights["c", "X"]


def test_mixed_members_predict_as_they_did_at_home():
    options = {"transition_classes": "all", "ensemble": e.Knockout(2, 0.3)}
    one = CRF(**options).fit([[["a"], ["b"], ["b"]], [["c"], ["a"]]], ["XYY", "ZX"])
    other = CRF(**options).fit([[["d"], ["c"], ["a"]], [["b"], ["d"]]], ["ZYX", "XZ"])
    X = [[["a"], ["d"], ["b", "c"], ["d"]]]

    def marginals(crf):
        store = _core.read_sequences(X, crf.vocabulary_)
        found = polycrf.mix(crf, vote="marginals").predictor_.ballots(Request(store))
        return [rows[:, np.argsort(crf.classes_)] for rows in found]

    mixed = polycrf.mix(one, other)
    np.testing.assert_allclose(marginals(mixed), marginals(one) + marginals(other), atol=1e-6)
    with pytest.raises(InputError, match="the labels differ"):
        polycrf.mix(one, CRF().fit([[["a"], ["b"]]], ["XY"]))


def test_loaded_taggers_mix_only_with_the_same_features(corpus, unseen, tmp_path):
    options = {"features": "report", "max_iterations": 20}
    polycrf.train(corpus, c1=0.5, **options).save(tmp_path / "sparse.crf")
    sparse, other = polycrf.load(tmp_path / "sparse.crf"), polycrf.train(unseen, **options)
    assert polycrf.mix(sparse, other, other).predict(corpus) == other.predict(corpus)
    with pytest.raises(InputError, match="same features"):
        polycrf.mix(sparse, replace(other, tokenizer="treebank"))


@pytest.mark.parametrize(
    ("recipe", "needs_data"),
    [
        (e.Knockout(4, 0.3), False),
        (e.Clones(3, [e.FlipSigns(0.2)], vote="marginals"), False),
        (e.Clones(2, [e.Boost(0.5, 3), e.CleanTransitions(), e.Drop(0.3)]), True),
    ],
)
def test_cloning_a_trained_tagger_gives_what_training_does(
    corpus, unseen, recipe, needs_data, tmp_path
):
    options = {"features": "report", "max_iterations": 30, "seed": 3}
    base = polycrf.train(corpus, **options)
    polycrf.clone(base, recipe, corpus if needs_data else None, seed=3).save(tmp_path / "a.crf")
    polycrf.train(corpus, ensemble=recipe, **options).save(tmp_path / "b.crf")
    assert (tmp_path / "a.crf").read_bytes() == (tmp_path / "b.crf").read_bytes()


def test_cloning_says_what_it_needs(corpus):
    tagger = polycrf.train(corpus, features="report", max_iterations=5)
    places = polycrf.Corpus.from_sentences([[("in", "O"), ("Oslo", "B-LOC")]])
    for arguments, message in [
        ((e.Bagging(2),), "cloned by Knockout"),
        ((e.Clones(of=e.Bagging(2)),), "without `of`"),
        ((e.Clones(edits=[e.Boost()]),), "need the training data"),
        ((e.Clones(edits=[e.Boost()]), places), "no label B-LOC"),
    ]:
        with pytest.raises(InputError, match=message):
            polycrf.clone(tagger, *arguments)
