"""CRFs over any sequences of features: the engine's Python face."""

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
from polycrf.crf.warm_start import warm_started

__all__ = [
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
    "warm_started",
]
