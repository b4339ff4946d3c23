"""An ensemble whose members vote. It tags with a few members' predictions in memory at a time."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, reduce
from typing import Any

import numpy as np
from numpy.typing import NDArray

from polycrf import _core
from polycrf.corpus.columns import tokens_in
from polycrf.crf import Request, SpanQuery
from polycrf.crf.model_file import bases_of, weighted_features, with_edits
from polycrf.crf.training import Mask
from polycrf.ensemble.registry import from_json, to_json
from polycrf.ensemble.tallies import MISSING, Agenda, Tally, Vote, sequence_sums
from polycrf.ensemble.votes import DEFAULT_VOTE
from polycrf.errors import InputError

_LABELS_AT_ONCE = 1 << 19
_CHECKS = 16
"""How often at most a poll looks for sequences that are settled."""


@dataclass(frozen=True, eq=False)
class Ensemble:
    """CRFs over the same features and labels, and how they vote."""

    members: Sequence[_core.Model]
    labels: tuple[str, ...]
    vote: Vote = DEFAULT_VOTE
    seed: int = 0
    specialties: Sequence[str] | None = None
    """A feature class for each member, which then votes only on sequences that have the class.

    All members vote on a sequence that has none of the classes.
    """
    facts: dict[str, Any] = field(default_factory=dict)
    """JSON values on how it came about, such as its "out_of_bag" scores."""

    def __post_init__(self) -> None:
        if not self.members or any(member.labels != len(self.labels) for member in self.members):
            raise InputError("an ensemble needs at least one member, and each with all its labels")

    def describe(self) -> dict[str, Any]:
        own = {"specialties": self.specialties} if self.specialties else {}
        return {"kind": "vote", "vote": to_json(self.vote), "seed": self.seed, **own, **self.facts}

    @classmethod
    def restore(
        cls, members: Sequence[_core.Model], labels: tuple[str, ...], described: dict[str, Any]
    ) -> "Ensemble":
        """The ensemble that gave `described`, less its "kind"."""
        facts = dict(described)
        vote, seed, specialties = (
            facts.pop("vote"),
            facts.pop("seed"),
            facts.pop("specialties", None),
        )
        return cls(members, labels, from_json(vote), seed, specialties, facts)

    def predict(self, request: Request) -> "Poll":
        return Poll(self, request)

    def agenda(self, request: Request) -> Agenda:
        """What the members vote on."""
        offsets, constraints = request.store.offsets, request.constraints
        return Agenda(self.labels, offsets, constraints, request.corpus, self.seed, request.threads)

    def ballots(self, request: Request) -> Iterator[NDArray[Any]]:
        """Each member's predictions in turn, in the form that the vote takes."""
        return Poll(self, request).ballots(range(len(self.members)), self.vote.takes_marginals)

    @cached_property
    def _weighted(self) -> Mask:
        """The features that a model file keeps, and so the only ones that may show a class."""
        return reduce(np.logical_or, map(weighted_features, bases_of(self.members).values()))

    def __reduce__(self) -> tuple[Any, ...]:
        """A pickle or a deep copy holds the weights that members share once."""
        bases = bases_of(self.members)
        members = [(bases[member.base_id], member.edits) for member in self.members]
        return _unpickled, (
            members,
            self.labels,
            self.vote,
            self.seed,
            self.specialties,
            self.facts,
        )


def _unpickled(members: list[tuple[_core.Model, Any]], *rest: Any) -> Ensemble:
    return Ensemble([with_edits(*member) for member in members], *rest)


