"""From a corpus and a strategy to a store, by extraction or from what was frozen."""

import json
from hashlib import blake2b

import numpy as np
from numpy.typing import NDArray

from polycrf import _core
from polycrf.corpus import Corpus, Section
from polycrf.errors import InputError
from polycrf.features.description import describe
from polycrf.features.extraction import Extraction, Strategy, offsets_of
from polycrf.features.storage import vocabulary_arrays, vocabulary_of
from polycrf.progress import Progress, silent

SECTION = "features"


def extract(
    corpus: Corpus,
    strategy: Strategy,
    *,
    vocabulary: _core.Vocabulary | None = None,
    grow: bool = False,
    sequence_type: str = "sentence",
    progress: Progress = silent,
) -> _core.Store:
    """The features of every token, in sequences of `sequence_type`.

    With a model's `vocabulary`, features are matched to it by name, and the others are dropped
    or, if it may `grow`, numbered after it. Text between sequences forms sequences of its own.
    Features that were frozen with the corpus, by the same strategy, are not extracted again.
    """
    if not isinstance(strategy, Strategy):
        raise InputError(f"{strategy!r} is not a feature strategy: it has no method add_to")
    edges = sequence_edges(corpus, sequence_type)
    frozen = corpus.sections.get(SECTION)
    if frozen and not grow and frozen.settings.get("fingerprint") == _fingerprint(strategy):
        try:
            store = _core.Store(vocabulary_of(frozen.arrays), frozen.arrays | {"offsets": edges})
        except (ValueError, LookupError, TypeError) as error:
            raise InputError("the frozen features are damaged: freeze the corpus again") from error
        return store if vocabulary is None else store.aligned(vocabulary)
    extraction = Extraction(
        corpus, corpus.words, _core.Builder(vocabulary, grow), progress=progress
    )
    strategy.add_to(extraction)
    return extraction.finish(edges)


def sequence_edges(corpus: Corpus, sequence_type: str) -> NDArray[np.int64]:
    """The offsets of the sequences that `extract` makes."""
    ranges = corpus.ranges(sequence_type)
    if sequence_type in ("sentence", "document"):
        return offsets_of(ranges)
    return np.unique(np.concatenate([[0], ranges.ravel(), [corpus.token_count]]))


def frozen_features(corpus: Corpus, strategy: Strategy) -> Section:
    """The section of a frozen corpus that `extract` reads."""
    store = extract(corpus, strategy)
    arrays = store.arrays() | vocabulary_arrays(store.vocabulary)
    return Section({"fingerprint": _fingerprint(strategy)}, arrays)


def _fingerprint(strategy: Strategy) -> str:
    """Differs wherever the features might. A user's own strategy counts by its name."""
    description, arrays = describe(strategy)
    digest = blake2b(json.dumps([_core.__version__, description]).encode(), digest_size=16)
    for array in arrays.values():
        digest.update(array.tobytes())
    return digest.hexdigest()
