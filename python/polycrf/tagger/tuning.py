"""The default recipe: one CRF, whose penalty, recall bias and confidences are tuned.

docs/accuracy.md has the measurements behind it.
"""

from dataclasses import dataclass, fields, replace
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import NDArray

from polycrf import _core
from polycrf.corpus import Corpus, Labels, Scheme
from polycrf.crf import Job, Settings, Single, SpanQuery, derive_seed
from polycrf.errors import InputError
from polycrf.evaluation import Scorer
from polycrf.features import Combination, Strategy
from polycrf.features.informal import BIAS
from polycrf.tagger.preparing import Prepared, labels_to_learn, prepare
from polycrf.tagger.tagger import Tagger

MISSED, MISLABELLED, SPURIOUS = 4.0, 3.0, 2.0
"""The margins by which the true label should beat another in training (Gimpel and Smith 2010)."""
STRENGTHS = ((3.0, 0.03), (0.3, 0.08), (10.0, 0.02))
"""The pairs of c2 and AdaGrad's step that are tried. The first serves where nothing is tuned."""
BIASES = np.arange(-6, 13) / 2
SCALES = 2 ** (np.arange(-8, 3) / 4)

_EPOCHS, _MOST_EPOCHS, _TOKENS_SEEN = 8, 40, 200_000
_HELD_OUT = 0.15
_ENOUGH_ENTITIES, _ENOUGH_THREADS = 50, 20
_MOST_BILOU_LABELS = 50
_MOST_TOKENS_SIDE_BY_SIDE = 1_000_000  # Larger fits take turns, so that only one is in memory.
_MAX_BIAS = 100
_OF_LBFGS = {"num_memories", "epsilon", "delta", "period"}


@dataclass(frozen=True)
class Choice:
    """What is tuned. All weights are multiplied by `scale`, which changes only confidences."""

    strength: tuple[float, float] = STRENGTHS[0]
    recall_bias: float = 0.0
    scale: float = 0.7


def is_tunable(features: Strategy) -> bool:
    """Whether these features hold the informal set's BIAS, which the recall bias is a weight of."""
    return (
        any(map(is_tunable, features.parts))
        if isinstance(features, Combination)
        else features == BIAS
    )


def tune(corpus: Corpus, dev: Corpus | None, bias: float | None, options: dict[str, Any]) -> Tagger:
    """A tagger by the default recipe. `bias` and the `options` of `prepare` are obeyed."""
    if not (bias is None or (isinstance(bias, Real) and abs(bias) <= _MAX_BIAS)):
        raise InputError(f"the recall bias must be a number from -100 to 100, not {bias!r}")
    if dev is not None and dev.labels is None:
        raise InputError("there is nothing to tune on: the dev data has no labels")
    labels = getattr(corpus, "labels", None)
    if labels is not None and len(labels.names) <= _MOST_BILOU_LABELS:
        options = {"scheme": Scheme.BILOU} | options
    scheme = labels_to_learn(corpus, options.get("scheme", Scheme.IOB2)).scheme
    if bias and scheme is Scheme.PLAIN:
        raise InputError("a recall bias needs entity labels, such as B-PER and O")
    if dev is not None and _entities(dev) >= _ENOUGH_ENTITIES:
        whole = Trainer.of(corpus, options)
        return whole.tagger(*whole.search(dev, bias), "dev")
    # The features of the part are gone before those of the whole take their memory.
    tuned = _tuned_on_part(corpus, bias, options)
    scale = 1.0 if scheme is Scheme.PLAIN else Choice.scale
    choice, whole = (
        tuned or Choice(recall_bias=float(bias or 0), scale=scale),
        Trainer.of(corpus, options),
    )
    return whole.tagger(whole.fit(choice.strength), choice, "held-out" if tuned else None)


def _tuned_on_part(corpus: Corpus, bias: float | None, options: dict[str, Any]) -> Choice | None:
    """The choice that does best on a held-out part, if that has enough entities to judge by."""
    if _entities(corpus) * _HELD_OUT < _ENOUGH_ENTITIES:
        return None
    rest, held = _split(corpus, options.get("seed", 0))
    if held is None or _entities(held) < _ENOUGH_ENTITIES:
        return None
    return Trainer.of(rest, options).search(held, bias)[1]


