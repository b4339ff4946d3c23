"""Recipes within recipes, and models made of models: nothing that was asked for is dropped."""

import numpy as np
import pytest

import polycrf
from polycrf import Bagging, Clones, Codes, Expert, Experts, InputError, NBest, Pool, Specialists
from polycrf.ensemble import Mixture, from_text

SELECTIVE = Specialists(3, min_sequences=5, selective=True)
INSEPARABLE = [
    (NBest(5), "paths would be lost"),
    (SELECTIVE, "selective=False"),
    (Codes("one-vs-all", decoding="marginals"), "product decoding"),
]


@pytest.fixture(scope="module")
def experts(prepared):
    return prepared.tagger(Experts("simple").grow(prepared.task))


@pytest.mark.parametrize("edit", ["threshold:0", "drop:0"])
def test_an_edit_that_changes_nothing_keeps_the_out_of_bag_scores(task, edit):
    assert Clones(1, [edit], of=Bagging(3)).grow(task).facts == Bagging(3).grow(task).facts


def test_out_of_bag_scores_are_those_of_the_edited_members(task):
    emptied = Clones(1, ["threshold:1000"], of=Bagging(3)).grow(task).facts["out_of_bag"]
    assert emptied["accuracy"] != Bagging(3).grow(task).facts["out_of_bag"]["accuracy"]
    assert not Clones(1, ["boost"], of=Bagging(3)).grow(task).facts
    assert not Clones(1, ["threshold"], of=Bagging(3, out_of_bag=False)).grow(task).facts


@pytest.mark.parametrize(("recipe", "message"), INSEPARABLE)
def test_what_is_more_than_its_members_is_not_taken_apart(prepared, recipe, message):
    tagger = prepared.tagger(recipe.grow(prepared.task))
    for attempt in (
        lambda: Clones(of=recipe),
        lambda: NBest(of=recipe),
        lambda: Mixture([recipe, None]),
        lambda: Pool(recipe),
        lambda: polycrf.pool(tagger),
        lambda: polycrf.mix(tagger, tagger),
        lambda: polycrf.clone(tagger, polycrf.Knockout()),
    ):
        with pytest.raises(InputError, match=message):
            attempt()


def test_another_vote_keeps_the_paths_and_the_experts_names(prepared, task, experts):
    revoted = polycrf.mix(prepared.tagger(NBest(7).grow(task)), vote="majority")
    assert revoted.predictor.describe() == NBest(7, vote="majority").grow(task).describe()
    assert polycrf.mix(experts, vote="first").predictor.facts == {"experts": ["full", "simple"]}
    assert not polycrf.mix(prepared.tagger(Bagging(2).grow(task)), vote="first").predictor.facts


def test_experts_of_one_name_are_refused_unless_both_are_the_full_crf(task):
    for name in ("full", "at"):
        for sets in (
            [Expert(name, ["TOKEN"]), "positional"],
            ["positional", Expert(name, "TOKEN")],
        ):
            with pytest.raises(InputError, match=f"two experts are named '{name}'"):
                Pool(sets).grow(task)
    assert list(Experts([Expert("full"), "simple"]).named_jobs(task)) == ["full", "simple"]


def test_held_out_weights_may_be_asked_for_by_name(experts, unseen):
    named = polycrf.pool(experts, unseen, weights="held-out")
    assert named.predictor.weights == pytest.approx(polycrf.pool(experts, unseen).predictor.weights)


def test_other_spellings_of_a_setting(task):
    assert from_text("unanimous-other:other=0", "vote").other == "0"
    assert len(Pool("bagging:3").grow(task).weights) == 3
    assert len(Pool(np.int64(2)).grow(task).weights) == 2
    assert Codes(np.int64(8)) == Codes(8)


@pytest.mark.parametrize(
    ("attempt", "message"),
    [
        (lambda _: from_text("knockout:members=3,5", "ensemble"), "'members' twice"),
        (lambda _: from_text("bags:0.5,share=0.1", "sampler"), "'share' twice"),
        (lambda _: from_text("include:", "sampler"), "pattern is empty"),
        (lambda _: Pool("simple", "uniform", held_out=0.5), "needs held-out weights"),
        (lambda _: Expert("a", classes=3), "names as the classes"),
        (lambda _: Expert("a", labels=[3]), "names as the labels"),
        (lambda _: Expert("a", settings=None), "a dict as the settings"),
        (lambda model: polycrf.pool(model, weights="held-out"), "need data"),
        (lambda model: polycrf.pool(model, weights="training"), "uniform, held-out or numbers"),
        (lambda model: polycrf.with_weights(model, [polycrf.weights_of(model)]), "not list"),
        (lambda model: polycrf.weights_of(model)["x"], r"weights\[feature, label\]"),
        (lambda model: polycrf.weights_of(model)[0, 1], r"weights\[feature, label\]"),
    ],
)
def test_wrong_arguments_are_refused(experts, attempt, message):
    with pytest.raises(InputError, match=message):
        attempt(experts)
