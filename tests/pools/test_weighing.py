"""A pool's distribution, loss, gradient and weights, against a listing of every path."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.optimize import minimize
from scipy.special import softmax

from polycrf import _core
from polycrf.crf import Targets
from polycrf.ensemble.weighing import Evidence, decompose, trained_weights, weighted_sum

WEIGHTS = np.array([0.5, 0.2, 0.3])


@pytest.fixture(params=["states", "edges", "knockout"])
def experts(request, toy):
    edges = [(0, 3), (), (3, 5)] if request.param == "edges" else [()] * 3
    models = [toy.random_model(seed, own) for seed, own in enumerate(edges)]
    if request.param == "knockout":
        return [models[0].edited(0.4, 0, 0, False, seed) for seed in range(3)]
    return models


def listed(toy, experts):
    """For each sequence, its paths and their `[expert, path]` probabilities."""
    for sequence in range(len(toy.X)):
        own = [toy.distribution(expert, sequence) for expert in experts]
        yield list(own[0]), np.array([list(one.values()) for one in own])


def pooled(probabilities, weights):
    masses = (probabilities ** weights[:, None]).prod(axis=0)
    return masses / masses.sum()


def listed_loss(toy, listing, weights, evidence):
    ids, sets = evidence.targets.ids, evidence.targets.sets
    allowed = np.vstack([np.eye(4, dtype=bool), np.zeros((0, 4), bool) if sets is None else sets])
    loss = 0
    for at, (paths, probabilities) in enumerate(listing):
        own = weights if evidence.heard is None else weights * evidence.heard[at]
        own = own if evidence.heard is None else own / own.sum()
        right = allowed[ids[slice(*toy.store.offsets[at : at + 2])], np.array(paths)].all(axis=1)
        weight = 1 if evidence.sequence_weights is None else evidence.sequence_weights[at]
        loss -= weight * np.log(pooled(probabilities, own)[right].sum())
    return loss


@pytest.fixture(params=["plain", "weighted", "partial", "out-of-bag"])
def evidence(request, toy):
    plain, random = Evidence(toy.store, toy.targets), np.random.default_rng(1)
    if request.param == "weighted":
        return plain.scaled(random.integers(0, 4, len(toy.X)) / 3)
    if request.param == "partial":
        ids = np.where(random.random(toy.store.tokens) < 0.3, 4, toy.targets.ids)
        return replace(plain, targets=Targets(4, ids, np.array([[True, False, False, True]])))
    if request.param == "out-of-bag":
        heard = random.integers(1, 8, (len(toy.X), 1)) >> np.arange(3) & 1
        return replace(plain, heard=heard.astype(bool))
    return plain


def test_the_pool_is_the_normalised_weighted_product(toy, experts):
    pool = weighted_sum(experts, WEIGHTS)
    for at, (_, probabilities) in enumerate(listed(toy, experts)):
        found = list(toy.distribution(pool, at).values())
        assert found == pytest.approx(pooled(probabilities, WEIGHTS), rel=1e-4)


def test_the_loss_is_the_listed_one_and_the_gradient_its_differences(toy, experts, evidence):
    listing = list(listed(toy, experts))
    loss, gradient = _core.pool_loss(experts, evidence, WEIGHTS)
    assert loss == pytest.approx(listed_loss(toy, listing, WEIGHTS, evidence), rel=1e-5)
    differences = [
        listed_loss(toy, listing, WEIGHTS + step, evidence)
        - listed_loss(toy, listing, WEIGHTS - step, evidence)
        for step in 1e-5 * np.eye(3)
    ]
    assert gradient == pytest.approx(np.array(differences) / 2e-5, rel=1e-4, abs=1e-3)


@pytest.mark.parametrize("out_of_bag", [False, True])
def test_the_loss_is_error_less_ambiguity(toy, experts, out_of_bag):
    heard = np.random.default_rng(2).random((len(toy.X), 3)) < (0.5 if out_of_bag else 1)
    loss = error = ambiguity = 0
    for at, (paths, probabilities) in enumerate(listed(toy, experts)):
        if heard[at].any():
            weights = WEIGHTS * heard[at] / (WEIGHTS @ heard[at])
            pool, right = pooled(probabilities, weights), paths.index(toy.paths[at])
            loss -= np.log(pool[right])
            error -= weights @ np.log(probabilities[:, right])
            ambiguity += weights @ (pool * np.log(pool / probabilities)).sum(axis=1)
    evidence = Evidence(toy.store, toy.targets, heard=heard if out_of_bag else None)
    found = decompose(experts, WEIGHTS, evidence)
    assert loss == pytest.approx(error - ambiguity)
    assert (found.loss, found.error, found.ambiguity) == pytest.approx(
        (loss, error, ambiguity), rel=1e-4
    )


@pytest.mark.parametrize("prior", [0, 5])
def test_trained_weights_are_those_that_scipy_finds(toy, evidence, prior):
    experts = [toy.task(c2=c2).fit().model for c2 in (1e-3, 30)] + [toy.random_model(0)]
    experts[0] = experts[0].edited(0.3, 0, 0, True, 1)
    listing = list(listed(toy, experts))

    def objective(weights):
        return listed_loss(toy, listing, weights, evidence) - prior * np.log(weights).sum()

    best = minimize(lambda x: objective(softmax([0, *x])), [0.1, 0.1], method="BFGS")
    weights = trained_weights(experts, evidence, prior)
    assert weights.sum() == pytest.approx(1)
    assert objective(weights) == pytest.approx(best.fun, abs=5e-3)
    assert weights == pytest.approx(softmax([0, *best.x]), abs=0.01)


def test_an_expert_alone_has_no_ambiguity_on_long_weighted_sequences():
    store = _core.read_sequences([[["a"]] * 64] * 320)
    expert = _core.Model([[0, 0]], [[9, 0], [0, 0]], [], [])
    evidence = Evidence(store, Targets(2, np.zeros(store.tokens, int)))
    split = decompose([expert, expert], np.array([0.3, 0.7]), evidence)
    assert split.ambiguity == pytest.approx(0, abs=0.01)


def test_a_repeated_sequence_is_judged_by_its_own_panel():
    store = _core.read_sequences([[["a"]]] * 2)
    experts = [_core.Model([[score, 0]], np.zeros(4), [], []) for score in (0, np.log(3))]
    evidence = Evidence(store, Targets(2, np.zeros(2, int)), heard=np.eye(2, dtype=bool))
    loss, _ = _core.pool_loss(experts, evidence, [0.5, 0.5])
    assert loss == pytest.approx(-np.log(1 / 2) - np.log(3 / 4), rel=1e-5)


@pytest.mark.parametrize("seed", range(8))
def test_the_weights_of_overconfident_experts_are_as_good_as_any_on_a_grid(toy, seed):
    experts = [toy.random_model(seed + at).edited(1, 30 + 9 * at, 0, False, 0) for at in range(2)]
    evidence = Evidence(toy.store, toy.targets)
    grid = [[share, 1 - share] for share in np.linspace(0, 1, 21)]
    ours, *others = (
        _core.pool_loss(experts, evidence, weights)[0]
        for weights in [trained_weights(experts, evidence), *grid]
    )
    assert ours <= min(others) * (1 + 1e-4)
