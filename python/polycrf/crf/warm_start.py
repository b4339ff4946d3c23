"""Training on from a model whose features and labels differ from the job's."""

from collections.abc import Sequence
from dataclasses import replace
from typing import TypeAlias

import numpy as np

from polycrf import _core
from polycrf.crf.training import Task

_Names: TypeAlias = tuple[_core.Vocabulary, Sequence[str]]


def warm_started(
    task: Task,
    model: _core.Model,
    vocabulary: _core.Vocabulary,
    labels: Sequence[str],
    *,
    anchored: bool = False,
) -> Task:
    """The task, starting from `model`, whose `vocabulary` and `labels` are matched by name.

    What is new starts at zero, and what the task lacks is dropped: to keep every old feature, grow
    the task's store from `vocabulary`. If `anchored`, the penalties pull towards the old weights,
    which then stay where the new data says nothing; otherwise the optimum is that of a cold start.
    """
    start = carried_over(model, (vocabulary, labels), (task.job.store.vocabulary, task.labels))
    return replace(task, job=replace(task.job, start=start, anchored=anchored))


def carried_over(model: _core.Model, own: _Names, other: _Names) -> _core.Model:
    """`model`, which has its `own` features and labels, over the `other` ones."""
    (vocabulary, labels), (features, other_labels) = own, other
    number, count = {name: at for at, name in enumerate(other_labels)}, len(other_labels)
    old = np.flatnonzero([name in number for name in labels])
    new = np.array([number[labels[at]] for at in old.tolist()], np.intp)
    moved = features.find_all(vocabulary)
    kept = np.flatnonzero(moved >= 0)
    edge_features = moved[model.edge_features()]
    edges_kept = np.argsort(edge_features)[np.count_nonzero(edge_features < 0) :]

    _core.require_floats(2.0 * count * (len(features) + count * len(edges_kept)))
    state = np.zeros((len(features), count), np.float32)
    state[np.ix_(moved[kept], new)] = model.state()[np.ix_(kept, old)]
    transitions = np.zeros((count, count), np.float32)
    transitions[np.ix_(new, new)] = model.transitions()[np.ix_(old, old)]
    edges = np.zeros((len(edges_kept), count, count), np.float32)
    edges[:, new[:, None], new] = model.edges()[np.ix_(edges_kept, old, old)]
    return _core.Model(state, transitions, edge_features[edges_kept], edges)
