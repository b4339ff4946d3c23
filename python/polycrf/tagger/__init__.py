"""Tokenizer, features and model together: train, tag, save and load."""

from polycrf.tagger.adapting import adapt
from polycrf.tagger.cloning import clone
from polycrf.tagger.loading import load, model_summary
from polycrf.tagger.mixing import mix, weights_of, with_weights
from polycrf.tagger.pooling import pool
from polycrf.tagger.preparing import Prepared, prepare
from polycrf.tagger.results import Entity, Tagged
from polycrf.tagger.scoring import evaluate, predictions_for
from polycrf.tagger.tagger import Tagger
from polycrf.tagger.training import train

__all__ = [
    "Entity",
    "Prepared",
    "Tagged",
    "Tagger",
    "adapt",
    "clone",
    "evaluate",
    "load",
    "mix",
    "model_summary",
    "pool",
    "predictions_for",
    "prepare",
    "train",
    "weights_of",
    "with_weights",
]
