"""What is known of English words before any training: clusters, frequencies and vectors.

The clusters and frequencies are those of spacy-lookups-data, whose JSON is compiled once into a
mapped file in the cache folder. The vectors come with polycrf, for the lexicon's commoner words.
"""

import gzip
import json
import os
import zlib
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from enum import IntEnum
from functools import cache, cached_property
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from polycrf import _core
from polycrf.corpus.columns import Integers
from polycrf.errors import InputError
from polycrf.files import Arrays, read_arrays, write_arrays

VECTORS = Path(__file__).parent.parent / "data" / "english.vectors"
VECTORS_KIND, VERSION = "table of vectors", 1
UNSEEN = -20.5
"""The log-probability of a spelling that the lexicon lacks; its rarest have -19.5."""

_KIND = "lexicon"
_INSTALL = "pip install spacy-lookups-data==1.0.5"
_STEPS = 12  # of a stored frequency, to the nat


class Case(IntEnum):
    """How a word is written, as `_core.word_cases` numbers it."""

    LOWER = 0
    TITLE = 1
    UPPER = 2
    MIXED = 3
    INITIAL = 4
    HANDLE = 5
    NUMBER = 6
    SYMBOL = 7


SPELLINGS = np.array([0, 1, 2, 1, 2, 0, 0, 0])
"""For each case, the lexicon's spelling: lower case, capitalised or upper case."""


def find_keys(keys: NDArray[np.uint64], wanted: NDArray[np.uint64]) -> NDArray[np.int64]:
    """The place of each wanted key among the ascending `keys`, or -1."""
    order = np.argsort(wanted)  # A search in order stays in the processor's cache.
    places = np.empty(len(wanted), np.int64)
    places[order] = np.searchsorted(keys, wanted[order])
    return np.where(keys.take(places, mode="clip") == wanted, places, -1)


@dataclass(frozen=True, eq=False)
class Lexicon:
    """A row for each word in lower case. The last row, -1, is for unknown words."""

    keys: NDArray[np.uint64]
    frequencies: NDArray[np.uint8]
    """`[row, spelling]`, in steps above `UNSEEN`."""
    clusters: NDArray[np.uint16]
    """`[row, spelling]`, as places in `paths`; 0 is none."""
    paths: NDArray[np.int64]
    """Each Brown cluster's path from the root, lowest bit first."""

    def find(self, lower_case: Sequence[str]) -> NDArray[np.int64]:
        """The row of each word."""
        return find_keys(self.keys, _core.word_keys(lower_case))

    def log_probabilities(self, rows: Integers) -> NDArray[np.float64]:
        """`[word, spelling]`."""
        return self.frequencies[rows] / _STEPS + UNSEEN

    def vectors(self, rows: Integers) -> tuple[NDArray[np.float32], NDArray[np.int64]]:
        """A table of the vectors that these rows have, and each row's place in it, or -1."""
        numbers, codes, centres = self._quantized
        found = numbers[rows]
        known = found >= 0
        # Each byte of a word's code chooses the centre for one group of dimensions.
        chosen = codes[found[known]] + np.arange(codes.shape[1]) * centres.shape[1]
        table = centres.reshape(-1, centres.shape[2]).take(chosen, axis=0)
        width = len(centres) * centres.shape[2]
        return table.reshape(-1, width), np.where(known, np.cumsum(known) - 1, -1)

    @cached_property
    def _quantized(self) -> tuple[NDArray[Any], ...]:
        meta, arrays = _vectors()
        if meta["lexicon"] != sources_checksum():
            raise InputError(f"the informal features need other word tables: {_INSTALL}")
        rows = np.flatnonzero(np.unpackbits(arrays["present"]).view(bool))
        numbers = np.full(len(self.frequencies), -1, np.int32)
        numbers[rows] = np.arange(len(rows))
        return numbers, arrays["codes"], arrays["centres"]


def cache_folder() -> Path:
    """Where polycrf keeps what it can make again: `POLYCRF_CACHE`, or the user's cache."""
    from platformdirs import user_cache_path

    return Path(os.environ.get("POLYCRF_CACHE") or user_cache_path("polycrf", appauthor=False))


@cache
def english() -> Lexicon:
    """The lexicon. If the cache cannot be written, each process compiles it."""
    path = cache_folder() / f"english-{VERSION}-{sources_checksum()}.lexicon"
    with suppress(OSError, InputError):
        meta, arrays = read_arrays(path, _KIND, VERSION)
        if meta.get("checksum") == _checksum(arrays):
            return Lexicon(**arrays)
    arrays = _compile()
    with suppress(OSError):
        path.parent.mkdir(parents=True, exist_ok=True)
        write_arrays(path, _KIND, VERSION, {"checksum": _checksum(arrays)}, arrays)
    return Lexicon(**arrays)


def tables_checksum() -> str:
    """What a model records of the tables that it needs and does not carry."""
    return f"{sources_checksum()}-{_vectors()[0]['checksum']}"


def check_tables(recorded: str) -> None:
    """Fail unless the installed tables are those with this `tables_checksum`."""
    if recorded != tables_checksum():
        raise InputError(
            f"this was made with other word tables ({recorded}) than are installed"
            f" ({tables_checksum()}): {_INSTALL}, or train again"
        )


@cache
def sources_checksum() -> str:
    """The checksum of the tables of spacy-lookups-data."""
    return "".join(f"{zlib.crc32(path.read_bytes()):08x}" for path in _sources())


def _sources() -> list[Path]:
    found = find_spec("spacy_lookups_data")
    if found is None or found.origin is None:
        raise InputError(f"the informal features need word tables: {_INSTALL}")
    folder = Path(found.origin).parent / "data"
    return [folder / f"en_lexeme_{name}.json.gz" for name in ("prob", "cluster")]


@cache
def _vectors() -> tuple[dict[str, Any], Arrays]:
    return read_arrays(VECTORS, VECTORS_KIND, VERSION)


def _checksum(arrays: Arrays) -> list[int]:
    return [zlib.crc32(arrays[name].data) for name in sorted(arrays)]


def _compile() -> Arrays:
    probabilities, paths = (json.loads(gzip.decompress(path.read_bytes())) for path in _sources())
    words = list(probabilities)
    steps = np.rint((np.fromiter(probabilities.values(), float) - UNSEEN) * _STEPS)
    distinct, clusters = np.unique(np.fromiter(map(paths.get, words), int), return_inverse=True)
    keys, rows = np.unique(_core.word_keys(list(map(str.lower, words))), return_inverse=True)
    cells = rows * 3 + SPELLINGS[_core.word_cases(words)]
    # Of McCoy and Mccoy, the commoner fills the cell.
    order = np.argsort(-steps, kind="stable")
    chosen = order[np.unique(cells[order], return_index=True)[1]]
    arrays: Arrays = {"keys": keys, "paths": distinct.astype(np.int64)}
    for name, values, kind in (("frequencies", steps, "u1"), ("clusters", clusters, "u2")):
        arrays[name] = np.zeros((len(keys) + 1, 3), kind)
        arrays[name].flat[cells[chosen]] = values[chosen]
    return arrays
