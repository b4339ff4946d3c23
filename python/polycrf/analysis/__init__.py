"""Seeing inside a model: feature selection, similarity, explanations, and `plots` of them."""

from polycrf.analysis.explanation import Decision, Explanation, Factor, explain
from polycrf.analysis.mistakes import confident_errors
from polycrf.analysis.selection import Advanced, Alone, Forward, Selection, Toxic, select
from polycrf.analysis.similarity import Distances, usage_distances, weight_distances
from polycrf.analysis.usage import Usage, class_usage
from polycrf.analysis.weights import strongest_features

__all__ = [
    "Advanced",
    "Alone",
    "Decision",
    "Distances",
    "Explanation",
    "Factor",
    "Forward",
    "Selection",
    "Toxic",
    "Usage",
    "class_usage",
    "confident_errors",
    "explain",
    "select",
    "strongest_features",
    "usage_distances",
    "weight_distances",
]
