"""Reading a model that CRFsuite wrote. All numbers are little-endian."""

import struct
from pathlib import Path

import numpy as np

from polycrf import _core
from polycrf.crf import ModelFile
from polycrf.crf.model_file import KIND, checking
from polycrf.errors import InputError
from polycrf.files import StrPath, damaged

_MAGIC = b"lCRF"
_KIND_AND_VERSION = b"FOMC", 100
# Magic, file size, kind, version, an unused count, labels, attributes, and where three parts start.
_HEADER = struct.Struct("<4sI4sIIIIIII")
_WEIGHTS_HEADER = struct.Struct("<4sII")
# A weight of kind 0 is an attribute's, and one of kind 1 a transition from the label `source`.
_WEIGHT = np.dtype([("kind", "<u4"), ("source", "<u4"), ("label", "<u4"), ("weight", "<f8")])
# Magic, size, flags, byte order, count, and where the offsets of the records start.
_NAMES_HEADER = struct.Struct("<4sIIIII")


def is_crfsuite(path: StrPath) -> bool:
    """Whether the file begins as CRFsuite's models do."""
    with Path(path).open("rb") as file:
        return file.read(len(_MAGIC)) == _MAGIC


def read_crfsuite(path: StrPath) -> ModelFile:
    """The model, as the estimator would have saved it."""
    content = Path(path).read_bytes()
    with checking(path):
        try:
            return _parse(content)
        except struct.error as error:
            raise damaged(path, KIND) from error


def _parse(content: bytes) -> ModelFile:
    _, size, kind, version, _, count, attributes, *starts = _HEADER.unpack_from(content)
    if (kind, version) != _KIND_AND_VERSION:
        raise InputError(f"this CRFsuite model has version {version}, and polycrf reads 100")
    magic, _, weight_count = _WEIGHTS_HEADER.unpack_from(content, starts[0])
    if size != len(content) or magic != b"FEAT":
        raise ValueError("the parts are not where the header says")
    if not 0 < count <= _core.MAX_LABELS:
        raise InputError(f"this model has {count:,} labels, and needs 1 to {_core.MAX_LABELS:,}")
    labels = tuple(name.decode() for name in _names(content, starts[1], count))
    builder = _core.Builder()
    builder.add_items("attributes", [_names(content, starts[2], attributes)], [0], "")
    vocabulary = builder.finish([0, 1]).vocabulary
    if len(vocabulary) != attributes or len(set(labels)) != count:
        raise ValueError("a name is listed twice")

    weights = np.frombuffer(content, _WEIGHT, weight_count, starts[0] + _WEIGHTS_HEADER.size)
    _core.require_floats(2.0 * attributes * count)
    tables = [np.zeros((rows, count), np.float32) for rows in (attributes, count)]
    for number, table in enumerate(tables):
        own = weights[weights["kind"] == number]
        table[own["source"], own["label"]] = own["weight"].clip(-1e30, 1e30)
    model = _core.Model(tables[0], tables[1], [], [])
    return ModelFile(labels, vocabulary, [model], {"kind": "single"}, {"kind": "estimator"})


def _names(content: bytes, start: int, count: int) -> list[bytes]:
    """A table's names by number. A record is its number, its length, and text that ends in NUL."""
    magic, size, _, _, listed, index = _NAMES_HEADER.unpack_from(content, start)
    if magic != b"CQDB" or listed != count:
        raise ValueError("this is not the table of names")
    table = content[start : start + size]
    records = np.frombuffer(table, "<u4", count, index).astype(np.int64)
    heads = np.frombuffer(table, np.uint8)[records[:, None] + np.arange(8)].view("<u4")
    if (heads[:, 0] != np.arange(count)).any() or heads[:, 1].sum(dtype=np.int64) > len(table):
        raise ValueError("the records do not fit the table")
    ends = records + 7 + heads[:, 1]
    return list(map(table.__getitem__, map(slice, (records + 8).tolist(), ends.tolist())))
