"""CoNLL and its kin: a token on each line, in columns, and a blank line after each sentence."""

from polycrf.formats.conll.lines import recognises
from polycrf.formats.conll.reader import read
from polycrf.formats.conll.writer import write

__all__ = ["read", "recognises", "write"]
