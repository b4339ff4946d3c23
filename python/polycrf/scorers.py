"""The scorers of sklearn-crfsuite, for the `scoring` of `cross_val_score` or of a search."""

from typing import Any

from polycrf.metrics import Lists, flat_accuracy_score, sequence_accuracy_score


def flat_accuracy(estimator: Any, X: Any, y: Lists) -> float:
    """The share of tokens with the right label."""
    return flat_accuracy_score(y, estimator.predict(X))


def sequence_accuracy(estimator: Any, X: Any, y: Lists) -> float:
    """The share of sequences in which every token has the right label."""
    return sequence_accuracy_score(y, estimator.predict(X))
