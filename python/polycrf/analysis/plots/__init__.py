"""Plots, each a function that gives a matplotlib figure. They need the extra `[analysis]`."""

from polycrf.analysis.plots.canvas import check_plot_file, save
from polycrf.analysis.plots.classes import (
    dendrogram,
    selection_curve,
    similarity_matrices,
    similarity_matrix,
)
from polycrf.analysis.plots.ensembles import (
    Series,
    confusion_matrix,
    growth_curves,
    kappa_plot,
    pool_weights,
)
from polycrf.analysis.plots.experiments import experiment_plot
from polycrf.analysis.plots.graph import factor_graph

__all__ = [
    "Series",
    "check_plot_file",
    "confusion_matrix",
    "dendrogram",
    "experiment_plot",
    "factor_graph",
    "growth_curves",
    "kappa_plot",
    "pool_weights",
    "save",
    "selection_curve",
    "similarity_matrices",
    "similarity_matrix",
]
