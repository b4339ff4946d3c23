"""Find names in informal text with conditional random fields and ensembles of them."""

from polycrf._core import __version__
from polycrf.errors import InputError, InputWarning

__all__ = [
    "InputError",
    "InputWarning",
    "__version__",
]
