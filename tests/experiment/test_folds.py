import numpy as np
import pytest

from experiment_data import mail
from polycrf import Corpus, InputError, run_experiment
from polycrf.experiment import AllData, HeldOut, KByTwo, KFold


def test_each_document_is_tested_once_and_the_seed_decides_where():
    split = KFold(5).divide(mail(), seed=0)
    assert split.unit == "document"
    assert (split.tests.sum(axis=0) == 1).all()
    assert sorted(split.tests.sum(axis=1)) == [4, 5, 5, 5, 5]
    assert (split.tests == KFold(5).divide(mail(), seed=0).tests).all()
    assert (split.tests != KFold(5).divide(mail(), seed=1).tests).any()


def test_each_halving_is_tested_both_ways():
    tests = KByTwo(3, by="sentence").divide(mail(), seed=0).tests
    assert tests.shape == (6, 120)
    assert (tests[::2] == ~tests[1::2]).all()
    assert len({row.tobytes() for row in tests}) == 6


def test_a_thread_stays_on_one_side():
    threads = KFold(4, by="thread").divide(mail(), seed=0).tests.reshape(4, 8, 3)
    assert (threads.all(axis=2) == threads.any(axis=2)).all()


def test_one_document_is_split_by_sentence():
    assert KFold(2).divide(mail(1), seed=0).unit == "sentence"


def test_a_test_corpus_follows_the_training_data():
    split = HeldOut(mail(2, seed=1)).divide(mail(3), seed=0)
    assert [d.id for d in split.corpus.take(split.tests[0]).documents] == ["1-0", "1-1"]
    assert not AllData().divide(mail(3), seed=0).tests.any()


UNLABELLED = Corpus.from_sentences([["a"], ["b"], ["c"]])


@pytest.mark.parametrize(
    ("corpus", "options", "message"),
    [
        (mail(), {"folds": 1}, "number of folds"),
        (mail(), {"folds": "ten"}, "number of folds"),
        (mail(3), {"folds": 4}, "3 documents cannot make 4 parts"),
        (mail(), {"folds": KFold(2, by="page")}, "no sequences of type 'page'"),
        (mail(), {"folds": KFold(2, by="sentence"), "sequence_type": "document"}, "would cut"),
        (mail(), {"folds": HeldOut(UNLABELLED)}, "no labels to test on"),
        (mail(), {"ensemble": 50}, "is no ensemble"),
        (mail(1) + UNLABELLED, {"folds": 4}, "no labelled token to test on"),
        (UNLABELLED, {"folds": 2}, "no labels"),
        (UNLABELLED, {"folds": KFold(2, by="thread")}, "no mail headers"),
        (np.zeros(3), {}, "expected a corpus"),
    ],
)
def test_what_cannot_run_is_refused_before_anything_is_written(tmp_path, corpus, options, message):
    with pytest.raises(InputError, match=message):
        run_experiment(corpus, tmp_path / "new", **options)
    assert not (tmp_path / "new").exists()
