"""Strategies that give features to the tokens of a corpus."""

from polycrf.features.applying import extract
from polycrf.features.composition import Combination, ExtraColumn, Window
from polycrf.features.context import Boundaries, Headers, Threads
from polycrf.features.encoder import Encoder
from polycrf.features.extraction import Extraction, Strategy
from polycrf.features.functions import SentenceFunction, WordFunction
from polycrf.features.informal import informal
from polycrf.features.only import Only
from polycrf.features.phrases import Phrases
from polycrf.features.report import report
from polycrf.features.sets import (
    DEFAULT_FEATURES,
    FEATURE_SETS,
    Features,
    get_features,
    save_features,
)
from polycrf.features.tables import Clusters, Vectors
from polycrf.features.words import Regex, WordRule, ends_with, inside, word_list

__all__ = [
    "DEFAULT_FEATURES",
    "FEATURE_SETS",
    "Boundaries",
    "Clusters",
    "Combination",
    "Encoder",
    "ExtraColumn",
    "Extraction",
    "Features",
    "Headers",
    "Only",
    "Phrases",
    "Regex",
    "SentenceFunction",
    "Strategy",
    "Threads",
    "Vectors",
    "Window",
    "WordFunction",
    "WordRule",
    "ends_with",
    "extract",
    "get_features",
    "informal",
    "inside",
    "report",
    "save_features",
    "word_list",
]
