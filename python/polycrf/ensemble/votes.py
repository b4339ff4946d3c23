"""The votes that look at one token or one sequence (report 5.2.1, A.2 and A.3)."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from polycrf.checks import check_number
from polycrf.corpus.schemes import OUTSIDE
from polycrf.crf.training import Mask
from polycrf.ensemble.registry import register, strategies, to_json
from polycrf.ensemble.tallies import MISSING, Agenda, Ballot, Counting, Tally, Vote, sequence_sums
from polycrf.errors import InputError


@register("random-tie", "vote")
@dataclass(frozen=True)
class SimpleMajorityRandomTie(Vote):
    """Each token gets the label with the most votes, and the seed decides a tie."""

    def start(self, agenda: Agenda) -> Tally:
        return Counting(agenda, agenda.seed)


DEFAULT_VOTE = SimpleMajorityRandomTie()


@register("majority", "vote")
@dataclass(frozen=True)
class SimpleMajority(Vote):
    """Each token gets the label with the most votes, and the last label wins a tie."""

    def start(self, agenda: Agenda) -> Tally:
        return Counting(agenda)


@register("first", "vote")
@dataclass(frozen=True)
class FirstChoice(Vote):
    """Each token gets the first label that was predicted for it."""

    def start(self, agenda: Agenda) -> Tally:
        return _First(agenda)


@register("unanimous-other", "vote")
@dataclass(frozen=True)
class UnanimousOther(Vote):
    """A majority in which `other` loses to any label with the share `threshold` of the votes.

    At 0, `other` must be unanimous. Ties among the rest are as in `SimpleMajority`.
    """

    threshold: float = 0.4
    other: str = OUTSIDE

    def __post_init__(self) -> None:
        check_number("threshold", self.threshold, 0, 1)

    def start(self, agenda: Agenda) -> Tally:
        if self.other not in agenda.labels:
            raise InputError(
                f"this vote needs the label {self.other!r}: set `other` to one of"
                f" {', '.join(agenda.labels[:20])}"
            )
        return Counting(agenda, handicap=(agenda.labels.index(self.other), self.threshold))


@register("marginals", "vote")
@dataclass(frozen=True)
class AveragedMarginals(Vote):
    """Each token gets the label with the highest mean probability.

    Its tally takes `[token, label]` probabilities, where a row of zeros or NaN is no prediction.
    A ballot of labels counts as probabilities of 1.
    """

    takes_marginals = True

    def start(self, agenda: Agenda) -> Tally:
        return _Summing(agenda)


@register("sentence", "vote")
@dataclass(frozen=True)
class WholeSentence(Vote):
    """Each sequence gets the labelling that most members gave it as a whole.

    A labelling that draws level with the leader replaces it if it has more votes token by token.
    A member with a gap in a sequence has no say in it.
    """

    def start(self, agenda: Agenda) -> Tally:
        return _Sentences(agenda)


def checked_vote(given: Vote | str) -> Vote:
    """The vote, or the one that this text names, once it is known that a model can store it."""
    vote: Vote = strategies([given], "vote", Vote)[0]
    to_json(vote)
    return vote


def _within_constraints(agenda: Agenda, chosen: Ballot) -> Ballot:
    """The allowed labels that differ least from `chosen`."""
    if agenda.constraints is None:
        return chosen.copy()
    tally = Counting(agenda)
    tally.add(chosen)
    return tally.result()


class _First(Tally):
    def __init__(self, agenda: Agenda) -> None:
        super().__init__(agenda)
        self._first = np.full(agenda.shape[0], MISSING, np.int16)
        self._result: Ballot | None = self._first.copy()

    def add(self, predictions: ArrayLike) -> None:
        ballot = self.agenda.ballot(predictions)
        if (new := (self._first < 0) & (ballot >= 0)).any():
            self._first[new], self._result = ballot[new], None

    def scores(self) -> NDArray[Any]:
        return np.asarray(self._first[:, None] == np.arange(len(self.agenda.labels)))

    def result(self) -> Ballot:
        if self._result is None:
            self._result = _within_constraints(self.agenda, self._first)
        return self._result.copy()

    def settled(self, remaining: int) -> Mask:
        return np.asarray(sequence_sums(self._first < 0, self.agenda.offsets) == 0)


class _Summing(Tally):
    def __init__(self, agenda: Agenda) -> None:
        super().__init__(agenda)
        self._sums = np.zeros(agenda.shape, np.float32)

    def add(self, predictions: ArrayLike) -> None:
        given = np.asarray(predictions)
        if given.shape == self._sums.shape:
            self._sums += np.fmax(given, 0)
        else:
            ballot = self.agenda.ballot(given)
            self._sums[ballot >= 0, ballot[ballot >= 0]] += 1

    def scores(self) -> NDArray[np.float32]:
        return self._sums.copy()


class _Sentences(Tally):
    """Keeps each sequence's leading labelling, and for the others a 64-bit hash and a count."""

    def __init__(self, agenda: Agenda) -> None:
        super().__init__(agenda)
        tokens, self._lengths = agenda.shape[0], np.diff(agenda.offsets)
        self._votes = np.zeros(agenda.shape, np.int32)
        self._leaders = np.full(tokens, MISSING, np.int16)
        self._leads = np.zeros(len(self._lengths), np.int64)
        self._salts = np.random.PCG64(0).random_raw(tokens)
        self._hashes, self._counts = np.zeros(0, np.uint64), np.zeros(0, np.int32)

    def add(self, predictions: ArrayLike) -> None:
        ballot, offsets = self.agenda.ballot(predictions), self.agenda.offsets
        whole = (sequence_sums(ballot < 0, offsets) == 0) & (self._lengths > 0)
        tokens = np.flatnonzero(np.repeat(whole, self._lengths))
        self._votes[tokens, ballot[tokens]] += 1
        counts = np.zeros_like(self._leads)
        hashes = sequence_sums(self._salts * (ballot + 1).astype(np.uint64), offsets)
        counts[whole] = self._count(hashes[whole])

        differ, gain = tokens[ballot[tokens] != self._leaders[tokens]], np.zeros(len(ballot), int)
        gain[differ] = self._votes[differ, ballot[differ]]
        gain[differ] -= self._votes[differ, self._leaders[differ]]
        level = (counts == self._leads) & (sequence_sums(gain, offsets) > 0)
        replaced = np.repeat((counts > self._leads) | level, self._lengths)
        np.copyto(self._leaders, ballot, where=replaced)
        np.maximum(self._leads, counts, out=self._leads)

    def _count(self, hashes: NDArray[np.uint64]) -> NDArray[np.int32]:
        """Count these labellings once more, and give their counts."""
        new = np.sort(hashes)
        places = np.searchsorted(self._hashes, new)
        unseen = places == np.searchsorted(self._hashes, new, side="right")
        self._hashes = np.insert(self._hashes, places[unseen], new[unseen])
        self._counts = np.insert(self._counts, places[unseen], 0)
        places = np.searchsorted(self._hashes, hashes)
        self._counts[places] += 1
        return self._counts[places]

    def scores(self) -> NDArray[np.int32]:
        return self._votes.copy()

    def result(self) -> Ballot:
        return _within_constraints(self.agenda, self._leaders)
