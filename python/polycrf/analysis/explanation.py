"""Why a tagger gave each token its label (report 6.3.2).

A path's score is a sum of factors: one for each feature of each token, one for each transition,
and one for each feature that has transition weights of its own. A token's label is explained
against its rival: the best path on which the token has another label.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from math import fsum
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from polycrf import _core
from polycrf.analysis.mistakes import gold_labels
from polycrf.analysis.similarity import transition_name
from polycrf.analysis.weights import overall_weights
from polycrf.corpus import Corpus, Document
from polycrf.corpus.columns import Integers
from polycrf.crf import Constraints, Request, Targets
from polycrf.crf.training import Mask
from polycrf.ensemble import Weights
from polycrf.ensemble.voting import Poll
from polycrf.errors import InputError
from polycrf.tagger import Tagger
from polycrf.text.building import build_corpus
from polycrf.text.printing import aligned, visible

MAX_TOKENS = 2000
_TOKENS_KEPT = 64
_MOST_LISTED = 32
"""A class with more features than this on a token, as a word vector has, is one factor."""


class Factor(NamedTuple):
    """What one part of the model adds to the chosen path's score, and to the rival path's."""

    kind: str
    """"feature", "transition", or "transition feature"; among reasons also "sum"."""
    name: str
    score: float
    rival_score: float
    value: float = 1.0
    """The feature's value, by which its weights were multiplied."""
    group: str | None = None
    """The feature's class, under which its factors on one token are summed for display."""

    @property
    def lead(self) -> float:
        """How much it speaks for the label and against the runner-up."""
        return self.score - self.rival_score


@dataclass(frozen=True)
class Decision:
    """A token's label and runner-up, with their probabilities or shares of the vote."""

    token: str
    label: str
    probability: float
    runner_up: str
    runner_up_probability: float
    factors: list[Factor]
    """The token's features and the transition into it. All tokens' factors make up the score."""
    further: list[Factor]
    """What else differs on the rival path: the transition out, and other tokens."""
    votes: dict[str, int] | None = None
    """In an ensemble, how many members gave each label."""
    gold: str | None = None

    @property
    def margin(self) -> float:
        """The path's score less the rival path's."""
        return sum(factor.lead for factor in self.factors + self.further)

    def reasons(self, top: int | None = None) -> list[Factor]:
        """What makes up the margin, largest first. What is beyond `top` is summed in one."""
        listed = by_class(self.factors + self.further)
        if top is None or len(listed) <= top + 1:
            return listed
        return [*listed[:top], _summed(f"{len(listed) - top} more", listed[top:])]


@dataclass(frozen=True)
class Explanation:
    """The decisions on some tokens. In an ensemble, weights are the members' means."""

    decisions: list[Decision]

    @property
    def score(self) -> float:
        """The sum of all factors: the path's log probability, but for the normaliser."""
        return sum(factor.score for each in self.decisions for factor in each.factors)

    def to_dict(self) -> dict[str, Any]:
        tokens = [
            vars(each)
            | {part: [f._asdict() for f in getattr(each, part)] for part in ("factors", "further")}
            | {"margin": each.margin}
            for each in self.decisions
        ]
        return {"score": self.score, "tokens": tokens}

    def text(self, top: int | None = 5) -> str:
        """Each token's decision, with the `top` reasons for it."""
        blocks = [" ".join(f"{visible(d.token)} [{visible(d.label)}]" for d in self.decisions)]
        for each in self.decisions:
            heading = (
                f"{each.token}: {each.label} {each.probability:.1%}; runner-up {each.runner_up}"
                f" {each.runner_up_probability:.1%}; margin {each.margin:.2f}"
            )
            if each.votes:
                heading += "; votes " + ", ".join(f"{k} {n}" for k, n in each.votes.items())
            if each.gold not in (None, each.label):
                heading += f"; gold is {each.gold}"
            rows = [("", f"{f.lead:+.2f}", f.name) for f in each.reasons(top)]
            blocks.append(f"{visible(heading)}\n{aligned(rows, '<><')}".rstrip())
        return "\n\n".join([*blocks, f"The path's score is {self.score:.2f}."])

    def __str__(self) -> str:
        return self.text()


