"""The sets of experts, and pools as users make them."""

from pathlib import Path

import numpy as np
import pytest

import polycrf
from polycrf import (
    CRF,
    Bagging,
    Codes,
    Expert,
    Experts,
    InputError,
    InputWarning,
    Knockout,
    Pool,
    _core,
)
from polycrf.crf import Job, Settings, Targets, Task
from polycrf.ensemble import from_json, to_json
from polycrf.ensemble.weighing import Evidence, trained_weights

EXAMPLES = Path(__file__).parents[2] / "examples"


def classes_of(job):
    names, class_of = job.store.vocabulary.classes()
    return {names[at] for at in class_of[job.features]}


def test_positional_experts_follow_the_usual_names():
    sides = {
        "behind": [
            "PREV-TOKEN",
            "PREV2-P3",
            "prev_word",
            "-1",
            "w[-2]|w[-1]",
            "word-1",
            "A-BEFORE",
        ],
        "at": ["TOKEN", "P3", "word[-3:]", "w[0]", "w[-1]|w[1]", "COLUMN-2-TOKEN", "prevalence"],
        "ahead": ["NEXT-TOKEN", "nextword", "+1", "w[1]", "word+2", "CASES-AFTER"],
    }
    features = {name: "x" for names in sides.values() for name in names}
    store = _core.read_sequences([[features]])
    jobs = Experts().named_jobs(Task(Job(store, Targets(1, np.zeros(1))), ("a",)))
    assert list(jobs) == ["full", *sides]
    for side, own in sides.items():
        assert classes_of(jobs[side]) == set(own)


def test_without_neighbours_the_positional_pool_says_that_it_is_one_crf():
    with pytest.warns(InputWarning, match="full CRF alone"):
        crf = CRF(ensemble=Pool()).fit([[["x"]], [["y"]]] * 5, [["a"], ["b"]] * 5)
    assert crf.predictor_.weights == {"full": 1}


def test_a_label_expert_has_weights_only_where_its_type_is(toy):
    ensemble = Experts("label").grow(toy.task())
    assert ensemble.facts["experts"] == ["full", "label O", "label X", "label Y"]
    of_x = np.array([False, True, True, False])
    assert (ensemble.members[2].state().any(axis=0) == of_x).all()
    assert ((ensemble.members[2].transitions() != 0) == (of_x[:, None] | of_x)).all()


def test_random_experts_share_out_the_features(toy):
    _, *jobs = Experts("random", 3).jobs(toy.task())
    assert len(jobs) == 3
    assert (sum(job.features for job in jobs) == 1).all()


def test_the_simple_expert_has_the_largest_class_at_the_token_in_the_training_data():
    seen = [{"prev": f"p{at}", "form": f"w{at % 3}", "case": "lower"} for at in range(6)]
    unseen = [{"case": f"c{at}"} for at in range(6)]
    job = Job(_core.read_sequences([seen, unseen]), Targets(1, np.zeros(12)), Settings(), [1, 0])
    assert classes_of(Experts("simple").jobs(Task(job, ("a",)))[1]) == {"form"}


@pytest.mark.parametrize("name", ["TOKEN", "w[0]", "word.lower()"])
def test_the_simple_expert_prefers_the_word_to_a_larger_class(name):
    X = [[{name: "greg", "word[-3:]": ["gre", "reg"], "vector": np.ones(9)}]]
    job = Job(_core.read_sequences(X), Targets(1, np.zeros(1)))
    assert classes_of(Experts("simple").jobs(Task(job, ("a",)))[1]) == {name}


def test_own_experts_with_given_weights(toy):
    experts = [Expert("near", "*_w", settings={"c2": 0.1}), Expert("x", labels=["*-X"])]
    pool = Pool(experts, {"x": 1, "near": 3}).grow(toy.task())
    near, x = Experts(experts).grow(toy.task()).members
    assert classes_of(experts[0].job(toy.task())) == {"prev_w", "next_w"}
    assert experts[0].job(toy.task()).settings.c2 == 0.1
    assert pool.weights == {"near": 0.75, "x": 0.25}
    assert pool.model.state() == pytest.approx(0.75 * near.state() + 0.25 * x.state(), abs=1e-6)


def test_held_out_weights_distrust_an_expert_that_learns_by_heart(toy):
    X = [[{**token, "id": f"{i}.{j}"} for j, token in enumerate(x)] for i, x in enumerate(toy.X)]
    experts = [Expert("rote", "id", settings={"c2": 1e-3}), Expert("words", "w")]
    on_training, held_out = (
        CRF(ensemble=recipe).fit(X, toy.y).predictor_
        for recipe in (Pool(experts, "training"), Pool(experts, "held-out", held_out=0.4))
    )
    assert on_training.weights["rote"] > 0.9 > 0.3 > held_out.weights["rote"]
    again = CRF(ensemble=Pool(experts, held_out.weights)).fit(X, toy.y).predictor_
    assert held_out.model.state() == pytest.approx(again.model.state(), abs=1e-6)


