"""The Rust core. `polycrf.crf` and `polycrf.features` own the defaults and the documentation."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, Self, final

import numpy as np
from numpy.typing import ArrayLike, NDArray

from polycrf.crf import Constraints, Job, SpanQuery
from polycrf.ensemble.weighing import Evidence

__all__ = [
    "KNOCKED_OUT",
    "MAX_LABELS",
    "Builder",
    "Counter",
    "Model",
    "Store",
    "Template",
    "Vocabulary",
    "__version__",
    "bag",
    "best_paths",
    "best_paths_of",
    "features_on",
    "fit_columns",
    "fit_each",
    "fit_pool",
    "label_dicts",
    "label_lists",
    "label_sequence",
    "log_partitions",
    "marginals",
    "n_best_paths",
    "pool_loss",
    "read_sequences",
    "require_floats",
    "span_probabilities",
    "take_sequences",
    "thin_tokens",
    "tokens_with",
    "word_cases",
    "word_keys",
]

__version__: str
KNOCKED_OUT: float
MAX_LABELS: int

@final
class Vocabulary:
    """Feature names, numbered from 0. Each begins with the name of its class."""

    def __new__(cls, text: bytes, lengths: ArrayLike, class_lengths: ArrayLike) -> Self: ...
    def __getnewargs__(self) -> tuple[Any, ...]: ...
    def __len__(self) -> int: ...
    def parts(self) -> tuple[bytes, NDArray[np.uint32], NDArray[np.uint32]]:
        """The arguments that make this vocabulary again."""
    def names(self, features: ArrayLike | None = None) -> list[str]: ...
    def find(self, name: str) -> int | None: ...
    def find_all(self, other: Vocabulary) -> NDArray[np.int64]:
        """The number here of each of `other`'s features, or -1."""
    def classes(self) -> tuple[list[str], NDArray[np.uint32]]:
        """The classes, and each feature's place among them."""
    def take(self, features: ArrayLike) -> Vocabulary: ...

@final
class Store:
    """Sequences of tokens. A token lists bundles, and a bundle lists features with values."""

    def __new__(cls, vocabulary: Vocabulary, arrays: Mapping[str, NDArray[Any]]) -> Self: ...
    def arrays(self) -> dict[str, NDArray[Any]]:
        """Copies of both sparse matrices. Empty `bundle_values` mean that all are 1.

        Vectors, if there are any, are under names that begin with `vectors/`.
        """
    @property
    def vocabulary(self) -> Vocabulary: ...
    @property
    def offsets(self) -> NDArray[np.int64]:
        """Where each sequence starts, and the last one ends."""
    @property
    def sequences(self) -> int: ...
    @property
    def tokens(self) -> int: ...
    def aligned(self, vocabulary: Vocabulary) -> Store:
        """The same tokens, numbered by `vocabulary`, without the features that it lacks."""
    def features(self, start: int, end: int) -> list[list[tuple[str, float]]]:
        """The names and values of each of these tokens' features."""

@final
class Template:
    def __new__(cls, name: str, kind: str, arguments: Sequence[str]) -> Self: ...

@final
class Builder:
    """Makes a store in layers. `choices` has each token's word or item in a layer, or -1."""

    def __new__(cls, vocabulary: Vocabulary | None = None, grow: bool = False) -> Self: ...
    def add_words(
        self, words: Sequence[str], templates: Sequence[Template], choices: ArrayLike, prefix: str
    ) -> None: ...
    def add_items(
        self, source: str, items: Iterable[Any], choices: ArrayLike, prefix: str
    ) -> None: ...
    def push_filter(self, classes: Sequence[str], names: Sequence[str]) -> None:
        """Drop every feature but those of these classes or names, until `pop_filter`."""
    def pop_filter(self) -> None: ...
    def add_vectors(
        self, name: str, table: NDArray[Any], choices: ArrayLike, prefix: str
    ) -> None: ...
    def copy(self) -> Builder: ...
    def finish(self, offsets: ArrayLike) -> Store: ...

@final
class Model:
    """Immutable weights, and seeded edits of them. The methods give edited copies."""

    def __new__(
        cls, state: ArrayLike, transitions: ArrayLike, edge_features: ArrayLike, edges: ArrayLike
    ) -> Self: ...
    def __getnewargs__(self) -> tuple[Any, ...]: ...
    @property
    def labels(self) -> int: ...
    @property
    def features(self) -> int: ...
    def state(self) -> NDArray[np.float32]:
        """`[feature, label]`."""
    def transitions(self) -> NDArray[np.float32]:
        """`[earlier label, later label]`."""
    def edge_features(self) -> NDArray[np.uint32]:
        """The features that have transition weights of their own, ascending."""
    def edges(self) -> NDArray[np.float32]:
        """`[edge feature, earlier label, later label]`."""
    def edited(
        self, share: float, factor: float, value: float, whole_features: bool, seed: int
    ) -> Model:
        """With a random `share` of the non-zero weights times `factor` plus `value`. No copy."""
    @property
    def edits(self) -> list[tuple[float, float, float, bool, int]]: ...
    def unedited(self) -> Model: ...
    @property
    def base_id(self) -> int:
        """The same for models that share their unedited weights."""