def explain(tagger: Tagger, text: str | Corpus, sentence: int | None = None) -> Explanation:
    """Explain the labels of a text or a small corpus, or of its sentence of that index.

    A sentence keeps its document around it, so it is labelled as in tagging all of them.
    """
    if isinstance(text, str):
        corpus = build_corpus([Document("1", text)], tagger.tokenizer).with_labels(None)
    else:
        corpus = text
    start, end = 0, corpus.token_count
    if sentence is not None:
        sentences = corpus.sequences["sentence"]
        if not 0 <= sentence < len(sentences):
            raise InputError(f"there is no such sentence: the data has {len(sentences):,}")
        document = corpus.document_of(sentences[sentence, 0])
        start, end = (sentences[sentence] - corpus.sequences["document"][document, 0]).tolist()
        corpus = corpus.take([document])
    if start == end:
        raise InputError("there is nothing to explain: the text has no token")
    if end - start > MAX_TOKENS:
        raise InputError(
            f"{end - start:,} tokens are more than the limit of {MAX_TOKENS:,} for an explanation:"
            " choose a sentence"
        )
    return Explanation(list(_decisions(tagger, corpus, range(start, end))))


def _decisions(tagger: Tagger, corpus: Corpus, tokens: range) -> Iterator[Decision]:
    request, labels, predictor = tagger.request(corpus), tagger.labels, tagger.predictor
    prediction = predictor.predict(request)
    path, shares = prediction.path.astype(np.intp), prediction.marginals()
    graph = _Graph(overall_weights(tagger), request, path)
    ballots = None
    if isinstance(prediction, Poll):
        ballots = np.array(list(prediction.ballots(range(len(predictor.members)), False)))
    gold = gold_labels(corpus, tagger.scheme)
    for token in tokens:
        rivals, votes = np.arange(len(labels)) != path[token], None
        if ballots is not None:
            cast = ballots[:, token]
            counts = np.bincount(cast[cast >= 0], minlength=len(labels))
            votes = {labels[at]: int(counts[at]) for at in np.argsort(-counts) if counts[at]}
            rivals &= counts == counts[rivals].max()
        rival = graph.rival(token, rivals)
        yield Decision(
            corpus.words[token],
            labels[path[token]],
            float(shares[token, path[token]]),
            labels[rival[token]],
            float(shares[token, rival[token]]),
            graph.factors(token, rival),
            graph.further(token, rival),
            votes,
            gold.strings(token, token + 1)[0] if gold and gold.known[token] else None,
        )


