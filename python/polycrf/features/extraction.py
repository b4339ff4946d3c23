"""What a feature strategy is, and the layers of features that it adds to."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Protocol, TypeVar, runtime_checkable

import numpy as np
from numpy.typing import NDArray

from polycrf import _core
from polycrf.corpus import Column, Corpus
from polycrf.corpus.columns import Integers, Ranges, tokens_in
from polycrf.progress import Progress, silent

_FLAGS_IN_A_LAYER = 12
_Shared = TypeVar("_Shared")


@runtime_checkable
class Strategy(Protocol):
    """Gives features to the tokens of a corpus."""

    def add_to(self, extraction: "Extraction") -> None:
        """Add the features of `extraction.corpus`, by the methods of `extraction`."""


@dataclass(frozen=True, eq=False)
class Extraction:
    """The features of one corpus, as strategies add to them.

    Inside a `Window`, each token gets the features of the one `offset` further on, with `prefix`
    before their names; a strategy need not know.
    """

    corpus: Corpus
    words: Column
    """The strings that word rules look at: the tokens, or an extra column."""
    _builder: _core.Builder
    offset: int = 0
    prefix: str = ""
    progress: Progress = silent
    """For a strategy that is slow."""
    # Rules and flags wait, so that those of one position share a bundle.
    _rules: dict[tuple[int, int, str], tuple["Extraction", list[_core.Template]]] = field(
        default_factory=dict
    )
    _flags: dict[str, NDArray[np.bool_]] = field(default_factory=dict)
    _shared: dict[tuple[int, object], tuple[Column, Any]] = field(default_factory=dict)

    def once(self, key: object, make: Callable[[], _Shared]) -> _Shared:
        """What `make` gives, worked out once for all the strategies that look at these words."""
        own = id(self.words), key
        if own not in self._shared:
            self._shared[own] = self.words, make()  # The words stay alive, and so keep their id.
        shared: _Shared = self._shared[own][1]
        return shared

    def add_rule(self, template: _core.Template) -> None:
        """Apply a word rule, once to each distinct word."""
        key = id(self.words), self.offset, self.prefix
        self._rules.setdefault(key, (self, []))[1].append(template)

    def add_flag(self, name: str, tokens: NDArray[np.bool_]) -> None:
        """Give the feature `name` to the tokens that are true."""
        self._flags[self.prefix + name] = self._shifted(tokens, False)

    def add_table(self, rows: Iterable[Any], choices: Integers, source: str = "features") -> None:
        """Give token i the features `rows[choices[i]]`, or none where that is negative.

        A row is a list of names or a dict, as for `CRF`. `source` names it in messages.
        """
        choices = self._shifted(choices.astype(np.int32, copy=False), -1)
        self._builder.add_items(source, rows, choices, self.prefix)

    def add_vectors(self, name: str, table: NDArray[Any], choices: Integers) -> None:
        """Give token i the vector `table[choices[i]]`, or none where that is negative.

        Its values are the features `name:0`, `name:1` and so on, of the class `name`. They stay
        dense, each row is worked on once, and the positions of a `Window` share one table.
        """
        table = np.asarray(table)
        if choices.max(initial=-1) < len(table):
            is_used = np.zeros(len(table), bool)
            is_used[choices[choices >= 0]] = True
            if 2 * len(used := is_used.nonzero()[0]) < len(table):
                table, choices = table[used], np.where(choices < 0, -1, used.searchsorted(choices))
        choices = self._shifted(choices.astype(np.int32, copy=False), -1)
        self._builder.add_vectors(name, table, choices, self.prefix)

    def at(self, offset: int, prefix: str, words: Column | None = None) -> "Extraction":
        """A view for the features of a neighbour, or of another column."""
        words = self.words if words is None else words
        return replace(self, words=words, offset=self.offset + offset, prefix=self.prefix + prefix)

    def add_only(self, strategy: Strategy, classes: Iterable[str], names: Iterable[str]) -> None:
        """Add those of the strategy's features that have one of the `classes` or `names`."""
        self._flush()
        self._builder.push_filter(*([self.prefix + n for n in part] for part in (classes, names)))
        strategy.add_to(self)
        self._flush()
        self._builder.pop_filter()

    def finish(self, offsets: Integers) -> _core.Store:
        """All that has been added, in the sequences that `offsets` delimit."""
        self._flush()
        return self._builder.finish(offsets)

    def so_far(self) -> _core.Store:
        """The features that have been added, by sentence."""
        self._flush()
        return self._builder.copy().finish(offsets_of(self.corpus.sequences["sentence"]))

    def neighbours(self, values: NDArray[Any], offset: int, outside: object) -> NDArray[Any]:
        """The value `offset` tokens further on, and `outside` where the sentence has none."""
        if not offset:
            return values
        shifted = np.concatenate([values[offset:], values[:offset]])
        shifted[self.once(("beyond", offset), lambda: self._beyond(offset))] = outside
        return shifted

    def _beyond(self, offset: int) -> NDArray[np.int64]:
        starts, ends = self.corpus.sequences["sentence"].T
        if offset < 0:
            beyond = starts, np.minimum(starts - offset, ends)
        else:
            beyond = np.maximum(ends - offset, starts), ends
        return tokens_in(np.stack(beyond, axis=1))

    def _shifted(self, values: NDArray[Any], outside: object) -> NDArray[Any]:
        return self.neighbours(values, self.offset, outside)

    def _flush(self) -> None:
        for view, templates in self._rules.values():
            choices = view._shifted(view.words.ids.view(np.int32), -1)
            self._builder.add_words(list(view.words.values), templates, choices, view.prefix)
        flags = list(self._flags.items())
        for first in range(0, len(flags), _FLAGS_IN_A_LAYER):
            self._add_combinations(dict(flags[first : first + _FLAGS_IN_A_LAYER]))
        self._rules.clear()
        self._flags.clear()

    def _add_combinations(self, flags: Mapping[str, NDArray[np.bool_]]) -> None:
        """One layer, with a bundle for each combination of flags that occurs."""
        codes = np.zeros(self.corpus.token_count, np.uint16)
        for bit, tokens in enumerate(flags.values()):
            codes |= tokens.astype(np.uint16) << bit
        used = np.bincount(codes, minlength=1) > 0
        used[0] = False
        rows = [
            [name for bit, name in enumerate(flags) if code >> bit & 1]
            for code in np.flatnonzero(used).tolist()
        ]
        self._builder.add_items("flags", rows, (np.cumsum(used, dtype=np.int32) - 1)[codes], "")


def offsets_of(ranges: Ranges) -> NDArray[np.int64]:
    """Where each of these consecutive ranges starts, and the last one ends."""
    return np.concatenate([[0], ranges[:, 1]])
