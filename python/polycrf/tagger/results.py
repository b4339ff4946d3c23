"""What tagging gives."""

from dataclasses import dataclass

from polycrf.corpus import Document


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


@dataclass(frozen=True)
class Tagged:
    """A document whose spans are a tagger's."""

    document: Document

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