class _Graph:
    """The factors of a request's tokens, on the chosen `path` and on its rivals."""

    def __init__(self, weights: Weights, request: Request, path: Integers) -> None:
        self._weights, self._model, self._path = weights, weights.model(), path
        self._store, self._constraints = request.store, request.constraints or Constraints()
        self._offsets = request.store.offsets
        self._starts = set(self._offsets.tolist())
        self._classes, self._class_of = weights.vocabulary.classes()
        self._edge_of = np.full(len(weights.vocabulary), -1)
        self._edge_of[weights.edge_features] = np.arange(len(weights.edge_features))
        # A token's neighbours ask for its sequence and its features again.
        self._sequence = lru_cache(1)(lambda at: _core.take_sequences(request.store, [at]))
        self._features = lru_cache(_TOKENS_KEPT)(self._read_features)

    def rival(self, token: int, allowed: Mask) -> Integers:
        """The best path on which `token` has an `allowed` label. Only its sequence is decoded."""
        sequence, count = int(self._offsets.searchsorted(token, "right")) - 1, len(allowed)
        start, end = self._offsets[sequence : sequence + 2]
        path, ids = self._path[start:end], count + (np.arange(start, end) == token)
        targets = Targets(count, ids, np.stack([np.ones(count, bool), allowed]))
        constraints = replace(self._constraints, tokens=targets)
        best = _core.best_paths([self._model], self._sequence(sequence), constraints, 1)[0]
        # A vote may differ from the members' mean elsewhere too: only this stretch is the rival's.
        stretches, rival = np.cumsum(best == path), self._path.copy()
        rival[start:end] = np.where(stretches == stretches[token - start], best, path)
        return rival

    def factors(self, token: int, rival: Integers) -> list[Factor]:
        """The token's features, and the transition into it."""
        names, values, rows = self._features(token)
        scores, classes = self._state_scores(token, rival), self._class_of[rows]
        sizes, factors = np.bincount(classes), []
        for at in np.flatnonzero(sizes[classes] <= _MOST_LISTED).tolist():
            own, other = scores[:, at].tolist()
            group = self._classes[classes[at]]
            factors.append(Factor("feature", names[at], own, other, float(values[at]), group))
        for number in np.flatnonzero(sizes > _MOST_LISTED).tolist():
            own, other = scores[:, classes == number].sum(axis=1).tolist()
            name = f"{self._classes[number]}, {sizes[number]} features"
            factors.append(Factor("feature", name, own, other))
        return factors + self._transitions(token, rival)

    def further(self, token: int, rival: Integers) -> list[Factor]:
        """The transition out of the token, and the sum of all else that differs."""
        changed = np.flatnonzero(self._path != rival).tolist()
        onward, rest = [], []
        for other in sorted({*changed, changed[-1] + 1} - {token, len(rival)}):
            if other in changed:
                sums = self._state_scores(other, rival).sum(axis=1)
                rest.append(Factor("sum", "features", *sums.tolist()))
            for factor in self._transitions(other, rival):
                if other == token + 1:
                    group = factor.group and f"then {factor.group}"
                    onward.append(factor._replace(name=f"then {factor.name}", group=group))
                else:
                    rest.append(factor)
        rest = [factor for factor in rest if factor.lead]
        return [*onward, _summed("neighbours that would change too", rest)] if rest else onward

    def _read_features(self, token: int) -> tuple[list[str], NDArray[np.float64], Integers]:
        """The names, values and numbers of a token's features."""
        features = self._store.features(token, token + 1)[0]
        names, values = [name for name, _ in features], np.array([value for _, value in features])
        return names, values, np.array(list(map(self._weights.vocabulary.find, names)), np.intp)

    def _state_scores(self, token: int, rival: Integers) -> NDArray[np.float64]:
        """`[2, feature]`: what each of the token's features adds to the path, and to the rival."""
        _, values, rows = self._features(token)
        return values * self._weights.state[rows][:, [self._path[token], rival[token]]].T

    def _transitions(self, token: int, rival: Integers) -> list[Factor]:
        """The transition into the token, and its features' own weights for that."""
        if token in self._starts:
            return []
        weights, (names, values, rows) = self._weights, self._features(token)
        pairs = [self._path[token - 1], rival[token - 1]], [self._path[token], rival[token]]
        into, instead = (
            transition_name(weights.labels[a], weights.labels[b])
            for a, b in zip(*pairs, strict=True)
        )
        own, other = weights.transitions[pairs].tolist()
        factors = [Factor("transition", f"{into}, not {instead}", own, other)]
        for at in np.flatnonzero(self._edge_of[rows] >= 0).tolist():
            value, row = float(values[at]), rows[at]
            own, other = (value * weights.edges[self._edge_of[row]][pairs]).tolist()
            group = f"{self._classes[self._class_of[row]]} with {into}"
            name = f"{names[at]} with {into}"
            factors.append(Factor("transition feature", name, own, other, value, group))
        return factors


def by_class(factors: Iterable[Factor]) -> list[Factor]:
    """The factors that take a side, largest first. Those of one class become one."""
    groups: dict[str, list[Factor]] = {}
    for factor in factors:
        if factor.lead:
            groups.setdefault(factor.group or factor.name, []).append(factor)
    summed = (
        own[0] if len(own) == 1 else _summed(f"{group}, {len(own)} features", own)
        for group, own in groups.items()
    )
    return sorted(summed, key=lambda factor: -abs(factor.lead))


def _summed(name: str, factors: Sequence[Factor]) -> Factor:
    return Factor("sum", name, fsum(f.score for f in factors), fsum(f.rival_score for f in factors))
