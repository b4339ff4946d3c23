"""Cross-validation of CRFs and ensembles, in a folder that outlives the run (report 5)."""

from polycrf.experiment.cluster import dask_executor
from polycrf.experiment.folds import AllData, Folds, HeldOut, KByTwo, KFold, Split
from polycrf.experiment.reports import GrowthReport, Report, Spread
from polycrf.experiment.results import PARTS, Experiment
from polycrf.experiment.running import run_experiment

__all__ = [
    "PARTS",
    "AllData",
    "Experiment",
    "Folds",
    "GrowthReport",
    "HeldOut",
    "KByTwo",
    "KFold",
    "Report",
    "Split",
    "Spread",
    "dask_executor",
    "run_experiment",
]
