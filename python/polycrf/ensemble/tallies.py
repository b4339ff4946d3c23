"""What every vote shares: the tokens voted on, and the running state of a vote.

    tally = SimpleMajorityRandomTie().start(Agenda(labels, offsets, constraints))
    for ballot in ballots:
        tally.add(ballot)
    winners = tally.result()

A *ballot* is one member's label for each token, where a negative label is no prediction.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from polycrf import _core
from polycrf.corpus import Corpus
from polycrf.corpus.columns import Integers
from polycrf.crf import Constraints, Task
from polycrf.crf.training import Mask
from polycrf.errors import InputError

Ballot: TypeAlias = NDArray[np.int16]
MISSING = -1


@dataclass(frozen=True, eq=False)
class Agenda:
    """The tokens to vote on."""

    labels: tuple[str, ...]
    offsets: Integers
    """Where each sequence starts, and the last one ends."""
    constraints: Constraints | None = None
    corpus: Corpus | None = None
    """The same tokens as text, which the thread votes need."""
    seed: int = 0
    """Decides random ties. An `Ensemble` votes with its own `seed`, which is its task's."""
    threads: int | None = None
    source: tuple[Corpus, Integers] | None = None
    """If `corpus` is pieces of documents: the corpus they were cut from, and their tokens in it."""

    def __post_init__(self) -> None:
        object.__setattr__(self, "offsets", np.asarray(self.offsets, np.int64))

    @classmethod
    def of(cls, task: Task) -> "Agenda":
        """All tokens of a task's store."""
        job = task.job
        offsets = job.store.offsets
        return cls(task.labels, offsets, task.constraints, task.corpus, job.seed, task.threads)

    @cached_property
    def shape(self) -> tuple[int, int]:
        """The numbers of tokens and of labels."""
        return int(self.offsets[-1]), len(self.labels)

    def ballot(self, predictions: ArrayLike) -> Ballot:
        """`predictions`, checked."""
        given, (tokens, labels) = np.asarray(predictions), self.shape
        if given.shape != (tokens,) or (tokens and given.dtype.kind not in "iu"):
            raise InputError(
                f"a vote needs a label's number for each of {tokens:,} tokens, not an array of"
                f" {given.dtype} with the shape {given.shape}"
            )
        if tokens and given.max() >= labels:
            raise InputError(f"a vote is for label {given.max()}, and there are only {labels}")
        if given.itemsize > 2 and given.dtype.kind == "i":
            given = np.maximum(given, MISSING)
        return given.astype(np.int16, copy=False)

    def decode(self, scores: NDArray[Any]) -> Ballot:
        """The allowed labels with the highest sum of `[token, label]` scores, none negative.

        The first label wins a tie, and a token whose scores are all 0 gets `MISSING`.
        """
        path = _core.best_paths_of(
            scores, len(self.labels), self.offsets, self.constraints, self.threads
        ).view(np.int16)
        path[np.einsum("tl->t", scores) == 0] = MISSING
        return path


class Tally(ABC):
    """A vote under way: add predictions, and ask at any time. A subclass has `add` and `scores`."""

    def __init__(self, agenda: Agenda) -> None:
        self.agenda = agenda

    @abstractmethod
    def add(self, predictions: ArrayLike) -> None:
        """Count one member's ballot."""

    @abstractmethod
    def scores(self) -> NDArray[Any]:
        """The `[token, label]` support so far, which is 0 for every label where nobody voted."""

    def result(self) -> Ballot:
        """A new array of the winners, within the constraints, with -1 where nobody voted."""
        return self.agenda.decode(self.scores())

    def shares(self) -> NDArray[np.float32]:
        """`scores`, scaled to sum to 1 on each token with a vote."""
        shares = self.scores().astype(np.float32)
        sums = np.einsum("tl->t", shares)[:, None]
        np.divide(shares, sums, out=shares, where=sums > 0)
        return shares

    def settled(self, remaining: int) -> Mask:
        """The sequences whose result is sure to stand, whatever `remaining` more members say."""
        return np.zeros(len(self.agenda.offsets) - 1, bool)


class Counting(Tally):
    """Counts of each token's votes. The options are those of `_core.Counter`."""

    def __init__(
        self, agenda: Agenda, seed: int | None = None, handicap: tuple[int, float] | None = None
    ) -> None:
        super().__init__(agenda)
        labels = len(agenda.labels)
        self._counter = _core.Counter(labels, agenda.offsets, agenda.constraints, seed, handicap)

    def add(self, predictions: ArrayLike) -> None:
        self._counter.add(self.agenda.ballot(predictions))

    def scores(self) -> NDArray[np.uint32]:
        return self._counter.counts()

    def result(self) -> Ballot:
        return self._counter.winners()

    def settled(self, remaining: int) -> Mask:
        return self._counter.settled(remaining)


class Vote(ABC):
    """A way to combine predictions. It holds settings alone; `start` gives the state."""

    takes_marginals: ClassVar[bool] = False
    """Whether its tally is best given `[token, label]` probabilities in place of labels."""

    @abstractmethod
    def start(self, agenda: Agenda) -> Tally:
        """A tally with no votes yet."""


def sequence_sums(values: NDArray[Any], offsets: Integers) -> NDArray[Any]:
    """The sum of a value for each token over each sequence, even an empty one."""
    sums = np.zeros(len(offsets) - 1, np.int64 if values.dtype == bool else values.dtype)
    filled = offsets[:-1] < offsets[1:]
    sums[filled] = np.add.reduceat(values, offsets[:-1][filled], dtype=sums.dtype)
    return sums
