"""Refusing to take the members out of a model that is more than its members."""

from typing import Any

from polycrf.crf import Predictor
from polycrf.ensemble.registry import kinds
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


def check_separable_recipe(recipe: Any, use: str) -> None:
    """The same before any training, as far as the recipe tells."""
    known = kinds("ensemble")
    if isinstance(recipe, known["nbest"]):
        _refuse("nbest", use)
    if isinstance(recipe, known["specialists"]) and vars(recipe)["selective"]:
        _refuse("selective", use)
    if isinstance(recipe, known["codes"]) and vars(recipe)["decoding"] != "product":
        _refuse("coded", use)


def _refuse(kind: str, use: str) -> None:
    if kind in _REFUSALS:
        raise InputError(_REFUSALS[kind].format(use))
