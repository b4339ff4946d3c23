import statistics
from dataclasses import replace

import numpy as np
import pytest

import polycrf
from experiment_data import mail
from polycrf import Bagging, Experiment, InputError, Ivoting, Knockout, Specialists, run_experiment
from polycrf.ensemble import Bags, Boost, FeatureClasses, from_text, kinds
from polycrf.evaluation import ConfusionMatrix, EntityScores, Scores, compare
from polycrf.experiment import AllData, HeldOut, KByTwo, KFold, Report
from polycrf.features import WordFunction

CORPUS, OTHER = mail(), mail(9, seed=1)
RECIPES = [
    None,
    Bagging(4, sampling=[Bags(0.5), FeatureClasses(0.5)]),
    Bagging(30, level_off=0.5),
    Knockout(4, 0.3),
    Ivoting(4),
    Specialists(4, min_sequences=5),
    Specialists(4, min_sequences=5, selective=True),
    polycrf.Pool("simple"),
    polycrf.Pool(Bagging(3), "out-of-bag"),
    polycrf.Codes(members=6),
    polycrf.Codes("minimum-loss", 6, "marginals"),
    polycrf.Clones(2, [Boost()], of=Bagging(2)),
]


@pytest.fixture(scope="module")
def bagged():
    return run_experiment(CORPUS, folds=3, ensemble=Bagging(6), features="report")


def test_a_fold_is_the_model_of_its_training_part():
    experiment = run_experiment(CORPUS, folds=KFold(3, by="thread"), features="report", c2=0.5)
    for fold, tested in enumerate(experiment.split.tests):
        alone = polycrf.train(CORPUS.take(~tested), features="report", c2=0.5)
        ours = experiment.tagger(fold).predictor.facts["objective"]
        assert ours == pytest.approx(alone.predictor.facts["objective"], rel=1e-3)


@pytest.mark.parametrize("recipe", RECIPES, ids=str)
def test_a_lone_fold_predicts_as_train_does(recipe):
    options = {"ensemble": recipe, "features": "report", "c2": 1, "seed": 3}
    experiment = run_experiment(CORPUS, folds=AllData(), **options)
    tagger = polycrf.train(CORPUS, **options)
    assert experiment.predictions(on="train")[1] == tagger.predict(CORPUS)
    assert experiment.predictions(on=OTHER)[1] == tagger.predict(OTHER)
    assert experiment.tagger().predict(OTHER) == tagger.predict(OTHER)


@pytest.mark.parametrize("recipe", RECIPES, ids=str)
def test_the_labels_of_the_test_part_change_no_prediction(recipe):
    scrambled = OTHER.with_labels(replace(OTHER.labels, ids=np.roll(OTHER.labels.ids, 9)))
    first, second = (
        run_experiment(CORPUS, folds=HeldOut(test), ensemble=recipe, features="report")
        for test in (OTHER, scrambled)
    )
    assert list(first.ballots()) == list(second.ballots())
    assert first.report().spread().mean > second.report().spread().mean


@pytest.mark.parametrize("by", ["sentence", "document"])
@pytest.mark.parametrize("vote", kinds("vote"))
def test_growth_ends_at_the_report_for_every_vote(by, vote):
    experiment = run_experiment(CORPUS, folds=KFold(2, by), ensemble=Bagging(3), features="report")
    for on in ("test", "out-of-bag", OTHER):
        report, growth = experiment.report(vote, on=on), experiment.growth(vote, on=on)
        assert growth.sizes == [1, 2, 3]
        for metric in ("entity_f1", "not_o_f1", "accuracy"):
            assert growth.values(metric)[:, -1] == pytest.approx(report.values(metric))


