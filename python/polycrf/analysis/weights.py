"""A predictor's weights as arrays, and the strongest of them."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from polycrf.checks import check_count
from polycrf.ensemble import Weights
from polycrf.ensemble.codes import Coded, product
from polycrf.ensemble.weighing import weighted_sum
from polycrf.tagger import Tagger
from polycrf.text.printing import aligned


def overall_weights(tagger: Tagger) -> Weights:
    """The weights of the one CRF that stands for a tagger: its members' mean, or, for the binary
    CRFs of a code, their product."""
    predictor, members = tagger.predictor, tagger.predictor.members
    if isinstance(predictor, Coded):
        model = product(members, predictor.code)
    else:
        model = weighted_sum(members, np.full(len(members), 1 / len(members)))
    return Weights.of(model, tagger.vocabulary, tagger.labels)


def largest(values: NDArray[Any], count: int) -> NDArray[np.intp]:
    """Where the `count` largest values above 0 are, largest first."""
    above = np.flatnonzero(values > 0)
    return above[np.argsort(-values[above], kind="stable")[:count]]


class Weighted(NamedTuple):
    feature: str
    weight: float


@dataclass(frozen=True)
class Strongest:
    """For each label, the features that speak most for it, and those most against it."""

    supporting: dict[str, list[Weighted]]
    opposing: dict[str, list[Weighted]]

    def to_dict(self) -> dict[str, Any]:
        return {
            label: {
                "for": [each._asdict() for each in self.supporting[label]],
                "against": [each._asdict() for each in self.opposing[label]],
            }
            for label in self.supporting
        }

    def __str__(self) -> str:
        rows = [("label", "weight", "feature")]
        for label, supporting in self.supporting.items():
            listed = supporting + self.opposing[label][::-1]
            rows += [(label, f"{weight:+.2f}", feature) for feature, weight in listed]
        return aligned(rows, "<><")


def strongest_features(tagger: Tagger, top: int = 10) -> Strongest:
    """Each label's `top` highest and lowest state weights; for an ensemble, the members' mean."""
    check_count("top", top)
    state = overall_weights(tagger).state

    def side(sign: int) -> dict[str, list[Weighted]]:
        found = {}
        for label, weights in zip(tagger.labels, state.T, strict=True):
            features = largest(sign * weights, top)
            names = tagger.vocabulary.names(features)
            found[label] = list(map(Weighted, names, weights[features].tolist()))
        return found

    return Strongest(side(1), side(-1))
