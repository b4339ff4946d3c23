import json

import numpy as np
import pytest
from scipy.stats import ks_2samp

import polycrf
from polycrf.analysis import Advanced, Forward, Toxic, select
from polycrf.analysis.selection import trials
from polycrf.crf import train_each
from polycrf.features import Only, SentenceFunction, WordFunction, report
from polycrf.tagger import prepare

SOME = ["STEM", "P3", "S3", "PATTERN", "PREV-TOKEN", "NEXT-TOKEN", "SENTENCE-BEGIN"]


def score(corpus, dev, features):
    prepared = prepare(corpus, features=features)
    tagger = prepared.tagger(polycrf.crf.grow(prepared.task, None))
    return polycrf.evaluate(tagger, dev).not_o.f1


@pytest.fixture
def fits(monkeypatch):
    """The jobs that selection trains."""
    jobs = []

    def counted(count, make, take, **options):
        train_each(count, lambda at: jobs.append(job := make(at)) or job, take, **options)

    monkeypatch.setattr(trials, "train_each", counted)
    return jobs


@pytest.mark.parametrize("method", ["forward", Toxic(3)])
def test_picks_the_useful_class_and_calls_the_misleading_one_toxic(planted, method):
    found = select(planted.train, planted.dev, features=planted.features, method=method)
    assert found.chosen[0] == planted.useful
    assert found.toxic == [planted.misleading]
    assert planted.misleading not in found.chosen
    assert found.score > 0.9 > 0.5 > found.score_with_all
    assert found.score == pytest.approx(score(planted.train, planted.dev, found.features))


def test_toxic_runs_differ(corpus, dev):
    found = select(corpus, dev, features="report", classes=SOME[:2], method=Toxic(3))
    assert len({run[0].score for run in found.runs}) > 1


def test_forward_selection_is_the_plain_greedy_loop(corpus, dev):
    found = select(corpus, dev, features="report", classes=SOME, method=Forward(3))
    taken = ()
    for step in found.steps:
        rest = set(SOME) - set(taken)
        scores = {name: score(corpus, dev, Only(report(), (*taken, name))) for name in rest}
        assert step.score == pytest.approx(scores[step.name]) == max(scores.values())
        taken += (step.name,)
    assert len(taken) == 3


def test_candidates_share_a_store_and_start_warm(corpus, dev, fits):
    select(corpus, dev, features="report", classes=SOME, method=Forward(2))
    assert len({id(job.store) for job in fits}) == 1
    assert sum(job.start is not None for job in fits) == 7 + 6


def test_a_quick_selection_reports_the_scores_of_full_training(corpus, dev, fits):
    found = select(corpus, dev, classes=SOME, method=Forward(2), quick=True)
    assert {job.settings.delta for job in fits if job.start} == {3e-3}
    assert found.score == pytest.approx(score(corpus, dev, found.features))


def test_alone_scores_each_class_by_itself(planted):
    found = select(planted.train, planted.dev, features=planted.features, method="alone")
    for step in found.steps:
        only = Only(polycrf.features.get_features(planted.features), (step.name,))
        assert step.score == pytest.approx(score(planted.train, planted.dev, only))
    assert found.chosen == [planted.useful, planted.weak]


def test_folds_hold_their_tokens_out():
    """Each word occurs once, so that it tells its label in training and nothing elsewhere."""
    random = np.random.default_rng(0)
    labels = random.choice(["O", "B-PER"], (40, 5))
    corpus = polycrf.Corpus.from_sentences(
        [[(f"w{i}.{j}", label) for j, label in enumerate(row)] for i, row in enumerate(labels)]
    )
    options = {"features": "report", "classes": ["TOKEN"], "c2": 0.01, "metric": "accuracy"}
    assert select(corpus, corpus, **options).score == 1
    assert select(corpus, folds=4, **options).score < 0.65
    assert select(corpus, method="advanced", **options | {"classes": ["P3", "TOKEN"]}).score < 0.65


def test_weights_limit_the_candidates(corpus, dev):
    found = select(corpus, dev, features="report", weights=["Light"], method="alone")
    facts = found.usage.to_dict()
    assert {step.name for step in found.steps} == {n for n in facts if facts[n]["share"] < 0.05}
    assert [facts[n]["weight"] for n in ("PREV-TOKEN", "NON-ALPHA", "LAST-TOKEN")] == [
        "heavy",
        "middle",
        "light",
    ]


