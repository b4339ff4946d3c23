"""What tagging gives."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from polycrf.corpus import Document, Span

_QUOTE_MARKS = re.compile(r"\n[ \t>|]*")


@dataclass(frozen=True, slots=True)
class Entity:
    """A name in a text: `text` is the document's `text[start:end]`.

    `confidence` is the probability of exactly this span and label, or its share of the vote.
    """

    text: str
    label: str
    start: int
    end: int
    confidence: float

    @property
    def name(self) -> str:
        """The text on one line, without the quote marks of a line that it runs into."""
        return " ".join(_QUOTE_MARKS.sub(" ", self.text).split())


@dataclass(frozen=True)
class Tagged:
    """A document whose spans are a tagger's. A notebook shows it highlighted."""

    document: Document
    zones: Sequence[Span] = ()
    """For mail: stretches labelled body, quote, signature or code, which cover the text."""

    @property
    def text(self) -> str:
        """The text that was tagged."""
        return self.document.text

    @property
    def entities(self) -> list[Entity]:
        """The names, in order."""
        return [
            Entity(self.text[s.start : s.end], s.label, s.start, s.end, s.confidence or 0.0)
            for s in self.document.spans or ()
        ]

    def _repr_html_(self) -> str:
        from polycrf.tagger.highlighting import STYLE, highlight

        return (
            f"<style>{STYLE}</style>{highlight(self.text, self.document.spans or (), self.zones)}"
        )
