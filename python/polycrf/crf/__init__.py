"""CRFs over any sequences of features: the engine's Python face, and the estimator on it."""

from polycrf.crf.estimator import CRF
from polycrf.crf.model_file import ModelFile
from polycrf.crf.prediction import Prediction, Predictor, Recipe, Request, Single, SpanQuery, grow
from polycrf.crf.settings import Settings
from polycrf.crf.training import (
    Constraints,
    Fit,
    Job,
    Targets,
    Task,
    class_mask,
    derive_seed,
    train_each,
)

__all__ = [
    "CRF",
    "Constraints",
    "Fit",
    "Job",
    "ModelFile",
    "Prediction",
    "Predictor",
    "Recipe",
    "Request",
    "Settings",
    "Single",
    "SpanQuery",
    "Targets",
    "Task",
    "class_mask",
    "derive_seed",
    "grow",
    "train_each",
]
