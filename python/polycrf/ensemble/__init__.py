"""Ensembles of CRFs: recipes that grow them, and predictors that combine their members.

`IndependentRecipe` gives members' jobs one by one, `register` and `to_json` store recipes and
votes, `Vote.start` gives a running `Tally`, and `Growth` scores a tally after each member.
"""

from polycrf.ensemble.clones import Clones, Knockout, Mixture
from polycrf.ensemble.codes import Codes
from polycrf.ensemble.edits import (
    Boost,
    CleanTransitions,
    CleanWeights,
    Drop,
    Edit,
    FixedEdit,
    FlipSigns,
    Scale,
    Threshold,
)
from polycrf.ensemble.experts import Expert, Experts
from polycrf.ensemble.growth import Curve, Growth
from polycrf.ensemble.ivoting import Ivoting
from polycrf.ensemble.nbest import NBest
from polycrf.ensemble.pools import Pool
from polycrf.ensemble.recipes import Bagging, IndependentRecipe
from polycrf.ensemble.registry import from_json, from_text, kinds, register, to_json
from polycrf.ensemble.restoring import restore_predictor
from polycrf.ensemble.sampling import (
    AllSequences,
    Bags,
    Exclude,
    FeatureClasses,
    FeatureInstances,
    Include,
    Sampler,
    TokenFeatures,
    sequence_weights,
)
from polycrf.ensemble.specialists import Specialists
from polycrf.ensemble.tallies import Agenda, Tally, Vote
from polycrf.ensemble.thread_votes import SimpleThreadMajority, WeightedThreadMajority
from polycrf.ensemble.votes import (
    AveragedMarginals,
    FirstChoice,
    SimpleMajority,
    SimpleMajorityRandomTie,
    UnanimousOther,
    WholeSentence,
)
from polycrf.ensemble.voting import Ensemble
from polycrf.ensemble.weighing import Pooled
from polycrf.ensemble.weights import Weights

__all__ = [
    "Agenda",
    "AllSequences",
    "AveragedMarginals",
    "Bagging",
    "Bags",
    "Boost",
    "CleanTransitions",
    "CleanWeights",
    "Clones",
    "Codes",
    "Curve",
    "Drop",
    "Edit",
    "Ensemble",
    "Exclude",
    "Expert",
    "Experts",
    "FeatureClasses",
    "FeatureInstances",
    "FirstChoice",
    "FixedEdit",
    "FlipSigns",
    "Growth",
    "Include",
    "IndependentRecipe",
    "Ivoting",
    "Knockout",
    "Mixture",
    "NBest",
    "Pool",
    "Pooled",
    "Sampler",
    "Scale",
    "SimpleMajority",
    "SimpleMajorityRandomTie",
    "SimpleThreadMajority",
    "Specialists",
    "Tally",
    "Threshold",
    "TokenFeatures",
    "UnanimousOther",
    "Vote",
    "WeightedThreadMajority",
    "Weights",
    "WholeSentence",
    "from_json",
    "from_text",
    "kinds",
    "register",
    "restore_predictor",
    "sequence_weights",
    "to_json",
]
