"""Who replies to whom: thread graphs (report, 3.1.6)."""

from array import array
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from polycrf.corpus.columns import owners_of, running_totals, tokens_in
from polycrf.errors import InputError

Indices: TypeAlias = NDArray[np.int64]


@dataclass(frozen=True, eq=False)
class ThreadGraph:
    """A sparse child-by-parent matrix over the sequences of one type, without cycles.

    Row i is `indices[indptr[i]:indptr[i + 1]]`, the parents of sequence i. `threads` numbers the
    conversations from 0. A conversation has several roots where their common parent is absent.
    """

    indptr: Indices
    indices: Indices
    threads: Indices
    sequence_type: str = "document"

    @classmethod
    def from_edges(
        cls, count: int, children: ArrayLike, parents: ArrayLike, sequence_type: str = "document"
    ) -> Self:
        """The graph of `count` sequences in which `children[k]` replies to `parents[k]`."""
        from graphlib import CycleError, TopologicalSorter

        rows, columns = np.asarray(children, np.int64), np.asarray(parents, np.int64)
        if rows.shape != columns.shape or not (_within(rows, count) and _within(columns, count)):
            raise InputError(f"give a parent for each child, both from 0 to {count - 1}")
        sets, order = DisjointSets(count), TopologicalSorter[int]()
        for child, parent in zip(rows.tolist(), columns.tolist(), strict=True):
            sets.merge(child, parent)
            order.add(child, parent)
        try:
            order.prepare()
        except CycleError as error:
            raise InputError(f"sequences {error.args[1]} reply to each other in a cycle") from None
        return cls.assemble(rows, columns, sets.labels(count), sequence_type)

    @classmethod
    def assemble(
        cls, children: Indices, parents: Indices, threads: Indices, sequence_type: str
    ) -> Self:
        """From edges that need no checking, and any number for each sequence's thread."""
        indptr = running_totals(np.bincount(children, minlength=len(threads)))
        numbers = np.unique(threads, return_inverse=True)[1].astype(np.int64)
        return cls(indptr, parents[np.argsort(children, kind="stable")], numbers, sequence_type)

    def __len__(self) -> int:
        return len(self.threads)

    def __eq__(self, other: object) -> bool:
        return (
            isinstance(other, ThreadGraph)
            and self.sequence_type == other.sequence_type
            and all(map(np.array_equal, self.to_arrays().values(), other.to_arrays().values()))
        )

    def edges(self) -> tuple[Indices, Indices]:
        """The child and the parent of each link."""
        return np.repeat(np.arange(len(self)), np.diff(self.indptr)), self.indices

    def thread_ids(self) -> Indices:
        """The number of each sequence's conversation."""
        return self.threads

    def roots(self) -> NDArray[np.bool_]:
        """Which sequences have no parent. The others are replies."""
        return np.diff(self.indptr) < 1

    def leaves(self) -> NDArray[np.bool_]:
        """Which sequences have no reply."""
        return np.bincount(self.indices, minlength=len(self)) < 1

    def sizes(self) -> Indices:
        """How many sequences there are in each sequence's conversation."""
        return np.bincount(self.threads)[self.threads]

    def parents(self) -> Indices:
        """Each sequence's first parent, or -1."""
        first = np.full(len(self), -1, np.int64)
        replies = ~self.roots()
        first[replies] = self.indices[self.indptr[:-1][replies]]
        return first

    def paths(self, max_steps: int = 16) -> list[str]:
        """Each sequence's way down from its root: "/2/1" is the first reply to the second reply.

        A root has "/". Replies count in corpus order; a longer way keeps its last `max_steps`.
        """
        parents = self.parents()
        order = np.argsort(parents, kind="stable")
        ranks = np.empty(len(self), np.int64)
        ranks[order] = np.arange(len(self)) - np.searchsorted(parents[order], parents[order]) + 1
        steps = np.array([f"/{rank}" for rank in ranks.tolist()], object)
        paths = np.full(len(self), "", object)
        climbing = at = np.flatnonzero(parents >= 0)
        for _ in range(max_steps):
            paths[climbing] = steps[at] + paths[climbing]
            at = parents[at]
            climbing, at = climbing[parents[at] >= 0], at[parents[at] >= 0]
        return [path or "/" for path in paths]

    def neighbours(self) -> tuple[Indices, Indices]:
        """`(indptr, indices)` of the symmetric matrix of each sequence's parents and replies."""
        return _symmetric(*self.edges(), len(self))

    def distances(
        self, sources: ArrayLike | None = None, max_distance: int | None = None
    ) -> tuple[Indices, Indices, Indices]:
        """Breadth-first distances within conversations: `(source, target, distance)` per pair.

        Each source is at 0 from itself. The roots of one conversation are 2 apart, like siblings.
        A conversation of n has n² pairs, so pass `sources` or `max_distance` for very large ones.
        """
        count = len(self)
        children, parents = self.edges()
        roots = np.flatnonzero(self.roots())
        nodes = 2 * count  # Node count + t stands for the absent parent of conversation t.
        indptr, indices = _symmetric(
            np.append(children, roots), np.append(parents, count + self.threads[roots]), nodes
        )
        starts = np.arange(count) if sources is None else np.unique(np.asarray(sources, np.int64))
        rings = [starts * nodes + starts]  # A pair is source * nodes + target.
        while len(rings[-1]) and (max_distance is None or len(rings) <= max_distance):
            source, target = np.divmod(rings[-1], nodes)
            rows, reached = _gather(indptr, indices, target)
            rings.append(np.setdiff1d(source[rows] * nodes + reached, np.concatenate(rings[-2:])))
        source, target = np.divmod(np.concatenate(rings), nodes)
        distance = np.repeat(np.arange(len(rings)), [len(ring) for ring in rings])
        present = target < count
        return source[present], target[present], distance[present]

    def take(self, indices: ArrayLike) -> Self:
        """The graph of these sequences. Links to others go, and conversations stay together."""
        chosen = np.asarray(indices, np.int64)
        distinct, first = np.unique(chosen, return_index=True)
        places = np.full(len(self), -1, np.int64)
        places[distinct] = first
        children, parents = _gather(self.indptr, self.indices, np.arange(len(self))[chosen])
        kept = places[parents] >= 0
        return self.assemble(
            children[kept], places[parents[kept]], self.threads[chosen], self.sequence_type
        )

    @classmethod
    def join(cls, graphs: Sequence["ThreadGraph"]) -> Self:
        """One graph after another, with no links between them."""
        types = {graph.sequence_type for graph in graphs}
        if len(types) != 1:
            raise InputError(f"thread graphs must have one sequence type, not {sorted(types)}")
        shifts = running_totals([len(graph) for graph in graphs])
        pieces = [
            [array + shift for array in (*graph.edges(), graph.threads)]
            for graph, shift in zip(graphs, shifts, strict=False)
        ]
        children, parents, threads = map(np.concatenate, zip(*pieces, strict=True))
        return cls.assemble(children, parents, threads, types.pop())

    def to_arrays(self) -> dict[str, Indices]:
        """What `from_arrays` needs, beside the sequence type."""
        return {"indptr": self.indptr, "indices": self.indices, "threads": self.threads}

    @classmethod
    def from_arrays(
        cls, arrays: Mapping[str, NDArray[Any]], sequence_type: str = "document"
    ) -> Self:
        """The graph that `to_arrays` gave. The arrays are checked, and not copied."""
        indptr, indices, threads = (arrays[name] for name in ("indptr", "indices", "threads"))
        if not (
            all(array.ndim == 1 and array.dtype == np.int64 for array in (indptr, indices, threads))
            and len(indptr) == len(threads) + 1
            and (indptr[0], indptr[-1]) == (0, len(indices))
            and (np.diff(indptr) >= 0).all()
            and _within(indices, len(threads))
            and _within(threads, len(threads))
        ):
            raise InputError("the thread graph is damaged; build the corpus again")
        return cls(indptr, indices, threads, sequence_type)

    def to_scipy(self) -> Any:
        """The matrix as a `scipy.sparse.csr_array`. This needs SciPy."""
        from scipy.sparse import csr_array

        ones = np.ones(len(self.indices), np.int8)
        return csr_array((ones, self.indices, self.indptr), shape=(len(self), len(self)))