@final
class Counter:
    """Running counts of votes. Ties are random with a `seed`, and else go to the last label."""

    def __new__(
        cls,
        labels: int,
        offsets: ArrayLike,
        allowed: Constraints | None = None,
        seed: int | None = None,
        handicap: tuple[int, float] | None = None,
    ) -> Self: ...
    def add(self, ballot: ArrayLike) -> None: ...
    def winners(self) -> NDArray[np.int16]: ...
    def counts(self) -> NDArray[np.uint32]: ...
    def settled(self, remaining: int) -> NDArray[np.bool_]: ...

def read_sequences(
    sequences: Iterable[Any],
    vocabulary: Vocabulary | None = None,
    grow: bool = False,
    widths: dict[str, int] | None = None,
    offsets: ArrayLike | None = None,
    threads: int | None = None,
) -> Store:
    """`widths` has the length of each vector that is known, and gains those of new ones.

    `offsets` cut the tokens into other sequences than they came in.
    """

def label_lists(labels: tuple[str, ...], path: ArrayLike, store: Store) -> list[list[str]]: ...
def label_sequence(
    model: Model,
    vocabulary: Vocabulary,
    labels: tuple[str, ...],
    widths: dict[str, int],
    tokens: Any,
) -> list[str]: ...
def label_dicts(
    labels: tuple[str, ...], marginals: ArrayLike, store: Store
) -> list[list[dict[str, float]]]: ...
def fit_each(
    count: int,
    make: Callable[[int], Job],
    take: Callable[[int, Model, float, int, Any], None],
    tick: Callable[[int, int], None],
    threads: int | None = None,
) -> None: ...
def fit_columns(
    job: Job, code: ArrayLike, tick: Callable[[int], None], threads: int | None = None
) -> tuple[list[Model], bool] | None:
    """The binary CRFs of a `[label, column]` code, and whether the iterations ran out for any.

    None means that they cannot train together.
    """

def pool_loss(
    experts: Sequence[Model], evidence: Evidence, weights: ArrayLike
) -> tuple[float, list[float]]:
    """The pool's negative log-likelihood, and its gradient by the weights."""

def fit_pool(
    experts: Sequence[Model], evidence: Evidence, prior: float, tick: Callable[[int], None]
) -> list[float]: ...
def bag(sequences: int, draws: int, replace: bool, seed: int) -> NDArray[np.float32]: ...
def require_floats(floats: float) -> None: ...
def best_paths(
    models: Sequence[Model],
    store: Store,
    allowed: Constraints | None = None,
    threads: int | None = None,
) -> NDArray[np.uint16]: ...
def best_paths_of(
    scores: ArrayLike,
    labels: int,
    offsets: ArrayLike,
    allowed: Constraints | None = None,
    threads: int | None = None,
) -> NDArray[np.uint16]: ...
def take_sequences(store: Store, sequences: ArrayLike) -> Store: ...
def tokens_with(store: Store, features: ArrayLike) -> NDArray[np.bool_]: ...
def features_on(store: Store, tokens: ArrayLike) -> NDArray[np.bool_]: ...
def thin_tokens(
    store: Store, tokens: ArrayLike, features: ArrayLike, rule: str, amount: float, seed: int
) -> Store: ...
def marginals(
    model: Model, store: Store, allowed: Constraints | None = None, threads: int | None = None
) -> tuple[NDArray[np.float32], NDArray[np.float64]]: ...
def log_partitions(
    model: Model, store: Store, allowed: Constraints | None = None, threads: int | None = None
) -> NDArray[np.float64]: ...
def n_best_paths(
    model: Model,
    store: Store,
    n: int,
    allowed: Constraints | None = None,
    threads: int | None = None,
) -> tuple[NDArray[np.uint16], NDArray[np.float64]]:
    """`[rank, token]` labels and `[rank, sequence]` log-probabilities.

    A sequence with fewer labellings repeats its best, at minus infinity.
    """

def span_probabilities(
    model: Model,
    store: Store,
    query: SpanQuery,
    allowed: Constraints | None = None,
    threads: int | None = None,
) -> NDArray[np.float32]: ...
def word_cases(words: Sequence[str]) -> NDArray[np.uint8]: ...
def word_keys(words: Sequence[str]) -> NDArray[np.uint64]:
    """A hash of each word that never changes, so that tables can be stored by it."""
