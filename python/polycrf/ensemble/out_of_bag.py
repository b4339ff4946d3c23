"""Scoring an ensemble on its own training data: a member votes where it did not train."""

from typing import Any

import numpy as np

from polycrf import _core
from polycrf.corpus import Labels
from polycrf.corpus.columns import ranges_between
from polycrf.corpus.schemes import detect_scheme
from polycrf.crf import Job, Request, Task
from polycrf.crf.training import Mask
from polycrf.ensemble.growth import Growth
from polycrf.ensemble.sampling import sequence_weights, used_tokens
from polycrf.ensemble.tallies import Agenda, Vote
from polycrf.ensemble.voting import predict_some


def gold_labels(task: Task) -> Labels:
    """A task's targets, in the scheme that they follow."""
    targets, ranges = task.job.targets, ranges_between(task.job.store.offsets)
    ids = np.asarray(targets.ids, np.int32)
    scheme = detect_scheme(task.labels, ids, ranges)
    sets = np.zeros((0, targets.count), bool) if targets.sets is None else targets.sets
    return Labels(task.labels, ids, scheme, sets)


def out_of_bag(task: Task, job: Job) -> Mask:
    """The sequences that the task trains on and a member's job does not."""
    return np.asarray((sequence_weights(task.job) > 0) & (sequence_weights(job) == 0))


class OutOfBag:
    """The out-of-bag vote of a growing ensemble."""

    def __init__(self, task: Task, vote: Vote) -> None:
        self.gold = gold_labels(task)
        self.growth = Growth(vote.start(Agenda.of(task)), self.gold)
        self._request = Request(task.job.store, task.constraints, task.corpus, task.threads)
        self._marginals = vote.takes_marginals
        self._can_score = bool((self.gold.known & used_tokens(task.job)).any())

    def add(self, member: _core.Model, sequences: Mask) -> None:
        """Let one more member vote on the sequences that it has not seen."""
        for ballot in predict_some([member], self._request, sequences, self._marginals):
            self.growth.add(ballot, score=self._can_score)

    def has_levelled_off(self, window: int, tolerance: float) -> bool:
        """Whether the mean Not-O F1 of the last `window` sizes is at most `tolerance` above that of
        the `window` sizes before them."""
        scores = [counts.f1 for counts in self.growth.curve().not_o[-2 * window :]]
        rise = sum(scores[window:]) - sum(scores[:window])
        return len(scores) == 2 * window and rise <= tolerance * window

    def facts(self) -> dict[str, Any]:
        """The scores at each size for `Ensemble.facts`, if any token was ever out of a bag."""
        curve = self.growth.curve()
        return {"out_of_bag": curve.to_dict()} if curve.tokens.any() else {}
