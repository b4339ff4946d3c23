"""Find names in informal text with conditional random fields and ensembles of them."""

from polycrf import metrics
from polycrf._core import __version__
from polycrf.corpus import Corpus, Document, Reviewed, Span
from polycrf.ensemble import (
    Bagging,
    Clones,
    Codes,
    Expert,
    Experts,
    Ivoting,
    Knockout,
    Mixture,
    NBest,
    Pool,
    Specialists,
)
from polycrf.errors import ConvergenceWarning, InputError, InputWarning
from polycrf.estimator import CRF, Stacked, load_crf
from polycrf.experiment import Experiment, run_experiment
from polycrf.frozen import freeze
from polycrf.pipeline import tag_files
from polycrf.reading import read
from polycrf.tagger import (
    Entity,
    Tagged,
    Tagger,
    adapt,
    clone,
    evaluate,
    load,
    mix,
    pool,
    train,
    weights_of,
    with_weights,
)
from polycrf.writing import write

__all__ = [
    "CRF",
    "Bagging",
    "Clones",
    "Codes",
    "ConvergenceWarning",
    "Corpus",
    "Document",
    "Entity",
    "Experiment",
    "Expert",
    "Experts",
    "InputError",
    "InputWarning",
    "Ivoting",
    "Knockout",
    "Mixture",
    "NBest",
    "Pool",
    "Reviewed",
    "Span",
    "Specialists",
    "Stacked",
    "Tagged",
    "Tagger",
    "__version__",
    "adapt",
    "clone",
    "evaluate",
    "freeze",
    "load",
    "load_crf",
    "metrics",
    "mix",
    "pool",
    "read",
    "run_experiment",
    "tag_files",
    "train",
    "weights_of",
    "with_weights",
    "write",
]
