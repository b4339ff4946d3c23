"""Vocabularies and extracted features as arrays, for model files and frozen corpora."""

import numpy as np

from polycrf import _core
from polycrf.files import Arrays


def vocabulary_arrays(vocabulary: _core.Vocabulary) -> Arrays:
    """The names end to end, and their lengths and their classes' in the narrowest integers."""
    text, *lengths = vocabulary.parts()
    narrow = [part.astype(np.min_scalar_type(part.max(initial=0))) for part in lengths]
    return {
        "names/text": np.frombuffer(text, np.uint8),
        "names/lengths": narrow[0],
        "names/class_lengths": narrow[1],
    }


def vocabulary_of(arrays: Arrays) -> _core.Vocabulary:
    """The inverse of `vocabulary_arrays`."""
    text = arrays["names/text"].tobytes()
    return _core.Vocabulary(text, arrays["names/lengths"], arrays["names/class_lengths"])
