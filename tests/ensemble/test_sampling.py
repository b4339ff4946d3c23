"""What each member trains on."""

from collections import Counter
from dataclasses import replace
from itertools import combinations

import numpy as np
import pytest

from polycrf import InputError, _core
from polycrf import ensemble as e
from polycrf.crf import Job, Request, Targets, Task
from polycrf.ensemble import ivoting
from polycrf.ensemble.out_of_bag import OutOfBag
from polycrf.ensemble.sampling import sequence_weights


def toy(X, y=None, **job):
    store = _core.read_sequences(X)
    ids = np.zeros(store.tokens, int) if y is None else np.array([*map(int, "".join(y))])
    return Task(Job(store, Targets(2, ids), **job), ("O", "X"))


def names(job):
    return set(job.store.vocabulary.names(np.flatnonzero(job.features)))


WORDS = [[{"a": str(n), "b": str(n % 2), "c": "x", "d": "y"}] for n in range(10)]


@pytest.mark.parametrize(
    ("bags", "draws"),
    [(e.Bags(), 6), (e.Bags(2), 12), (e.Bags(count=4), 4), (e.Bags(0.5, replacement=False), 3)],
)
def test_bags_draw_from_the_sequences_of_the_fold_alone(bags, draws):
    weights = np.array([0, 2, 2, 0, 2, 2, 0, 2, 2, 0])
    jobs = e.Bagging(300, sampling=[bags]).jobs(toy(WORDS, sequence_weights=weights))
    counts = np.array([job.sequence_weights for job in jobs]) / 2
    assert (counts.sum(axis=1) == draws).all()
    assert (counts.max() > 1) == bags.replacement
    np.testing.assert_allclose(counts.mean(axis=0), weights / 2 * draws / 6, rtol=0.25)


@pytest.mark.parametrize("sampler", ["features:0.5", "classes:count=2", "per-token:count=2"])
def test_a_fold_is_sampled_as_if_it_stood_alone(sampler):
    recipe, fold = e.Bagging(5, sampling=[sampler]), toy(WORDS[:6])
    shared = toy(
        [*WORDS[:6], *([{"e": str(n)}] for n in range(4))], sequence_weights=[1] * 6 + [0] * 4
    )
    for alone, within in zip(recipe.jobs(fold), recipe.jobs(shared), strict=True):
        assert within.sequence_weights.tolist() == [*alone.sequence_weights, 0, 0, 0, 0]
        assert within.store.features(0, 6) == alone.store.features(0, 6)
        assert alone.features is None or names(within) == names(alone)


def test_features_by_class_instance_and_pattern():
    def sampled(*sampling):
        return [names(job) for job in e.Bagging(60, sampling=["all", *sampling]).jobs(toy(WORDS))]

    everything = set(toy(WORDS).job.store.vocabulary.names())
    pairs = [{name for name in everything if name[0] in pair} for pair in combinations("abcd", 2)]
    assert set(map(frozenset, sampled("classes:0.5"))) == set(map(frozenset, pairs))
    assert set(map(len, sampled("features:0.5"))) == {7}
    assert sampled("include:^[bc]", "exclude::1$")[0] == {"b:0", "c:x"}
    assert all(len(f) == 3 and "c:x" not in f for f in sampled("features:count=3", "exclude:^c"))


@pytest.mark.parametrize(
    ("sampler", "sizes"),
    [
        (e.TokenFeatures(count=3), {3}),
        (e.TokenFeatures(0.75), {3}),
        (e.TokenFeatures(probability=0.75), {0, 1, 2, 3, 4}),
    ],
)
def test_each_token_keeps_its_own_features(sampler, sizes):
    job = sampler.sample(toy([[{"a": 1, "b": 2, "c": 3, "d": 4}] * 2000]).job, 0)
    tokens = job.store.features(0, 2000)
    kept = Counter(feature for token in tokens for feature in token)
    assert set(map(len, tokens)) == sizes
    assert set(kept) == {("a", 1), ("b", 2), ("c", 3), ("d", 4)}
    assert all(1420 < count < 1580 for count in kept.values())


SPECIAL = [[["a"], ["b"], ["b"]], [["b"], ["a"]], [["b"], ["b"]], [["a"]]], ["010", "01", "11", "0"]


