"""The metrics of sklearn-crfsuite, and entity F1, on a list of labels for each sequence.

The flat ones take the options of their namesakes in scikit-learn, which they do not need. A token
whose true label is None or a set is left out.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from polycrf.corpus import Column, Corpus, Labels, Scheme
from polycrf.corpus.columns import Integers, owners_of, ranges_of
from polycrf.crf.label_lists import LabelLists
from polycrf.errors import InputError
from polycrf.evaluation import compare
from polycrf.evaluation.counts import share

Lists: TypeAlias = Iterable[Iterable[Any]]
_Floats: TypeAlias = NDArray[np.float64]
_AVERAGES = ("micro", "macro", "weighted")


def flat_accuracy_score(y_true: Lists, y_pred: Lists) -> float:
    """The share of tokens with the right label."""
    pairs = _Pairs.of(y_true, y_pred)
    return float(share(np.sum(pairs.gold == pairs.predicted), np.sum(pairs.gold >= 0)))


def sequence_accuracy_score(y_true: Lists, y_pred: Lists) -> float:
    """The share of sequences in which every token has the right label."""
    pairs = _Pairs.of(y_true, y_pred)
    wrong = owners_of(ranges_of(pairs.lengths))[(pairs.gold != pairs.predicted) & (pairs.gold >= 0)]
    return float(share(len(pairs.lengths) - len(np.unique(wrong)), len(pairs.lengths)))


def flat_precision_score(y_true: Lists, y_pred: Lists, **options: Any) -> Any:
    """Precision on tokens. The options are those of `flat_fbeta_score`."""
    return flat_fbeta_score(y_true, y_pred, 0, **options)


def flat_recall_score(y_true: Lists, y_pred: Lists, **options: Any) -> Any:
    """Recall on tokens. The options are those of `flat_fbeta_score`."""
    return flat_fbeta_score(y_true, y_pred, np.inf, **options)


def flat_f1_score(y_true: Lists, y_pred: Lists, **options: Any) -> Any:
    """F1 on tokens. The options are those of `flat_fbeta_score`."""
    return flat_fbeta_score(y_true, y_pred, 1, **options)


def flat_fbeta_score(
    y_true: Lists,
    y_pred: Lists,
    beta: float,
    *,
    labels: Iterable[Any] | None = None,
    pos_label: Any = 1,
    average: str | None = "binary",
    sample_weight: ArrayLike | None = None,
    zero_division: float | str = 0.0,
) -> Any:
    """F-beta on tokens, over `labels`; by default those that occur on either side.

    `average` is "micro", "macro", "weighted", "binary" for `pos_label` alone, or None for an array
    with each label's score. `sample_weight` has a weight for each token.
    """
    pairs = _Pairs.of(y_true, y_pred)
    if average == "binary":
        if len(pairs.names) > 2 or (len(pairs.names) == 2 and pos_label not in pairs.names):
            raise InputError(
                'average="binary" needs two labels, of which pos_label is one; choose'
                ' average="weighted", "micro", "macro" or None'
            )
        labels, average = [pos_label], "micro"
    counts = pairs.counts(pairs.names if labels is None else list(labels), sample_weight)
    return _score(counts, beta, average, zero_division)


def flat_classification_report(
    y_true: Lists,
    y_pred: Lists,
    labels: Iterable[Any] | None = None,
    *,
    target_names: Sequence[str] | None = None,
    sample_weight: ArrayLike | None = None,
    digits: int = 2,
    output_dict: bool = False,
    zero_division: float | str = 0.0,
) -> Any:
    """Precision, recall, F1 and support for each label and on average, as a table or a dict."""
    pairs = _Pairs.of(y_true, y_pred)
    chosen = pairs.names if labels is None else list(labels)
    names = list(map(str, chosen if target_names is None else target_names))
    if len(names) != len(chosen):
        raise InputError(f"there are {len(chosen)} labels and {len(names)} target_names")
    counts = pairs.counts(chosen, sample_weight)

    def scores(average: str | None) -> list[Any]:
        return [_score(counts, beta, average, zero_division) for beta in (0, np.inf, 1)]

    each = list(zip(names, np.stack([*scores(None), counts[1]], axis=1).tolist(), strict=True))
    means = {f"{average} avg": [*scores(average), float(counts[1].sum())] for average in _AVERAGES}
    if set(chosen) >= set(pairs.names):
        means = {"accuracy": [None, None, *means.pop("micro avg")[2:]], **means}
    heads = ("precision", "recall", "f1-score", "support")
    if output_dict:
        return {
            name: row[2] if row[0] is None else dict(zip(heads, row, strict=True))
            for name, row in [*each, *means.items()]
        }
    width = max(digits, *map(len, [*names, *means]))

    def line(name: str, cells: Iterable[str]) -> str:
        return f"{name:>{width}} " + "".join(f" {cell:>9}" for cell in cells) + "\n"

    def lines(rows: Iterable[tuple[str, list[Any]]]) -> str:
        return "".join(
            line(name, [*("" if s is None else f"{s:.{digits}f}" for s in row), f"{support:.12g}"])
            for name, (*row, support) in rows
        )

    return "\n".join([line("", heads), lines(each), lines(means.items())])


def entity_f1_score(y_true: Lists, y_pred: Lists) -> float:
    """F1 on entities with the right start, end and type, as conlleval counts them.

    Labels may be in any scheme; without prefixes, a run of one label is an entity.
    """
    pairs = _Pairs.of(y_true, y_pred)
    if not (pairs.gold >= 0).any():
        return 0.0
    names, unknown = tuple(map(str, pairs.names)), np.ones((1, len(pairs.names)), bool)
    gold, predicted = (
        Labels(names, np.where(ids < 0, len(names), ids).astype(np.int32), Scheme.IO, unknown)
        for ids in (pairs.gold, pairs.predicted)
    )
    words = Column(["w"], np.zeros(len(gold), np.uint32))
    corpus = Corpus.from_tokens(words, ranges_of(pairs.lengths[pairs.lengths > 0]), labels=gold)
    return compare(corpus, predicted).entity.f1


def entity_f1_scorer(estimator: Any, X: Any, y: Lists) -> float:
    """`entity_f1_score` as the `scoring` of `cross_val_score` or of a search."""
    return entity_f1_score(y, estimator.predict(X))


@dataclass(frozen=True, eq=False)
class _Pairs:
    """Both sides' labels by their place in `names`, with -1 and -2 on tokens that are left out."""

    names: list[Any]
    gold: Integers
    predicted: Integers
    lengths: Integers

    @classmethod
    def of(cls, y_true: Lists, y_pred: Lists) -> "_Pairs":
        gold, predicted = LabelLists.of(y_true, "y_true"), LabelLists.of(y_pred, "y_pred")
        predicted.check_lengths(gold.lengths, "y_true")
        if not predicted.definite.all():
            raise InputError("y_pred must have one label for each token")
        known = [label for label, one in zip(gold.values, gold.definite, strict=True) if one]
        names = sorted({*known, *predicted.values})
        number = {name: at for at, name in enumerate(names)}
        truth, guesses = (
            np.array([number.get(value, -1) for value in side.values], np.intp)[side.ids]
            for side in (gold, predicted)
        )
        return cls(names, truth, np.where(truth < 0, -2, guesses), gold.lengths)

    def counts(self, labels: Sequence[Any], weights: ArrayLike | None) -> _Floats:
        """For each of `labels`: the tokens that are right, that have it, and that are given it."""
        own = np.ones(len(self.gold)) if weights is None else np.asarray(weights, float)
        if own.shape != self.gold.shape:
            raise InputError(f"got {own.size:,} weights for {len(self.gold):,} tokens")
        number = {name: at for at, name in enumerate(self.names)}
        places = [number.get(label, len(number)) + 2 for label in labels]
        right = np.where(self.gold == self.predicted, self.gold, -1)
        sides = (right, self.gold, self.predicted)
        return np.stack([np.bincount(ids + 2, own, len(number) + 3)[places] for ids in sides])


def _score(counts: _Floats, beta: float, average: str | None, zero_division: float | str) -> Any:
    """F-beta, which is precision at 0 and recall at infinity."""
    if average not in (*_AVERAGES, None):
        raise InputError(f'average must be "weighted", "micro", "macro" or None, not {average!r}')
    right, gold, predicted = counts.sum(axis=1, keepdims=True) if average == "micro" else counts
    of_predicted = 1 / (1 + beta**2)
    undefined = 0.0 if zero_division == "warn" else float(zero_division)
    scores = share(right, (1 - of_predicted) * gold + of_predicted * predicted, undefined)
    if average is None:
        return scores
    scores, gold = scores[~np.isnan(scores)], gold[~np.isnan(scores)]
    weights = gold if average == "weighted" and gold.any() else np.ones(len(scores))
    return float(share(scores @ weights, weights.sum(), undefined))
