"""The one data model: documents, tokens, sequences, labels and threads."""

from polycrf.corpus.columns import Column
from polycrf.corpus.corpus import Corpus, Section
from polycrf.corpus.documents import Document, Reviewed, Span
from polycrf.corpus.labels import Labels
from polycrf.corpus.schemes import Scheme, TokenSpans
from polycrf.corpus.threads import ThreadGraph

__all__ = [
    "Column",
    "Corpus",
    "Document",
    "Labels",
    "Reviewed",
    "Scheme",
    "Section",
    "Span",
    "ThreadGraph",
    "TokenSpans",
]