@dataclass(frozen=True, eq=False)
class Trainer:
    """Fits the recipe's CRFs to one corpus. The `given` settings replace the recipe's own."""

    prepared: Prepared
    given: dict[str, Any]

    @classmethod
    def of(cls, corpus: Corpus, options: dict[str, Any]) -> "Trainer":
        """The trainer for these options of `prepare`."""
        given = {own.name: options[own.name] for own in fields(Settings) if own.name in options}
        return cls(prepare(corpus, **options), given)

    @property
    def has_entities(self) -> bool:
        """Whether the labels mark entities, and so begin with O."""
        return self.prepared.labels.scheme is not Scheme.PLAIN

    def job(self, strength: tuple[float, float]) -> Job:
        """The job for a pair of c2 and step."""
        whole, (c2, step) = self.prepared.task.job, strength
        usual = "lbfgs" if self.given.keys() & _OF_LBFGS else "adagrad"
        own = {"algorithm": self.given.get("algorithm", usual), "c2": c2}
        if own["algorithm"] == "adagrad":
            epochs = min(max(_TOKENS_SEEN // whole.store.tokens, _EPOCHS), _MOST_EPOCHS)
            own |= {"learning_rate": step, "max_iterations": epochs}
        costs = _costs(whole.targets.count) if self.has_entities else None
        return replace(whole, settings=Settings(**own | self.given), costs=costs)

    def fit(self, strength: tuple[float, float]) -> Single:
        """One CRF."""
        return Single.of(self.prepared.task.fit(self.job(strength)))

    def search(self, dev: Corpus, bias: float | None) -> tuple[Single, Choice]:
        """The CRF and the choice that do best on `dev`."""
        task = self.prepared.task
        strengths = STRENGTHS[:1] if "c2" in self.given else STRENGTHS
        if task.job.store.tokens > _MOST_TOKENS_SIDE_BY_SIDE:
            fits = [task.fit(self.job(strength)) for strength in strengths]
        else:
            fits = task.fit_all(len(strengths), lambda at: self.job(strengths[at]))
        judge = Judge(self.prepared.tagger(Single.of(fits[0])), dev)
        biases = BIASES if bias is None and self.has_entities else np.array([bias or 0.0])
        curves: list[NDArray[np.float64]] = []
        for fit in fits:
            task.progress("Tuning", len(curves), len(fits))
            curves.append(judge.curve(fit.model, biases))
        best, at = np.unravel_index(np.argmax(curves), np.shape(curves))
        scale = judge.scale(fits[best].model, biases[at]) if self.has_entities else 1.0
        return Single.of(fits[best]), Choice(strengths[best], float(biases[at]), scale)

    def tagger(self, single: Single, choice: Choice, tuned_on: str | None) -> Tagger:
        """The tagger around a CRF, with the choice applied and recorded."""
        task = self.prepared.task
        prepared = replace(self.prepared, task=replace(task, job=self.job(choice.strength)))
        model = _adjusted(single.model, task.job.store.vocabulary, choice.recall_bias, choice.scale)
        tagger = prepared.tagger(replace(single, model=model))
        facts = {"tuned_on": tuned_on, "recall_bias": choice.recall_bias, "scale": choice.scale}
        return replace(tagger, training=tagger.training | facts)


class Judge:
    """Scores a tagger's possible weights on held-out data."""

    def __init__(self, tagger: Tagger, gold: Corpus) -> None:
        self._tagger, self._gold, self._scorer = tagger, gold, Scorer(gold)
        self._request = tagger.request(gold)

    def curve(self, model: _core.Model, biases: NDArray[np.float64]) -> NDArray[np.float64]:
        """Entity F1, or accuracy for plain tags, at each bias; smoothed, as it is noisy."""
        plain, scores = self._tagger.scheme is Scheme.PLAIN, []
        for bias in biases:
            found = self._scorer.score(self._labels(self._adjusted(model, bias)))
            scores.append(found.accuracy if plain else found.entity.f1)
        smooth = np.convolve(np.pad(scores, 2, "edge"), np.array([1, 2, 3, 2, 1]) / 9, "valid")
        return np.asarray(smooth - 1e-6 * np.abs(biases))  # Of equals, the least bias wins.

    def scale(self, model: _core.Model, bias: float) -> float:
        """The scale at which confidences come closest to the truth (Brier score)."""
        labels = self._labels(self._adjusted(model, bias))
        pair = self._scorer.pair(labels)
        found, gold = pair.predicted_entities, pair.gold_entities
        right = set(zip(gold.starts, gold.ends, gold.types, strict=True))
        truths = [own in right for own in zip(found.starts, found.ends, found.types, strict=True)]
        query = SpanQuery(labels.ids, found.starts, found.ends, self._tagger.joins)

        def error(scale: float) -> float:
            prediction = self._adjusted(model, bias, scale).predict(self._request)
            return float(((prediction.confidences(query) - truths) ** 2).sum())

        # Data that the model gets all right would otherwise make it sure of everything.
        return float(min(SCALES, key=error)) if 0 < sum(truths) < len(truths) else Choice.scale

    def _adjusted(self, model: _core.Model, bias: float, scale: float = 1.0) -> Single:
        return Single(_adjusted(model, self._tagger.vocabulary, bias, scale))

    def _labels(self, single: Single) -> Labels:
        path = single.predict(self._request).path.astype(np.int32)
        return Labels(self._tagger.labels, path, self._tagger.scheme)


def _adjusted(
    model: _core.Model, vocabulary: _core.Vocabulary, bias: float, scale: float
) -> _core.Model:
    """The model with `bias` taken from the score of O on every token, and then scaled."""
    state = model.state()
    state[vocabulary.find(BIAS.name), 0] -= bias
    state *= scale
    return _core.Model(
        state, model.transitions() * scale, model.edge_features(), model.edges() * scale
    )


def _costs(labels: int) -> NDArray[np.float64]:
    costs = np.full((labels, labels), MISLABELLED)
    costs[:, 0], costs[0, :] = MISSED, SPURIOUS
    np.fill_diagonal(costs, 0)
    return costs


def _entities(corpus: Corpus) -> int:
    """How many entities there are to judge by; with plain tags, each token is one."""
    return 0 if corpus.labels is None else len(corpus.labels.spans(corpus.sequences["sentence"]))


def _split(corpus: Corpus, seed: int) -> tuple[Corpus, Corpus | None]:
    """The part to train on and the part to tune on: by thread if possible, as names recur there."""
    graph = corpus.threads.get("reply")
    threads = len(corpus.documents) if graph is None else len(np.unique(graph.thread_ids()))
    if threads < _ENOUGH_THREADS and len(corpus.sequences["sentence"]) < _ENOUGH_THREADS:
        return corpus, None
    by = "thread" if threads >= _ENOUGH_THREADS else "sentence"
    rest, held = corpus.split((1 - _HELD_OUT, _HELD_OUT), by=by, seed=derive_seed(seed, "tuning"))
    return (rest, held) if _entities(rest) > _entities(held) else (corpus, None)