class DisjointSets:
    """Union-find with path halving. A set is named after its smallest member."""

    def __init__(self, count: int) -> None:
        self._above = array("q", range(count))

    def _find(self, node: int) -> int:
        above = self._above
        while above[node] != node:
            above[node] = above[above[node]]
            node = above[node]
        return node

    def merge(self, one: int, other: int) -> bool:
        """Joins two nodes' sets, and tells whether they were apart."""
        low, high = sorted((self._find(one), self._find(other)))
        self._above[high] = low
        return low != high

    def labels(self, count: int) -> Indices:
        return np.fromiter(map(self._find, range(count)), np.int64, count)


def _within(values: Indices, count: int) -> bool:
    return bool(((values >= 0) & (values < count)).all())


def _symmetric(one: Indices, other: Indices, count: int) -> tuple[Indices, Indices]:
    rows, columns = np.append(one, other), np.append(other, one)
    return running_totals(np.bincount(rows, minlength=count)), columns[
        np.argsort(rows, kind="stable")
    ]


def _gather(indptr: Indices, indices: Indices, rows: Indices) -> tuple[Indices, Indices]:
    """Each entry of the given rows: its place in `rows`, and its column."""
    ranges = np.stack([indptr[rows], indptr[rows + 1]], axis=1)
    return owners_of(ranges), indices[tokens_in(ranges)]