@pytest.mark.parametrize("vote", ["majority", "marginals", "sentence", "unanimous-other:0.2"])
def test_voting_again_is_tagging_with_that_vote(bagged, vote):
    tagger = bagged.tagger(1)
    tagger = replace(tagger, predictor=replace(tagger.predictor, vote=from_text(vote, "vote")))
    tested = bagged.split.tokens(bagged.split.tests[1])
    expected = tagger.predict(CORPUS).take(np.flatnonzero(tested))
    gold, labels = bagged.predictions(1, vote)
    assert labels == expected
    assert bagged.report(vote).folds[1].to_dict() == compare(gold, expected).to_dict()


@pytest.mark.parametrize(
    "recipe",
    [Bagging(3, sampling=Bags(count=20, replacement=False), level_off=stop) for stop in (None, 0)],
)
def test_each_training_sentence_is_in_a_bag_or_out_of_it(recipe):
    experiment = run_experiment(CORPUS, folds=3, ensemble=recipe, features="report")
    starts = experiment.predictions(on="train")[0].ranges("sentence")[:, 0]
    parts = (experiment.ballots(on=part) for part in ("in-bag", "out-of-bag", "train"))
    for inside, outside, everywhere in zip(*parts, strict=True):
        assert (inside.ids[starts] >= 0).sum() == 20
        assert (outside.ids[starts] >= 0).sum() == 60
        assert (np.maximum(inside.ids, outside.ids) == everywhere.ids).all()


def test_ivoting_has_the_out_of_bag_scores_that_it_grew_by():
    experiment = run_experiment(CORPUS, folds=AllData(), ensemble=Ivoting(5), features="report")
    facts = experiment.tagger().predictor.facts["out_of_bag"]
    assert experiment.growth().values()[0] == pytest.approx(facts["not_o_f1"])


def test_members_and_their_diversity(bagged):
    gold, ballots = bagged.predictions(2)[0], list(bagged.ballots(2))
    right = np.array([np.equal(b.strings(), gold.labels.strings()) for b in ballots])
    report = bagged.report(members=True)
    assert report.member_values("accuracy")[2] == pytest.approx(right.mean(axis=1))
    assert bagged.diversity(2).disagreement[0] == pytest.approx((right[0] != right[1]).mean())
    assert report.confusion.tokens == CORPUS.token_count


def test_the_table_by_hand():
    def fold(gold, predicted):
        return Scores(EntityScores({}, {}), ConfusionMatrix.from_ids(gold, predicted, "OAB"))

    # A is found once in two, never, and does not occur; B occurs in the last fold alone.
    folds = [fold([0, 1, 1], [0, 1, 0]), fold([0, 1], [0, 0]), fold([0, 2], [2, 2])]
    report = Report("Three folds", folds)
    labels = report.labels()
    assert labels["A"]["precision"] == (1, None)
    assert labels["A"]["recall"] == pytest.approx((0.25, statistics.stdev([0.5, 0])))
    assert labels["B"]["accuracy"] == (0.5, None)
    assert report.spread() == pytest.approx((4 / 9, statistics.stdev([2 / 3, 0, 2 / 3])))
    assert report.to_dict()["not_o"]["f1"] == pytest.approx(4 / 9)
    assert "44.44 ± 38.49" in str(report)
    assert "Entit" not in str(report)


def test_a_strategy_of_ones_own_is_needed_only_for_new_text(tmp_path):
    def shape(word):
        return [f"word={word}", f"title={word.istitle()}"]

    own = WordFunction(shape)
    experiment = run_experiment(CORPUS, tmp_path, folds=2, features=own)
    report = experiment.report(on=OTHER)
    assert str(Experiment(tmp_path).report("marginals")) == str(experiment.report("marginals"))
    with pytest.raises(InputError, match="own feature strategy"):
        Experiment(tmp_path).report(on=OTHER)
    assert Experiment(tmp_path, features=own).report(on=OTHER).to_dict() == report.to_dict()


