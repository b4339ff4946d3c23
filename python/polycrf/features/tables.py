"""A user's own word clusters and word vectors. A model carries them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import chain, islice, repeat
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike, NDArray

from polycrf import _core
from polycrf.corpus import Column
from polycrf.errors import InputError
from polycrf.features.categories import TELLING, through
from polycrf.features.composition import Window
from polycrf.features.description import storable
from polycrf.features.extraction import Extraction
from polycrf.features.lexicon import find_keys
from polycrf.files import StrPath
from polycrf.formats.source import Source

_DEPTHS = (4, 6, 10, 20)
_LENGTH = 3  # of a typical vector; it weighs vectors against features of value 1
_LINES_AT_ONCE = 4096


@storable
@dataclass(frozen=True, eq=False, repr=False)
class Clusters:
    """OWN-CLUSTER(cluster) on each word that has one. Make it with `of` or `read`.

    If all clusters are paths of 0 and 1, as Brown's are, their beginnings are features too.
    """

    keys: NDArray[np.uint64]
    clusters: NDArray[np.uint32]
    names: tuple[str, ...]

    @classmethod
    def of(cls, clusters: Mapping[str, object]) -> Window:
        """The features of a cluster for each word, on the word and its two neighbours."""
        keys, firsts = _index(list(clusters))
        column = Column.of(map(str, clusters.values()))
        return Window(cls(keys, column.ids[firsts], tuple(column.values)), (-1, 0, 1))

    @classmethod
    def read(cls, path: StrPath) -> Window:
        """A file with a word and its cluster on each line, in either order, and perhaps a count."""
        source = Source.of(Path(path))
        separator = next((mark for mark in "\t ;," if mark in source.head.strip()[:200]), None)
        rows = []
        for number, line in source.lines():
            if line.strip(f"{separator} \r\n"):
                cells = (cell.strip() for cell in line.split(separator))
                rows.append([_unquoted(cell) for cell in cells if cell][:2])
                if len(rows[-1]) < 2:
                    raise source.error("each line needs a word and its cluster", number)
        if not rows:
            raise source.error("there are no clusters here")
        # Clusters repeat and words do not; failing that, the words are not numbers.
        clusters, words = sorted(
            zip(*rows, strict=True), key=lambda c: (len(set(c)), -sum(map(str.isdigit, c)))
        )
        return cls.of(dict(zip(words, clusters, strict=True)))

    def add_to(self, extraction: Extraction) -> None:
        found = through(self.clusters.astype(np.int64), _find(self.keys, extraction))
        used, places = np.unique(np.append(found, -1), return_inverse=True)
        is_tree = not "".join(self.names).strip("01")
        rows = (
            [
                f"OWN-CLUSTER({part})"
                for part in sorted({name, *(name[:at] for at in _DEPTHS if is_tree)})
            ]
            for name in map(self.names.__getitem__, used[1:].tolist())
        )
        extraction.add_table(
            map(dict.fromkeys, rows, repeat(TELLING / 2)), places[extraction.words.ids] - 1
        )


@storable
@dataclass(frozen=True, eq=False, repr=False)
class Vectors:
    """OWN-VECTOR:0, OWN-VECTOR:1… on each word that has a vector. Make it with `of` or `read`."""

    keys: NDArray[np.uint64]
    table: NDArray[np.float16]

    @classmethod
    def of(cls, words: Sequence[str], vectors: ArrayLike) -> Window:
        """The features of a vector for each word, on the word and its two neighbours.

        The vectors are centred and scaled together, so that their own scale does not matter.
        """
        keys, firsts = _index(list(words))
        table = np.asarray(vectors, np.float32)
        if table.ndim != 2 or len(table) != len(words) or not np.isfinite(table).all():
            raise InputError(f"{len(words):,} words need as many vectors of finite numbers")
        table = table[firsts]
        table -= table.mean(axis=0, dtype=np.float64)
        typical = np.sqrt(np.einsum("wd,wd->", table, table, dtype=np.float64) / len(table))
        table *= _LENGTH / (typical or 1)
        return Window(cls(keys, table.astype(np.float16)), (-1, 0, 1))

    @classmethod
    def read(cls, path: StrPath, limit: int | None = None) -> Window:
        """A text file as word2vec, GloVe and fastText write it; with `limit`, its first words."""
        source = Source.of(Path(path))
        lines = ((number, line.rstrip()) for number, line in source.lines() if line.strip())
        opening = list(islice(lines, 2))
        fields = opening[0][1].split() if opening else []
        if len(opening) == len(fields) == 2 and all(map(str.isdigit, fields)):
            fields = opening[1][1].split()
            del opening[0]
        width = len(fields) - 1
        if width < 1:
            raise source.error("each line needs a word and its numbers, with spaces between them")
        words, tables = [], []
        rest = islice(chain(opening, lines), limit)
        while some := list(islice(rest, _LINES_AT_ONCE)):
            rows = [line.replace("\t", " ").partition(" ") for _, line in some]
            words += [word for word, _, _ in rows]
            table = _numbers([numbers for _, _, numbers in rows], width)
            if table is None:
                bad = next(at for at, row in enumerate(rows) if _numbers([row[2]], width) is None)
                raise source.error(f"this is not a word and {width} numbers", some[bad][0])
            tables.append(table)
        return cls.of(words, np.concatenate(tables) if tables else [])

    def add_to(self, extraction: Extraction) -> None:
        rows = _find(self.keys, extraction)
        extraction.add_vectors("OWN-VECTOR", self.table, rows[extraction.words.ids])


def _unquoted(cell: str) -> str:
    """A cell without a spreadsheet's quotes. A quotation mark may also be a word itself."""
    return cell[1:-1] if len(cell) > 2 and cell[0] == cell[-1] == '"' else cell


def _numbers(lines: list[str], width: int) -> NDArray[np.float32] | None:
    """The lines as a table, if each is `width` finite numbers."""
    try:
        table = np.loadtxt(lines, np.float32, comments=None, ndmin=2) if all(lines) else None
    except ValueError:
        return None
    return (
        table
        if table is not None and table.shape[1] == width and np.isfinite(table).all()
        else None
    )


def _index(words: list[str]) -> tuple[NDArray[np.uint64], NDArray[np.int64]]:
    """The words' keys in order, and the first word that has each."""
    if not words:
        raise InputError("a table needs at least one word")
    return np.unique(_core.word_keys(words), return_index=True)


def _find(keys: NDArray[np.uint64], extraction: Extraction) -> NDArray[np.int64]:
    """The place of each distinct word as it is written, or else in lower case, or else -1."""

    def find() -> NDArray[np.int64]:
        words = list(extraction.words.values)
        own, lower = (
            find_keys(keys, _core.word_keys(w)) for w in (words, list(map(str.lower, words)))
        )
        return np.where(own >= 0, own, lower)

    return extraction.once(id(keys), find)
