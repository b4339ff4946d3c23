"""Recipes from end to end: on a corpus, on `CRF`, in files, and from the command line."""

import json
import tracemalloc
from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest

import polycrf
from polycrf import CRF, _core
from polycrf import ensemble as e
from polycrf.ensemble import voting
from polycrf.evaluation import compare

RECIPES = [
    e.Bagging(3, sampling=["bags:0.5,replacement=false", "features:0.7"], vote="marginals"),
    e.Bagging(3, sampling=["all", "per-token:probability=0.8"], vote="unanimous-other:0.3"),
    e.Ivoting(3, hardness="share", sampling=["classes:0.8"], vote="majority"),
    e.Specialists(3, min_sequences=5, selective=True),
    e.Knockout(3, value=-np.inf, whole_features=True, vote="sentence"),
    e.Clones(2, ["boost", "flip", "threshold"], of=e.Bagging(2)),
    e.Mixture([None, e.Bagging(2), e.Knockout(2)], vote="first"),
]


@pytest.mark.parametrize("recipe", [*RECIPES, e.Bagging(2, vote="weighted-thread")])
def test_on_a_corpus_with_any_threads_and_after_loading(recipe, prepared, unseen, tmp_path):
    assert e.from_json(json.loads(json.dumps(e.to_json(recipe), allow_nan=False))) == recipe
    one, two = (prepared.tagger(recipe.grow(replace(prepared.task, threads=n))) for n in (1, 2))
    one.save(tmp_path / "one.crf")
    two.save(tmp_path / "two.crf")
    assert (tmp_path / "one.crf").read_bytes() == (tmp_path / "two.crf").read_bytes()
    loaded = polycrf.load(tmp_path / "one.crf")
    assert loaded.predictor.vote == recipe.vote
    assert loaded.annotate(unseen) == one.annotate(unseen)


@pytest.mark.parametrize("recipe", RECIPES)
def test_on_plain_features_and_after_loading(recipe, sentences, tmp_path):
    X = [[{"word": word, "title": word.istitle(), "bias": 1} for word, _ in s] for s in sentences]
    y = [[label for _, label in sentence] for sentence in sentences]
    crf = CRF(ensemble=recipe, c2=0.1).fit([*X, []], [*y, []])
    crf.save(tmp_path / "model.crf")
    loaded = polycrf.load_crf(tmp_path / "model.crf")
    assert loaded.predict_marginals([[], *X]) == crf.predict_marginals([[], *X])
    assert loaded.predict([[], *X, []]) == [[], *crf.predict(X), []]
    assert loaded.predict([]) == []


@pytest.mark.parametrize("recipe", [RECIPES[0], RECIPES[3]])
def test_independent_members_can_be_trained_in_any_order(recipe, task):
    assert isinstance(recipe, e.IndependentRecipe)
    members = [task.fit(recipe.jobs(task)[member]).model for member in (2, 1, 0)][::-1]
    apart, together = recipe.combine(task, members), recipe.grow(task)
    assert apart.specialties == together.specialties
    for ours, theirs in zip(apart.members, together.members, strict=True):
        assert ours.state().tobytes() == theirs.state().tobytes()


def test_out_of_bag_scores_count_only_the_members_that_did_not_see_a_sentence(prepared, corpus):
    task, recipe = prepared.task, e.Bagging(5, vote="majority")
    task = replace(task, constraints=None)
    ensemble, store = recipe.grow(task), task.job.store
    votes, expected = np.zeros((store.tokens, 3)), []
    for job, path in zip(recipe.jobs(task), _core.best_paths(ensemble.members, store), strict=True):
        left_out = np.repeat(job.sequence_weights == 0, np.diff(store.offsets))
        votes[left_out, path[left_out]] += 1
        winners = np.where(votes.any(axis=1), 2 - votes[:, ::-1].argmax(axis=1), -1)
        expected.append(compare(corpus, replace(prepared.labels, ids=winners)))
    curve = ensemble.facts["out_of_bag"]
    assert curve["not_o_f1"] == [scores.not_o.f1 for scores in expected]
    assert curve["entity_f1"] == [scores.entity.f1 for scores in expected]


@pytest.mark.parametrize("kind", [e.Bagging, e.Ivoting])
def test_growth_stops_at_the_first_window_that_gains_too_little(kind, task):
    ensemble = kind(500, level_off=0.002).grow(task)
    means = np.reshape(ensemble.facts["out_of_bag"]["not_o_f1"], (-1, 10)).mean(axis=1)
    assert (np.diff(means) <= 0.002).tolist() == [False] * (len(means) - 2) + [True]
    assert len(ensemble.members) == 10 * len(means)


@pytest.mark.parametrize("vote", ["random-tie", "unanimous-other", "first", "thread"])
def test_stopping_early_changes_nothing(vote, prepared, unseen, monkeypatch):
    tagger = prepared.tagger(e.Knockout(41, 0.3, vote=vote).grow(prepared.task))
    expected, asked, best_paths = tagger.annotate(unseen), [], _core.best_paths

    def counted(members, store, *rest):
        asked.append(len(members) * store.tokens)
        return best_paths(members, store, *rest)

    monkeypatch.setattr(voting, "_LABELS_AT_ONCE", 1000)
    monkeypatch.setattr(_core, "best_paths", counted)
    tagger.predict(unseen)
    assert (sum(asked) < 41 * unseen.token_count) == (vote != "thread")
    assert tagger.annotate(unseen) == expected


