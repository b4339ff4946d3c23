"""From a trained ensemble to one CRF."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any, TypeVar

import numpy as np

from polycrf.corpus import Corpus, Scheme
from polycrf.crf import Targets
from polycrf.ensemble.weighing import (
    Evidence,
    Pooled,
    given_weights,
    named_experts,
    trained_weights,
    weight_facts,
    weighted_sum,
)
from polycrf.errors import InputError
from polycrf.estimator import CRF
from polycrf.estimator.inputs import read_labelled
from polycrf.tagger.tagger import Tagger

_Model = TypeVar("_Model", Tagger, CRF)


def pool(
    model: _Model,
    data: Any = None,
    y: Iterable[Iterable[str]] | None = None,
    *,
    weights: str | Sequence[float] | Mapping[str, float] | None = None,
    prior: float = 0.0,
) -> _Model:
    """A copy of a trained ensemble in which the members are pooled into one CRF.

    `data` is held out: a labelled corpus for a tagger, or `X` with `y` for a `CRF`. Unless
    `weights` are given, they are trained on it, with `prior` as in `Pool`, or are uniform.
    """
    if not isinstance(model, Tagger) and not hasattr(model, "predictor_"):
        raise InputError("pool takes a tagger or a fitted CRF; to train a pool, use Pool")
    if isinstance(weights, str) and weights != "uniform":
        if weights != "held-out":
            raise InputError(f"pool's weights are uniform, held-out or numbers, not {weights!r}")
        if data is None:
            raise InputError("held-out weights need data to train on: give pool(model, data)")
        weights = None
    experts = named_experts(model.predictor if isinstance(model, Tagger) else model.predictor_)
    evidence, models = None if data is None else _evidence(model, data, y), list(experts.values())
    if evidence is not None and weights is None:
        chosen = trained_weights(models, evidence, prior)
    elif prior:
        raise InputError("a prior needs weights that are trained: give data, and no weights")
    else:
        chosen = given_weights("uniform" if weights is None else weights, list(experts))
    facts = weight_facts(experts, chosen, evidence, "held-out")
    predictor = Pooled(weighted_sum(models, chosen), facts)
    if isinstance(model, Tagger):
        return replace(model, predictor=predictor)
    return model.with_predictor(predictor, model.vocabulary_)


def _evidence(model: Tagger | CRF, data: Any, y: Iterable[Iterable[str]] | None) -> Evidence:
    # A label that the model lacks says nothing of its experts, and so counts as unknown.
    if not isinstance(model, Tagger):
        store, lists = read_labelled(
            data, [] if y is None else y, {}, model.vocabulary_, threads=model.threads
        )
        targets = lists.targets(model.classes_ or (), strict=False)
        return Evidence(store, targets, threads=model.threads)
    if not isinstance(data, Corpus) or data.labels is None:
        raise InputError("a tagger's weights are trained on a labelled corpus")
    store, names, labels = model.request(data).store, model.labels, data.labels
    if model.scheme is not Scheme.PLAIN:
        labels = labels.to_scheme(model.scheme, data.sequences["sentence"])
    foreign = [name for name in labels.names if name not in names]
    labels = labels.with_names([*names, *foreign])
    sets = np.vstack([np.ones((len(foreign), len(names)), bool), labels.sets[:, : len(names)]])
    sets[~sets.any(axis=1)] = True
    return Evidence(store, Targets(len(names), labels.ids, sets), threads=model.threads)
