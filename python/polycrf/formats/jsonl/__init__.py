"""JSON Lines, a document on each line: ours, doccano's, Prodigy's, and tokens with their tags."""

from polycrf.formats.jsonl.reader import read, recognises
from polycrf.formats.jsonl.writer import record_of, write, write_corpus

__all__ = ["read", "recognises", "record_of", "write", "write_corpus"]
