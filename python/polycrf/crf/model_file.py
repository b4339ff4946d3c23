"""The one model file: labels, feature names, members, and what their user needs beside them.

A table of weights is a bit for each weight and the values of those that are not zero. Members that
are edits of the same weights store those once.
"""

import json
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import reduce
from typing import Any

import numpy as np
from numpy.typing import NDArray

from polycrf import _core
from polycrf.errors import InputError
from polycrf.features.storage import vocabulary_arrays, vocabulary_of
from polycrf.files import Arrays, StrPath, damaged, inside, read_arrays, under, write_arrays

KIND = "model"
VERSION = 1


@dataclass(frozen=True, eq=False)
class ModelFile:
    """The content of a model file."""

    labels: tuple[str, ...]
    vocabulary: _core.Vocabulary
    members: Sequence[_core.Model]
    predictor: dict[str, Any]
    """What `Predictor.describe` gave."""
    user: dict[str, Any]
    """The JSON settings of the tagger or estimator, which is named by "kind"."""
    user_arrays: Arrays = field(default_factory=dict)
    prunable: bool = True
    """Whether features with no weight may be left out in writing."""

    def write(self, path: StrPath, *, named: bool = True) -> None:
        """Write the file, atomically. If not `named`, `read` must be given the vocabulary."""
        bases = bases_of(self.members)
        vocabulary, kept = self.vocabulary, None
        # An edit chooses weights by their feature's number, so then no feature may go.
        if named and self.prunable and not any(member.edits for member in self.members):
            kept = np.flatnonzero(reduce(np.logical_or, map(weighted_features, bases.values())))
            vocabulary = vocabulary.take(kept) if len(kept) < len(vocabulary) else vocabulary
        arrays = vocabulary_arrays(vocabulary) if named else {}
        arrays |= under("user", self.user_arrays)
        for number, base in enumerate(bases.values()):
            arrays |= {f"{number}/{name}": a for name, a in _model_arrays(base, kept).items()}
        numbers = {base: number for number, base in enumerate(bases)}
        meta = {
            "labels": self.labels,
            "members": [[numbers[member.base_id], member.edits] for member in self.members],
            "predictor": self.predictor,
            "user": self.user,
        }
        write_arrays(path, KIND, VERSION, meta | {"checksum": checksum(meta, arrays)}, arrays)

    @classmethod
    def read(cls, path: StrPath, vocabulary: _core.Vocabulary | None = None) -> "ModelFile":
        """Open and check a model file."""
        meta, arrays = read_arrays(path, KIND, VERSION)
        with checking(path):
            if meta.pop("checksum") != checksum(meta, arrays):
                raise damaged(path, KIND)
            if "names/text" in arrays:
                vocabulary = vocabulary_of(arrays)
            elif vocabulary is None:
                raise InputError("this is part of an experiment: use `polycrf experiment export`")
            numbers = sorted({number for number, _ in meta["members"]})
            _core.require_floats(
                8.0 * sum(len(a) for n, a in arrays.items() if n.endswith("/bits"))
            )
            bases = {number: _model_of(arrays, number, len(vocabulary)) for number in numbers}
            members = [with_edits(bases[number], edits) for number, edits in meta["members"]]
            own = inside("user", arrays)
            labels = tuple(meta["labels"])
            return cls(labels, vocabulary, members, meta["predictor"], meta["user"], own)


@contextmanager
def checking(path: StrPath) -> Iterator[None]:
    """Turns what goes wrong in making sense of a model file into an error that names it."""
    try:
        yield
    except InputError as error:
        raise (error if error.path else InputError(str(error), path)) from None
    except (ValueError, LookupError, TypeError, AttributeError, OverflowError) as error:
        raise damaged(path, KIND) from error


def checksum(meta: dict[str, Any], arrays: Arrays) -> int:
    """What shows damage to the content of a file of arrays."""
    summed = zlib.crc32(json.dumps(meta).encode())
    for name in sorted(arrays):
        summed = zlib.crc32(np.ascontiguousarray(arrays[name]).reshape(-1).data, summed)
    return summed


def bases_of(members: Sequence[_core.Model]) -> dict[int, _core.Model]:
    """The distinct unedited weights of these models, by `base_id`."""
    return {member.base_id: member.unedited() for member in members}


def with_edits(base: _core.Model, edits: Sequence[Sequence[Any]]) -> _core.Model:
    """`base` with another model's `edits`."""
    return reduce(lambda model, edit: model.edited(*edit), edits, base)


def weighted_features(model: _core.Model) -> NDArray[np.bool_]:
    """Which features have any weight."""
    used: NDArray[np.bool_] = np.einsum("fl->f", np.abs(model.state())) > 0
    used[model.edge_features()] = True
    return used


def _model_arrays(model: _core.Model, kept: NDArray[np.int64] | None) -> Arrays:
    state, edge_features = model.state(), model.edge_features()
    if kept is not None and len(kept) < len(state):
        state, edge_features = state[kept], np.searchsorted(kept, edge_features).astype(np.uint32)
    arrays: Arrays = {"transitions": model.transitions(), "edge_features": edge_features}
    for name, weights in {"state": state.ravel(), "edges": model.edges().ravel()}.items():
        present = weights != 0
        arrays |= {f"{name}/bits": np.packbits(present), f"{name}/values": weights[present]}
    return arrays


def _model_of(arrays: Arrays, number: int, features: int) -> _core.Model:
    def array(name: str) -> NDArray[Any]:
        return arrays[f"{number}/{name}"]

    def table(name: str, size: int) -> NDArray[np.float32]:
        bits, values = array(f"{name}/bits"), array(f"{name}/values")
        if len(bits) != (size + 7) // 8:
            raise ValueError("the table has another size")
        weights = np.zeros(size, np.float32)
        weights[np.unpackbits(bits, count=size).view(bool)] = values
        return weights

    transitions, edge_features = array("transitions"), array("edge_features")
    state = table("state", features * len(transitions))
    edges = table("edges", len(edge_features) * transitions.size)
    return _core.Model(state, transitions, edge_features, edges)
