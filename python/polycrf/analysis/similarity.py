"""How alike feature classes are, in their use and in their weights (report 6.3.1)."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from polycrf.analysis.usage import Usage, classes_of
from polycrf.analysis.weights import overall_weights
from polycrf.checks import needing_extra
from polycrf.corpus.columns import Integers
from polycrf.errors import InputError
from polycrf.evaluation.counts import share
from polycrf.tagger import Tagger
from polycrf.text.printing import aligned

METRICS = ("cosine", "jaccard", "minkowski")


@dataclass(frozen=True, eq=False)
class Distances:
    """`values[i, j]` is 0 where `classes[i]` and `classes[j]` are alike."""

    measure: str
    classes: tuple[str, ...]
    values: NDArray[np.float64]

    def linkage(self, method: str = "average") -> NDArray[np.float64]:
        """The hierarchical clustering, as SciPy's `linkage` gives it."""
        with needing_extra("analysis", "clustering"):
            from scipy.cluster.hierarchy import linkage
        if len(self.classes) < 2:
            raise InputError("clustering needs at least two feature classes")
        return np.asarray(linkage(self.values[np.triu_indices(len(self.classes), 1)], method))

    def to_dict(self) -> dict[str, Any]:
        return {"measure": self.measure, "classes": self.classes, "distances": self.values.tolist()}

    def __str__(self) -> str:
        rows = [("class", "nearest", self.measure)]
        others = self.values + np.diag(np.full(len(self.classes), np.inf))
        for name, row in zip(self.classes, others, strict=True):
            rows += [(name, self.classes[row.argmin()], f"{row.min():.3f}")] * (len(row) > 1)
        return aligned(rows, "<<>")


@dataclass(frozen=True, eq=False)
class WeightDistances(Distances):
    """Kolmogorov-Smirnov statistics between classes that have `sizes` weights each."""

    sizes: Integers

    @property
    def scaled(self) -> NDArray[np.float64]:
        """The statistics times √(nm / (n + m)): the higher, the lower the p-value."""
        n, m = self.sizes[:, None], self.sizes
        return np.asarray(self.values * np.sqrt(n * m / (n + m)))

    def p_values(self) -> NDArray[np.float64]:
        """The chance of such a statistic if both have one distribution, for large samples."""
        with needing_extra("analysis", "a p-value"):
            from scipy.special import kolmogorov
        return np.asarray(kolmogorov(self.scaled))

    def to_dict(self) -> dict[str, Any]:
        return super().to_dict() | {"weights": self.sizes.tolist()}


def usage_distances(usage: Usage, metric: str = "cosine", p: float = 2) -> Distances:
    """Distances between the classes' columns of 0 and 1, which have a row for each token.

    `p` is the order of the Minkowski distance.
    """
    if metric not in METRICS or not p >= 1:
        raise InputError(f"the metric is one of {', '.join(METRICS)}, and p is at least 1")
    both, own = usage.together, usage.together.diagonal()
    either = own[:, None] + own - both
    if metric == "minkowski":
        values = (either - both) ** (1 / p)
    else:
        values = 1 - share(both, either if metric == "jaccard" else np.sqrt(np.outer(own, own)))
    np.fill_diagonal(values, 0)
    return Distances(f"{metric.title()} distance", usage.classes, values)


def weight_distances(tagger: Tagger) -> dict[str, WeightDistances]:
    """The distances between the classes' weights for each label, such as "B-PER", and for each
    transition, such as "O → B-PER", if the model has `transition_classes`.

    Weights of 0 are left out, and so is a label or transition with fewer than two classes.
    """
    model, labels = overall_weights(tagger), tagger.labels
    classes, class_of = classes_of(tagger.vocabulary)
    found = {
        label: kolmogorov_smirnov(weights, class_of, classes)
        for label, weights in zip(labels, model.state.T, strict=True)
    }
    edges, edge_classes = model.edges, class_of[model.edge_features]
    for earlier, later in np.ndindex(edges.shape[1:]):
        name = transition_name(labels[earlier], labels[later])
        found[name] = kolmogorov_smirnov(edges[:, earlier, later], edge_classes, classes)
    return {name: each for name, each in found.items() if len(each.classes) > 1}


def transition_name(earlier: str, later: str) -> str:
    return f"{earlier} → {later}"


def kolmogorov_smirnov(
    weights: NDArray[np.float32], class_of: NDArray[np.uint32], classes: Sequence[str]
) -> WeightDistances:
    """Compare the distributions of the classes' non-zero weights, for all pairs at once."""
    weights, class_of = weights[weights != 0], class_of[weights != 0]
    present, owners, sizes = np.unique(class_of, return_inverse=True, return_counts=True)
    distinct, ranks = np.unique(weights, return_inverse=True)
    ranks = ranks[np.argsort(owners, kind="stable")]
    starts = np.cumsum(sizes) - sizes

    def distribution(index: int) -> NDArray[np.float64]:
        own = ranks[starts[index] :][: sizes[index]]
        return np.asarray(np.bincount(own, minlength=len(distinct)).cumsum() / len(own))

    # F_i - F_j is highest at one of i's own weights, so only those need to be looked at.
    at_own = np.zeros(len(ranks))
    for index, (start, size) in enumerate(zip(starts, sizes, strict=True)):
        at_own[start : start + size] = distribution(index)[ranks[start : start + size]]
    leads = np.zeros((len(present), len(present)))
    for index, row in enumerate(leads):
        row[:] = np.maximum.reduceat(at_own - distribution(index)[ranks], starts)
    names = tuple(classes[number] for number in present)
    return WeightDistances("Kolmogorov-Smirnov statistic", names, np.maximum(leads, leads.T), sizes)