def test_out_of_bag_weights_are_trained_on_what_each_bag_lacks(toy):
    task, bags = toy.task(), Bagging(6)
    heard = np.array([job.sequence_weights == 0 for job in bags.jobs(task)]).T
    evidence = Evidence(toy.store, toy.targets, heard.any(axis=1), heard)
    expected = trained_weights(bags.grow(task).members, evidence, prior=1)
    found = Pool(bags, "out-of-bag", prior=1).grow(task).weights
    assert list(found.values()) == pytest.approx(expected)
    assert expected.std() > 0.01


@pytest.mark.parametrize("recipe", [Bagging(3), Bagging(3, sampling="classes"), Knockout(3, 0.3)])
def test_an_ensemble_pools_the_same_before_and_after_training(toy, tmp_path, recipe):
    before = CRF(ensemble=Pool(recipe), threads=1).fit(toy.X, toy.y)
    ensemble = CRF(ensemble=recipe, threads=2).fit(toy.X, toy.y)
    before.save(tmp_path / "model")
    loaded = polycrf.load_crf(tmp_path / "model")
    assert loaded.predict_marginals(toy.X) == polycrf.pool(ensemble).predict_marginals(toy.X)
    assert loaded.predictor_.decomposition == before.predictor_.decomposition
    assert (len(loaded.predictor_.members), len(ensemble.predictor_.members)) == (1, 3)


def test_a_trained_ensemble_is_weighed_on_data_of_ones_own(toy):
    experts = CRF(c2=0.1, ensemble=Experts("random")).fit(toy.X, toy.y)
    expected = CRF(c2=0.1, ensemble=Pool("random", "training", prior=2)).fit(toy.X, toy.y)
    pooled = polycrf.pool(experts, [*toy.X, toy.X[0][:1]], [*toy.y, ["new"]], prior=2)
    assert pooled.predictor_.weights == pytest.approx(expected.predictor_.weights, abs=1e-4)


def test_a_tagger_is_weighed_on_a_corpus():
    train, test = (polycrf.read(EXAMPLES / f"{name}.conll") for name in ("train", "test"))
    experts = polycrf.train(train, ensemble=Experts(), features="report")
    trained, uniform = (polycrf.pool(experts, test, weights=w) for w in (None, "uniform"))
    assert trained.predictor.decomposition.loss < uniform.predictor.decomposition.loss
    assert list(trained.predictor.weights) == ["full", "behind", "at", "ahead"]


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: Pool("wise"), "no experts 'wise'"),
        (lambda: Pool([]), "at least one"),
        (lambda: Pool([Expert("a"), Expert("a")]), "different name"),
        (lambda: Pool([Expert("a", "colour")]), "no feature has the class 'colour'"),
        (lambda: Pool([Expert("a", labels="PER")]), "the label 'PER'"),
        (lambda: Pool([Expert("a", settings={"c3": 1})]), "unknown setting, 'c3'"),
        (lambda: Pool("simple", [1, -1]), "from 0 up"),
        (lambda: Pool("simple", [1, 2, 3]), "each of the 2 experts: full, simple"),
        (lambda: Pool("simple", {"full": 1}), "each of the 2 experts"),
        (lambda: Pool(weights="best"), "not 'best'"),
        (lambda: Pool(weights="out-of-bag"), "need bags"),
        (lambda: Pool(Bagging(2, sampling="all"), "out-of-bag"), "no sequence is out"),
        (lambda: Pool(weights="uniform", prior=1), "a prior needs"),
        (lambda: Pool(held_out=1), "held_out must be"),
        (lambda: Pool("label", members=3), "only random"),
        (lambda: Pool("knockout", sampling="classes"), "takes no sampling"),
        (lambda: Pool(Codes(decoding="marginals")), "cannot be pooled"),
    ],
)
def test_bad_options(toy, make, message):
    with pytest.raises(InputError, match=message):
        make().grow(toy.task())


@pytest.mark.parametrize(
    "recipe",
    [
        Pool(["simple", Expert("own", "w", settings={"c1": 1})], [1, 2, 3]),
        Pool("knockout", members=3),
        Codes({"O": "00", "B-X": "01", "I-X": "10", "B-Y": "11"}),
    ],
)
def test_a_recipe_survives_json(toy, recipe):
    ours, restored = (r.grow(toy.task()).model for r in (recipe, from_json(to_json(recipe))))
    assert (ours.state() == restored.state()).all()


@pytest.mark.parametrize(
    ("options", "shown"),
    [
        ("pool", "behind"),
        ("pool --members 3", "member 3   0.333"),
        ("pool:simple,weights=3/1", "full     0.750"),
        ("pool:bagging,weights=out-of-bag,prior=1 --members 4", "out-of-bag data"),
        ("codes", "a code of"),
        ("codes:minimum-loss,decoding=standalone --members 7", "a code of 7 binary CRFs"),
    ],
)
def test_the_command(run, tmp_path, options, shown):
    model, data = tmp_path / "model", EXAMPLES / "train.conll"
    arguments = ["--features", "report", "--c2", 0.1, "--ensemble", *options.split()]
    assert shown in run("train", data, "-o", model, *arguments).stderr
    tagger, corpus = polycrf.load(model), polycrf.read(data)
    assert polycrf.evaluate(tagger, corpus).entity.f1 > 0.9
    spans = [span for document in tagger.annotate(corpus).documents for span in document.spans]
    assert all(0 < span.confidence <= 1 for span in spans)
