"""The metrics, against scikit-learn and seqeval."""

from itertools import chain

import numpy as np
import pytest
import seqeval.metrics
import sklearn.metrics

from polycrf import InputError, metrics
from polycrf.utils import flatten
from sequence_samples import sentences

TRUE = sentences(40)[1]
RANDOM = np.random.default_rng(0)
FOUND = [
    [y if RANDOM.random() < 0.7 else str(RANDOM.choice(["O", "I-PER", "B-ORG"])) for y in labels]
    for labels in TRUE
]
FLAT = [list(chain.from_iterable(side)) for side in (TRUE, FOUND)]
CHOICES = [None, ["I-PER", "B-ORG", "B-PER", "absent"]]


@pytest.mark.parametrize("name", ["precision_score", "recall_score", "f1_score", "fbeta_score"])
@pytest.mark.parametrize("average", [None, "micro", "macro", "weighted"])
def test_flat_scores_are_those_of_scikit_learn(name, average):
    weights = np.arange(len(FLAT[0])) % 3
    for labels, zero, weight in zip(
        CHOICES * 2, [0, 1, 1, np.nan], [None, weights] * 2, strict=True
    ):
        options = {"average": average, "labels": labels, "zero_division": zero}
        options |= {"sample_weight": weight} | ({"beta": 2} if "beta" in name else {})
        expected = getattr(sklearn.metrics, name)(*FLAT, **options)
        found = getattr(metrics, f"flat_{name}")(TRUE, FOUND, **options)
        assert found == pytest.approx(expected, nan_ok=True)


@pytest.mark.parametrize("labels", CHOICES)
def test_the_report_is_that_of_scikit_learn(labels):
    def both(**options):
        expected = sklearn.metrics.classification_report(
            *FLAT, labels=labels, zero_division=0, **options
        )
        return metrics.flat_classification_report(TRUE, FOUND, labels, **options), expected

    found, expected = both(digits=3)
    assert found == expected
    found, expected = both(output_dict=True)
    assert found == {name: pytest.approx(row) for name, row in expected.items()}


def test_accuracy_and_two_labels():
    assert metrics.flat_accuracy_score(TRUE, FOUND) == sklearn.metrics.accuracy_score(*FLAT)
    assert metrics.flat_recall_score(["aab"], ["abb"], pos_label="a") == 0.5
    with pytest.raises(InputError, match="weighted"):
        metrics.flat_f1_score(TRUE, FOUND)


def test_entity_f1_is_that_of_seqeval():
    expected = seqeval.metrics.f1_score(TRUE, FOUND)
    assert metrics.entity_f1_score([*TRUE, []], [*FOUND, []]) == pytest.approx(expected)


def test_runs_of_plain_labels_are_entities():
    true, found = [["street", "street", "town"], ["town"]], [["street", "town", "town"], ["town"]]
    assert metrics.entity_f1_score(true, found) == pytest.approx(1 / 3)


def test_tokens_with_no_one_true_label_are_left_out():
    true, found = [["B-X", None, {"O", "B-X"}, "O"]], [["B-X", "B-X", "B-X", "O"]]
    for score in (
        metrics.flat_accuracy_score,
        metrics.sequence_accuracy_score,
        metrics.entity_f1_score,
    ):
        assert score(true, found) == 1
    assert metrics.flat_precision_score(true, found, average="macro") == 1


def test_sides_of_other_shapes_are_refused():
    with pytest.raises(InputError, match="sequence 0 has 2 tokens in y_true and 1 in y_pred"):
        metrics.flat_accuracy_score(["ab", "c"], ["a", "bc"])


def test_flatten_joins_the_sequences():
    assert flatten(iter([["a", "b"], [], ("c",)])) == ["a", "b", "c"]
