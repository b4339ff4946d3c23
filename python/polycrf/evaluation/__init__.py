"""Scores on entities, tokens and characters; the diversity of members; tests of significance."""

from polycrf.evaluation.characters import compare_characters
from polycrf.evaluation.confusion import ConfusionMatrix
from polycrf.evaluation.contests import Contest, contest
from polycrf.evaluation.counts import Counts, Means
from polycrf.evaluation.diversity import Diversity, pairwise_diversity
from polycrf.evaluation.entities import Entities, EntityScores
from polycrf.evaluation.scores import Scorer, Scores, compare
from polycrf.evaluation.significance import Bootstrap, McNemar, mcnemar, paired_bootstrap

__all__ = [
    "Bootstrap",
    "ConfusionMatrix",
    "Contest",
    "Counts",
    "Diversity",
    "Entities",
    "EntityScores",
    "McNemar",
    "Means",
    "Scorer",
    "Scores",
    "compare",
    "compare_characters",
    "contest",
    "mcnemar",
    "paired_bootstrap",
    "pairwise_diversity",
]