def test_bad_questions(bagged):
    single = run_experiment(CORPUS, folds=AllData(), features="report", keep_models=False)
    for ask, message in [
        (lambda: bagged.report(on="dev"), "not on 'dev'"),
        (lambda: bagged.report("loudest"), "no vote 'loudest'"),
        (lambda: bagged.report().values("f2"), "no metric"),
        (lambda: bagged.report().mean_member(), "members=True"),
        (lambda: bagged.growth(on=OTHER.with_labels(None)), "no gold labels"),
        (lambda: bagged.tagger(3), "from 0 to 2"),
        (lambda: single.report(on="test"), "no test part"),
        (single.report, "out of its bag"),
        (single.tagger, "not kept"),
    ]:
        with pytest.raises(InputError, match=message):
            ask()


def test_a_folder_that_nobody_named_goes_with_its_experiment():
    experiment = run_experiment(CORPUS, folds=2, features="report")
    path = experiment.path
    assert path.is_dir()
    del experiment
    assert not path.exists()


@pytest.mark.parametrize("folds", [KFold(4, "thread"), KFold(2, "sentence")])
def test_a_comparison_pools_the_test_parts(bagged, folds):
    single = run_experiment(CORPUS, folds=folds, features="report", c2=30)
    tests = bagged.against(single, "first")
    for pooled, report in (
        (tests.not_o.first, bagged.report("first")),
        (tests.not_o.second, single.report()),
    ):
        assert pooled == pytest.approx(report.confusion.aggregate(CORPUS.labels.names[1:]).f1)
    assert tests.not_o.low > 0
    assert bagged.against(bagged).not_o.p_value == 1


def test_a_comparison_needs_the_same_text_tested_once(bagged):
    for folds, message in [
        (HeldOut(OTHER), "tested on other text"),
        (KByTwo(2), "tested once"),
        (AllData(), "tested once"),
    ]:
        with pytest.raises(InputError, match=message):
            bagged.against(run_experiment(CORPUS, folds=folds, features="report"))


@pytest.mark.parametrize("edits", [["clean-transitions"], ["drop", "threshold"], ["boost"]])
def test_edited_members_keep_their_bags_unless_the_edit_reads_the_labels(edits):
    def bags(recipe):
        experiment = run_experiment(CORPUS, folds=AllData(), ensemble=recipe, features="report")
        return np.array([ballot.ids >= 0 for ballot in experiment.ballots(on="in-bag")])

    expected = True if edits == ["boost"] else np.repeat(bags(Bagging(3)), 2, axis=0)
    assert (bags(polycrf.Clones(2, edits, of=Bagging(3))) == expected).all()


@pytest.mark.parametrize("vote", ["thread", "weighted-thread"])
def test_the_pieces_of_a_document_are_one_thread(vote):
    corpus = replace(CORPUS, threads={})
    experiment = run_experiment(
        corpus, folds=KFold(2, "sentence"), ensemble=Bagging(3), features="report", c2=0.01
    )
    tokens = np.flatnonzero(experiment.split.tokens(experiment.split.tests[0]))
    documents = np.searchsorted(corpus.ranges("document")[:, 1], tokens, side="right")
    words = corpus.words.map(str.casefold).ids[tokens]
    # Each token scores the votes on its word in its document, whatever lies between.
    together = (documents[:, None] == documents) & (words[:, None] == words)
    ballots = list(experiment.ballots())
    votes = sum(np.eye(len(ballot.names))[ballot.ids] for ballot in ballots)
    agenda = next(experiment._sittings("test")).agenda
    tally = from_text(vote, "vote").start(agenda)
    for ballot in ballots:
        tally.add(ballot.ids)
    assert tally.scores() == pytest.approx(together @ votes)


def test_a_vote_by_marginals_without_models_is_refused_before_training(tmp_path):
    options = {"folds": 2, "features": "report", "keep_models": False}
    with pytest.raises(InputError, match="needs the models"):
        run_experiment(CORPUS, tmp_path / "run", ensemble=Bagging(2, vote="marginals"), **options)
    assert not (tmp_path / "run").exists()
    assert run_experiment(CORPUS, ensemble=polycrf.NBest(2), **options).report().spread().mean > 0