def test_advanced_takes_the_largest_weights_of_the_least_like_class(corpus, dev):
    found = select(corpus, dev, features="report", classes=SOME[:6], method=Advanced(instances=4))
    whole, part = found.steps[:2]
    assert [step.instances is None for step in found.steps] == [True] + [False] * 5
    prepared = prepare(
        corpus, features="report", transition_classes="all", all_possible_states=False
    )
    earlier, later = map(prepared.labels.names.index, part.transition.split(" → "))
    weights = prepared.task.fit().model.edges()[:, earlier, later]
    names = np.array(prepared.task.job.store.vocabulary.names())

    def own(name):
        return np.char.startswith(names, f"{name}(") & (weights != 0)

    def unlikeness(name):
        a, b = weights[own(name)], weights[own(whole.name)]
        return ks_2samp(a, b).statistic * np.sqrt(len(a) * len(b) / (len(a) + len(b)))

    assert unlikeness(part.name) == pytest.approx(max(map(unlikeness, SOME[:6])))
    taken = np.abs(weights[np.isin(names, part.instances)])
    assert sorted(taken) == sorted(np.abs(weights[own(part.name)]))[-4:]
    assert found.score == pytest.approx(score(corpus, dev, found.features))


def test_classes_of_vectors_and_tables_keep_their_score_in_a_file(corpus, dev, tmp_path):
    classes = ["PREV-VECTOR", "CLUSTER", "KINDS-AROUND"]
    found = select(corpus, dev, features="informal", classes=classes, method="alone")
    found.save(tmp_path / "set")
    assert found.score == pytest.approx(score(corpus, dev, tmp_path / "set"))
    store = prepare(corpus, features=tmp_path / "set").task.job.store
    assert set(store.vocabulary.classes()[0]) == set(found.chosen) == set(classes)
    parts = select(corpus, dev, features="informal", classes=classes, method=Advanced(instances=9))
    assert parts.score == pytest.approx(score(corpus, dev, parts.features))


def test_advanced_alternates(corpus, dev):
    method = Advanced(steps=4, alternate=True)
    found = select(corpus, dev, features="report", classes=SOME, method=method)
    assert [step.instances is None for step in found.steps] == [True, False, True, False]


def test_patience_stops_past_the_peak(corpus, dev):
    found = select(corpus, dev, features="report", method=Forward(patience=1))
    assert len(found.steps) == len(found.chosen) + 1
    assert found.toxic == []


def test_resumes_to_the_same_result_on_other_threads(corpus, dev, tmp_path, fits):
    options = {"features": "report", "classes": SOME}
    whole = select(corpus, dev, threads=2, **options)
    total, options["checkpoint"] = len(fits), tmp_path / "state"

    def stop(task, done, total):
        if task.startswith("Choosing class 4"):
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        select(corpus, dev, progress=stop, **options)
    fits.clear()
    assert select(corpus, dev, threads=1, **options).to_dict() == whole.to_dict()
    assert 0 < len(fits) < total / 2
    fits.clear()
    select(corpus, dev, **options)
    assert not fits
    select(corpus, corpus, **options)
    assert len(fits) >= total - 2


def test_the_result_runs_only_the_strategies_that_it_needs(planted):
    calls = []
    idle = WordFunction(lambda word: calls.append(word) or ["IDLE"], "idle")
    features = [idle, *planted.features]
    found = select(planted.train, planted.dev, features=features, method=Forward(1), costs=True)
    assert found.costs.keys() == set(found.usage.classes)
    calls.clear()
    tagger = polycrf.train(planted.train, features=found.features)
    assert (calls, tagger.vocabulary.classes()[0]) == ([], [planted.useful])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"classes": ["STEMS"]}, "no feature class 'STEMS'"),
        ({"classes": ["STEM"], "weights": ["light"]}, "no feature class is left"),
        ({"method": "backward"}, "no method"),
        ({"folds": 3}, "not on both"),
        ({"features": SentenceFunction(zip, with_features=True)}, "zip"),
    ],
)
def test_bad_settings(corpus, dev, options, message):
    with pytest.raises(polycrf.InputError, match=message):
        select(corpus, dev, **{"features": "report"} | options)


def test_the_command_writes_what_train_takes(run, examples, tmp_path):
    train, chosen, model = examples / "train.conll", tmp_path / "chosen", tmp_path / "model"
    options = "--features", "report", "--steps", 2, "--json", "--plot", tmp_path / "curve.svg"
    result = run("select", train, "--dev", examples / "test.conll", "-o", chosen, *options)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["chosen", "curve.svg"]
    assert run("train", train, "--features", chosen, "-o", model).exit_code == 0
    classes = polycrf.load(model).vocabulary.classes()[0]
    assert sorted(classes) == sorted(json.loads(result.stdout)["chosen"])


def test_the_command_overwrites_nothing_of_the_users(run, examples, tmp_path):
    (notes := tmp_path / "notes").write_text("keep")
    train = examples / "train.conll"
    assert (
        "not a polycrf selection checkpoint" in run("select", train, "--checkpoint", notes).stderr
    )
    assert "part of the input" in run("select", train, "--dev", notes, "-o", notes).stderr
    assert "takes no --runs" in run("select", train, "--runs", 2).stderr
    assert notes.read_text() == "keep"