def test_specialists_train_where_a_class_meets_a_transition():
    def pools(**options):
        jobs = e.Specialists(min_sequences=1, **options).jobs(toy(*SPECIAL))
        return [np.flatnonzero(job.sequence_weights).tolist() for job in jobs]

    # a with O→X; then b with O→X, X→O and X→X.
    assert pools() == [[0, 1], [0, 1], [0], [2]]
    assert pools(transitions=False) == [[0, 1, 3], [0, 1, 2]]
    assert len(pools(members=3)) == 3


def test_selective_specialists_vote_only_where_their_class_is():
    task = toy(*SPECIAL)
    ensemble = e.Specialists(min_sequences=1, transitions=False, selective=True).grow(task)
    store = _core.read_sequences([[["a"]], [["b"]], [["new"]]], task.job.store.vocabulary)
    voted = np.array(list(ensemble.ballots(Request(store)))) >= 0
    assert voted.tolist() == [[True, False, True], [False, True, True]]


@pytest.mark.parametrize(
    ("hardness", "expected"),
    [("any", [1, 1, 0]), ("count", [1, 0.5, 0]), ("share", [0.5, 1, 0]), ("votes", [1, 1, 1 / 3])],
)
def test_hardness_by_hand(hardness, expected):
    task = toy([[["a"]] * length for length in (4, 1, 1, 1)], ["0011", "1", "0", "0"])
    scores = OutOfBag(task, e.SimpleMajority())
    for third in 0, 0, 1:
        scores.growth.add([0, 0, 0, 0, 0, third, -1])
    found = e.Ivoting(hardness=hardness)._hardness(scores)
    np.testing.assert_allclose(found, [*expected, np.nan], rtol=1e-6)


def test_half_of_a_bite_is_hard():
    chances = ivoting._chances(np.array([1.0, 0, 0, 0, 0]))
    assert chances.tolist() == [0.5, 0.125, 0.125, 0.125, 0.125]


def test_ivoting_returns_to_what_it_gets_wrong(monkeypatch):
    # The last ten sequences of the fold contradict the rest.
    task = toy([[["a"]]] * 210, ["0"] * 190 + ["1"] * 20, sequence_weights=[1] * 200 + [0] * 10)
    bites, fit = [], Task.fit
    monkeypatch.setattr(
        Task, "fit", lambda t, job: bites.append(sequence_weights(job)) or fit(t, job)
    )
    e.Ivoting(2, sampling=["bags:count=100"]).grow(task)
    assert [bite.sum() for bite in bites] == [100, 100]
    assert bites[0][190:].sum() < 15 < 25 < bites[1][190:].sum()
    assert not np.sum(bites, axis=0)[200:].any()


def test_weights_that_do_not_fit_are_refused():
    job = replace(toy(WORDS).job, sequence_weights=[1, 2])
    with pytest.raises(InputError, match="10 sequences need a weight each"):
        e.Bags().sample(job, 0)


@pytest.mark.parametrize("recipe", [e.Bagging(20), e.Ivoting(20)])
def test_no_bag_is_wasted_on_empty_sequences(recipe):
    assert len(recipe.grow(toy([[], [], [["a"], ["b"]], []], ["01"])).members) == 20
    with pytest.raises(InputError, match="nothing to train on"):
        recipe.grow(toy([]))


def test_a_token_keeps_or_loses_a_vector_whole():
    X = [[{"a": "x", "b": "y", "v": np.arange(1.0, 41) + n, "w": np.ones(3)}] for n in range(60)]
    job = toy(X).job
    job = replace(job, features=np.array([n[0] != "w" for n in job.store.vocabulary.names()]))
    thinned = e.TokenFeatures(count=2).sample(job, 0).store
    kept = [Counter(name[0] for name, _ in token) for token in thinned.features(0, len(X))]
    expected = set(combinations([("a", 1), ("b", 1), ("v", 40)], 2))
    assert {tuple(counts.items()) for counts in kept} == expected
    for own, whole in zip(thinned.features(0, len(X)), job.store.features(0, len(X)), strict=True):
        assert set(own) <= set(whole)
