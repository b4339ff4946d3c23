"""Refusing to take the members out of a model that is more than its members."""

from polycrf.crf import Predictor, Recipe
from polycrf.ensemble.voting import Ensemble
from polycrf.errors import InputError

_REFUSALS = {
    "coded": "a code's binary CRFs cannot be {}: choose product decoding",
    "nbest": "nbest cannot be {}, as its paths would be lost: apply it last, as NBest(of=...)",
    "selective": "selective specialists cannot be {}: set selective=False",
}


def check_separable(predictor: Predictor, use: str) -> None:
    """Fail unless the members can be put to a `use`, such as "pooled", with nothing lost."""
    if isinstance(predictor, Ensemble):
        _refuse("selective" if predictor.specialties else "", use)
    else:
        _refuse(predictor.describe()["kind"], use)


def check_separable_recipe(recipe: Recipe, use: str) -> None:
    """The same before any training, if the recipe's `inseparable` names one of the refusals."""
    _refuse(getattr(recipe, "inseparable", ""), use)


def _refuse(kind: str, use: str) -> None:
    if kind in _REFUSALS:
        raise InputError(_REFUSALS[kind].format(use))
