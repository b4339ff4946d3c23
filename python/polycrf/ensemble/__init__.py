"""Ensembles of CRFs: recipes that grow them, and predictors that combine their members."""

from polycrf.ensemble.recipes import Bagging, Knockout
from polycrf.ensemble.restoring import restore_predictor
from polycrf.ensemble.voting import Ensemble

__all__ = [
    "Bagging",
    "Ensemble",
    "Knockout",
    "restore_predictor",
]
