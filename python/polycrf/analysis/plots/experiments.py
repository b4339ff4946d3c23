"""From finished experiments to their plots (report 5.2.2 and 5.2.3)."""

from collections.abc import Sequence
from dataclasses import fields
from typing import TYPE_CHECKING

import numpy as np

from polycrf.analysis.plots.ensembles import Series, confusion_matrix, growth_curves, kappa_plot
from polycrf.ensemble.registry import to_json
from polycrf.ensemble.tallies import Vote
from polycrf.errors import InputError
from polycrf.evaluation import Diversity
from polycrf.evaluation.scores import DEFAULT_METRIC, METRICS
from polycrf.experiment import Experiment
from polycrf.experiment.results import Target

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def experiment_plot(
    experiments: Experiment | Sequence[Experiment],
    kind: str = "growth",
    *,
    votes: Sequence[Vote | str] = (),
    metric: str = DEFAULT_METRIC,
    on: Target = None,
) -> "Figure":
    """Draw experiments, each under its folder's name.

    "growth" has a curve for each experiment and each of `votes`, by default its own. "kappa" has
    the pairs of members in all folds. "confusion" sums the folds of one experiment and vote.
    """
    listed = [experiments] if isinstance(experiments, Experiment) else experiments
    named = {each.path.resolve().name: each for each in listed}
    if len(named) < len(listed):
        named = {str(each.path): each for each in listed}
    votes = [votes] if isinstance(votes, str) else votes
    if kind == "growth":
        series = {}
        for name, experiment in named.items():
            member = experiment.report(on=on, members=True).mean_member(metric).mean
            for number, vote in enumerate(votes or [None]):
                growth = experiment.growth(vote, on=on)
                label = name if vote is None else f"{name}, {_vote_name(vote)}"
                own = None if number else member
                series[label] = Series(growth.sizes, growth.values(metric), own)
        return growth_curves(series, METRICS[metric])
    if kind == "kappa":
        if votes:
            raise InputError("kappa compares the members, before any vote: give no vote")
        return kappa_plot({name: _all_pairs(each, on) for name, each in named.items()})
    if kind != "confusion":
        raise InputError(f"there is no plot {kind!r}; choose growth, kappa or confusion")
    if len(listed) != 1 or len(votes) > 1:
        raise InputError("a confusion matrix is of one experiment and one vote: draw each apart")
    return confusion_matrix(listed[0].report(*votes, on=on).confusion)


def _vote_name(vote: Vote | str) -> str:
    return vote if isinstance(vote, str) else " ".join(map(str, to_json(vote).values()))


def _all_pairs(experiment: Experiment, on: Target) -> Diversity:
    folds = [experiment.diversity(fold, on=on) for fold in range(experiment.folds)]
    columns = ([getattr(fold, field.name) for fold in folds] for field in fields(Diversity))
    return Diversity(*map(np.concatenate, columns))
