"""Loads one of NLTK's tokenizers without the rest of NLTK.

`import nltk` runs `nltk/__init__.py`, which imports every parser and classifier, and SciPy and
scikit-learn if they are installed. That takes up to a second; the tokenizers need none of it.
"""

import sys
import threading
from importlib import import_module
from importlib.util import find_spec, module_from_spec
from types import ModuleType

_LOCK = threading.Lock()


def load_tokenize_module(name: str) -> ModuleType:
    """`nltk.tokenize.<name>`. `sys.modules` keeps no trace, so a later `import nltk` is whole."""
    with _LOCK:
        if "nltk" in sys.modules:
            return import_module(f"nltk.tokenize.{name}")
        try:
            for package in ("nltk", "nltk.tokenize"):
                if (spec := find_spec(package)) is None:
                    raise ModuleNotFoundError(f"No module named {package!r}", name=package)
                sys.modules[package] = module_from_spec(spec)  # Its __init__.py does not run.
            return import_module(f"nltk.tokenize.{name}")
        finally:
            for loaded in [key for key in list(sys.modules) if key.partition(".")[0] == "nltk"]:
                del sys.modules[loaded]
