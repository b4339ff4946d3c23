"""From what a model file says of its predictor back to the predictor."""

from collections.abc import Callable, Sequence
from typing import Any

from polycrf import _core
from polycrf.crf import ModelFile, Predictor, Single
from polycrf.ensemble.codes import Coded
from polycrf.ensemble.nbest import PathVoters
from polycrf.ensemble.voting import Ensemble
from polycrf.ensemble.weighing import Pooled
from polycrf.errors import InputError

_KINDS: dict[str, Callable[[Sequence[_core.Model], dict[str, Any]], Predictor]] = {
    "single": lambda members, facts: Single(members[0], facts),
    "pool": lambda members, facts: Pooled(members[0], facts),
    "coded": Coded.restore,
}


def restore_predictor(file: ModelFile) -> Predictor:
    """The predictor that described itself in `file`."""
    facts = dict(file.predictor)
    kind = facts.pop("kind")
    if kind == "vote":
        return Ensemble.restore(file.members, file.labels, facts)
    if kind == "nbest":
        return PathVoters.restore(file.members, file.labels, facts)
    if kind not in _KINDS:
        raise InputError(f"a model of the kind {kind!r} needs a later polycrf: upgrade it")
    return _KINDS[kind](file.members, facts)
