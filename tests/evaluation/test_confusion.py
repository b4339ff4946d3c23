import numpy as np
import pytest
from sklearn import metrics

from polycrf import InputError
from polycrf.evaluation import ConfusionMatrix

NAMES = ("B-PER", "O", "I-PER", "B-LOC", "I-LOC")


@pytest.fixture
def labels():
    random = np.random.default_rng(0)
    gold = random.integers(0, 4, 500)
    return gold, np.where(random.random(500) < 0.6, gold, random.integers(0, 3, 500))


@pytest.mark.parametrize("chosen", [[0], [3], [0, 2, 3], [1, 2, 4]])
def test_means_and_aggregates_equal_scikit_learns(labels, chosen):
    matrix = ConfusionMatrix.from_ids(*labels, NAMES)
    names = [NAMES[index] for index in chosen]
    for ours, average in [(matrix.aggregate(names), "micro"), (matrix.mean(names), "macro")]:
        options = {"labels": chosen, "average": average, "zero_division": 0}
        expected = metrics.precision_recall_fscore_support(*labels, **options)[:3]
        assert (ours.precision, ours.recall, ours.f1) == pytest.approx(expected)
        assert ours.accuracy == pytest.approx(metrics.jaccard_score(*labels, **options))


def test_the_matrix_equals_scikit_learns(labels):
    matrix = ConfusionMatrix.from_ids(*labels, NAMES)
    assert (matrix.counts == metrics.confusion_matrix(*labels, labels=range(5))).all()
    assert matrix.accuracy == pytest.approx(metrics.accuracy_score(*labels))
    assert matrix.mean().f1 == pytest.approx(metrics.f1_score(*labels, average="macro"))
    expected = metrics.f1_score(*labels, labels=[0, 2, 3], average="micro")
    assert matrix.not_o.f1 == pytest.approx(expected)
    assert (matrix + matrix).tokens == 1000


def test_unknown_labels_and_missing_predictions_are_left_out():
    matrix = ConfusionMatrix.from_ids([0, 2, 1, 1], [0, 0, -1, 0], ("O", "X"))
    assert matrix.counts.tolist() == [[1, 0], [1, 0]]


def test_small_integers_do_not_overflow():
    ids = np.array([117], np.int8)
    assert ConfusionMatrix.from_ids(ids, ids, [str(n) for n in range(118)]).counts[117, 117] == 1


def test_mistakes_are_named(labels):
    with pytest.raises(InputError, match="no label 'PER'"):
        ConfusionMatrix.from_ids(*labels, NAMES).aggregate(["PER"])
    with pytest.raises(InputError, match="1 predictions for 2"):
        ConfusionMatrix.from_ids([0, 1], [0], NAMES)
