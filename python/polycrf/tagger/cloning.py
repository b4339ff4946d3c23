"""Edited clones of a tagger that is already trained (report 6.4)."""

from dataclasses import replace

import numpy as np

from polycrf.checks import check_type
from polycrf.corpus import Corpus, Scheme
from polycrf.crf import Job, Targets, Task, derive_seed
from polycrf.ensemble import Clones, Knockout
from polycrf.ensemble.clones import voters
from polycrf.ensemble.edits import RandomEdit
from polycrf.errors import InputError
from polycrf.tagger.preparing import labels_to_learn
from polycrf.tagger.tagger import Tagger


def clone(
    tagger: Tagger, recipe: Knockout | Clones, corpus: Corpus | None = None, *, seed: int = 0
) -> Tagger:
    """The ensemble that `recipe` makes of a tagger's CRF, or of each member, with no training.

    Edits other than `Drop`, `FlipSigns` and `Scale` need `corpus`, the data that it trained on.
    """
    check_type(tagger, Tagger, "a tagger, as polycrf.load gives")
    if not isinstance(recipe, Knockout | Clones) or getattr(recipe, "of", None) is not None:
        raise InputError("a trained model is cloned by Knockout, or by Clones without `of`")
    if corpus is not None:
        targets = _targets(tagger, corpus)
    elif isinstance(recipe, Knockout) or all(isinstance(e, RandomEdit) for e in recipe.edits):
        corpus, targets = Corpus.from_sentences([]), Targets(len(tagger.labels), np.zeros(0, int))
    else:
        raise InputError("these edits need the training data: give clone(tagger, recipe, corpus)")
    job = Job(tagger.request(corpus).store, targets, seed=derive_seed(seed))
    task = Task(job, tagger.labels, tagger.constraints, corpus, tagger.threads)
    return replace(tagger, predictor=recipe.clone(task, voters(tagger.predictor)))


def _targets(tagger: Tagger, corpus: Corpus) -> Targets:
    given = labels_to_learn(corpus, Scheme.IOB2 if tagger.scheme is Scheme.PLAIN else tagger.scheme)
    if unknown := sorted(set(given.names) - set(tagger.labels)):
        raise InputError(f"the model has no label {unknown[0]}: give the data that it trained on")
    labels = given.with_names(tagger.labels)
    return Targets(len(labels.names), labels.ids, labels.sets)
