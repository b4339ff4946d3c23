"""`CRF`: the estimator for any sequence task, with the interface of sklearn-crfsuite."""

from polycrf.estimator.crf import CRF, load_crf
from polycrf.estimator.inputs import Stacked

__all__ = ["CRF", "Stacked", "load_crf"]