def predict_some(
    members: Sequence[_core.Model],
    request: Request,
    sequences: Mask | None,
    marginals: bool = False,
) -> Iterator[NDArray[Any]]:
    """Each member's labels or `marginals` for all tokens, missing outside the flagged sequences."""
    store, constraints, tokens = request.store, request.constraints, None
    if sequences is not None and not sequences.all():
        tokens = np.repeat(sequences, np.diff(store.offsets))
        store = _core.take_sequences(store, np.flatnonzero(sequences))
        if constraints and (own := constraints.tokens):
            constraints = replace(constraints, tokens=replace(own, ids=own.ids[tokens]))
    step = 1 if marginals else max(1, _LABELS_AT_ONCE // max(1, store.tokens))
    for first in range(0, len(members), step):
        batch: NDArray[Any]
        if marginals:
            batch = _core.marginals(members[first], store, constraints, request.threads)[0][None]
        else:
            some = members[first : first + step]
            batch = _core.best_paths(some, store, constraints, request.threads).view(np.int16)
        if tokens is None:
            yield from batch
            continue
        for part in batch:
            whole = np.full((len(tokens), *part.shape[1:]), 0 if marginals else MISSING, part.dtype)
            whole[tokens] = part
            yield whole


@dataclass(eq=False)
class Poll:
    """An ensemble's answer."""

    ensemble: Ensemble
    request: Request

    @cached_property
    def path(self) -> NDArray[np.uint16]:
        """The winners. Members are not asked about a sequence once they cannot change it."""
        return self._count(stop_early=not self._is_small).result().view(np.uint16)

    def marginals(self) -> NDArray[np.float32]:
        """Each label's share of the vote."""
        return self._count(stop_early=False).shares()

    def confidences(self, query: SpanQuery) -> NDArray[np.float32]:
        """The share of the members that found exactly each span."""
        if not len(query.starts):
            return np.zeros(0, np.float32)
        offsets, lengths = self.request.store.offsets, query.ends - query.starts
        tokens = tokens_in(np.stack([query.starts, query.ends], axis=1))
        wanted, firsts = query.path[tokens], np.cumsum(lengths) - lengths
        owners = np.searchsorted(offsets, query.starts, side="right") - 1
        # The edges of the spans that have a token of the same sequence on each side.
        edges = np.stack([query.starts, query.ends])
        inner = edges != offsets[np.stack([owners, owners + 1])]
        edges, spans = edges[inner], np.nonzero(inner)[1]
        asked = np.bincount(owners, minlength=len(offsets) - 1) > 0
        agreed, voted = np.zeros((2, len(lengths)), np.float32)
        for ballot in self.ballots(range(len(self.ensemble.members)), False, asked):
            agrees = np.logical_and.reduceat(ballot[tokens] == wanted, firsts)
            if query.joins is not None:
                agrees[spans[query.joins[ballot[edges - 1], ballot[edges]]]] = False
            agreed += agrees
            voted += ballot[query.starts] >= 0
        shares: NDArray[np.float32] = agreed / voted
        return shares

    def ballots(
        self, members: range, marginals: bool, sequences: Mask | None = None
    ) -> Iterator[NDArray[Any]]:
        """These members' predictions on at least the flagged sequences."""
        models = self.ensemble.members
        if self.ensemble.specialties:
            for member in members:
                own = self._domains[self.ensemble.specialties[member]]
                own = own if sequences is None else own & sequences
                yield from predict_some([models[member]], self.request, own, marginals)
        elif self._is_small and not marginals:
            yield from self._all_ballots[members.start : members.stop]
        else:
            some = models[members.start : members.stop]
            yield from predict_some(some, self.request, sequences, marginals)

    def _count(self, stop_early: bool) -> Tally:
        vote, count = self.ensemble.vote, len(self.ensemble.members)
        tally, pending = vote.start(self.ensemble.agenda(self.request)), None
        # No majority is safe before more than half have voted.
        done, step = 0, count // 2 + 1 if stop_early else count
        while done < count and (pending is None or pending.any()):
            members = range(done, min(count, done + step))
            for ballot in self.ballots(members, vote.takes_marginals, pending):
                tally.add(ballot)
            done, step = members.stop, max(2, count // _CHECKS)
            if done < count:
                unsettled = ~tally.settled(count - done)
                pending = unsettled if pending is None else pending & unsettled
        return tally

    @property
    def _is_small(self) -> bool:
        return len(self.ensemble.members) * self.request.store.tokens <= _LABELS_AT_ONCE

    @cached_property
    def _all_ballots(self) -> list[NDArray[Any]]:
        return list(predict_some(self.ensemble.members, self.request, None))

    @cached_property
    def _domains(self) -> dict[str, Mask]:
        """For each specialty, the sequences that its members vote on."""
        store = self.request.store
        names, class_of = store.vocabulary.classes()
        numbers, domains = {name: number for number, name in enumerate(names)}, {}
        for name in dict.fromkeys(self.ensemble.specialties or ()):
            features = self.ensemble._weighted & (class_of == numbers.get(name, len(names)))
            domains[name] = sequence_sums(_core.tokens_with(store, features), store.offsets) > 0
        unclaimed = ~reduce(np.logical_or, domains.values())
        return {name: domain | unclaimed for name, domain in domains.items()}