def test_confidence_is_the_share_of_members_with_exactly_that_entity(prepared, unseen):
    tagger = prepared.tagger(e.Knockout(8, 0.4).grow(prepared.task))
    alone = [replace(tagger, predictor=polycrf.crf.Single(m)) for m in tagger.predictor.members]
    found = [list(one.annotate(unseen).documents) for one in alone]
    shares = set()
    for number, document in enumerate(tagger.annotate(unseen).documents):
        theirs = [(span.start, span.end) for one in found for span in one[number].spans]
        for span in document.spans:
            assert span.confidence == theirs.count((span.start, span.end)) / 8
            shares.add(span.confidence)
    assert len(shares) > 3


def test_tagging_memory_does_not_grow_with_the_members(prepared, unseen, monkeypatch):
    monkeypatch.setattr(voting, "_LABELS_AT_ONCE", 1000)
    request, peaks = prepared.tagger(e.Knockout(1).grow(prepared.task)).request(unseen), []
    for members in 20, 1000:
        ensemble = e.Knockout(members).grow(prepared.task)
        tracemalloc.start()
        ensemble.predict(request).marginals()
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[1] < 2 * peaks[0]


def test_members_that_disagree_yield_no_impossible_labels(prepared, unseen):
    tagger = prepared.tagger(e.Knockout(4, 0.8).grow(prepared.task))
    for vote in e.kinds("vote"):
        labels = polycrf.mix(tagger, vote=vote).predict(unseen).strings()
        for start, end in unseen.sequences["sentence"]:
            assert ("O", "I-PER") not in pairwise(["O", *labels[start:end]])


@pytest.fixture
def train(run, corpus, tmp_path):
    polycrf.write(corpus, path := tmp_path / "train.conll")
    options = "--features", "report", "--max-iterations", 20, "-o", tmp_path / "model.crf"
    return lambda more: run("train", path, *options, *more.split())


@pytest.mark.parametrize(
    ("options", "recipe"),
    [
        (
            "--ensemble Ivoting:hardness=count --members 3 --sample bags:0.4 --vote thread",
            e.Ivoting(3, hardness="count", sampling=[e.Bags(0.4)], vote=e.SimpleThreadMajority()),
        ),
        (
            "--ensemble bagging:2 --sample exclude:^STEM\\(.{1,3}\\) --edit clean-transitions",
            e.Clones(
                1, [e.CleanTransitions()], of=e.Bagging(2, sampling=[e.Exclude(r"^STEM\(.{1,3}\)")])
            ),
        ),
        ("--ensemble clones --members 2 --edit scale:0.1,factor=3", e.Clones(2, [e.Scale(0.1, 3)])),
        ("--ensemble knockout:share=0.1,value=-inf", e.Knockout(10, 0.1, -np.inf)),
    ],
)
def test_the_command_trains_what_python_does(options, recipe, train, corpus, tmp_path):
    result = train(options)
    bagged = isinstance(getattr(recipe, "of", None), e.Bagging)
    assert ("Out of bag" in result.stderr) == (bagged or isinstance(recipe, e.Ivoting))
    expected = polycrf.train(corpus, features="report", max_iterations=20, ensemble=recipe)
    loaded = polycrf.load(tmp_path / "model.crf")
    assert loaded.predictor.vote == recipe.vote
    assert loaded.annotate(corpus).documents == expected.annotate(corpus).documents


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--ensemble boosting", "choose from"),
        ("--vote majority", "--vote needs --ensemble"),
        ("--ensemble bagging --vote best", "there is no vote 'best'"),
        ("--ensemble bagging --members 0", "members must be"),
        ("--ensemble bagging:3 --members 4", "twice"),
        ("--ensemble bagging:3,4", "takes no"),
        ("--ensemble bagging --sample classes:15", "count=N"),
        ("--ensemble bagging --sample bags:half", "must be a number"),
        ("--ensemble bagging --sample bags:count=999,replacement=false", "cannot draw"),
        ("--ensemble bagging --sample include:(", "no regular expression"),
        ("--ensemble bagging --sample exclude:NOTHING", "matches no feature"),
        ("--ensemble bagging:level_off=0.01 --sample all", "out of the bags"),
        ("--ensemble bagging --vote unanimous-other:other=X", "needs the label"),
        ("--ensemble knockout --sample bags", "takes no"),
        ("--ensemble ivoting:hardness=length", "hardness must be"),
        ("--ensemble specialists:min_sequences=999", "lower min_sequences"),
        ("--edit flip:nan", "share must be"),
    ],
)
def test_bad_options_are_named(options, message, train, tmp_path):
    result = train(options)
    assert result.exit_code
    assert message in result.stderr
    assert not (tmp_path / "model.crf").exists()
