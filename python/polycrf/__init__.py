"""Find names in informal text with conditional random fields and ensembles of them."""

from polycrf._core import __version__
from polycrf.corpus import Corpus, Document, Reviewed, Span
from polycrf.errors import InputError, InputWarning
from polycrf.frozen import freeze
from polycrf.reading import read
from polycrf.writing import write

__all__ = [
    "Corpus",
    "Document",
    "InputError",
    "InputWarning",
    "Reviewed",
    "Span",
    "__version__",
    "freeze",
    "read",
    "write",
]
