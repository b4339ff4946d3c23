"""A text, and what is known about it in character offsets."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any


@dataclass(frozen=True, slots=True)
class Span:
    """A labelled stretch of text. Offsets count code points, and `end` is exclusive."""

    start: int
    end: int
    label: str
    confidence: float | None = None


@dataclass(frozen=True, slots=True)
class Reviewed:
    """A stretch of text that was checked for `labels`; None stands for every label."""

    start: int
    end: int
    labels: tuple[str, ...] | None = None


@dataclass(frozen=True, slots=True)
class Document:
    """A text with its spans and metadata.

    `spans` is None if nobody has labelled the text. With `reviewed`, text outside the spans is
    known to hold no entity only where, and for the labels that, it says. The headers of a mail
    message are `meta["headers"]`. `source` and `line` say where the document was read.
    """

    id: str
    text: str
    spans: Sequence[Span] | None = None
    meta: dict[str, Any] = field(default_factory=dict)
    reviewed: Sequence[Reviewed] | None = None
    source: str | None = field(default=None, compare=False)
    line: int | None = field(default=None, compare=False)

    def __post_init__(self) -> None:
        for name in ("spans", "reviewed"):
            if getattr(self, name) is not None:
                object.__setattr__(self, name, list(getattr(self, name)))

    @property
    def headers(self) -> dict[str, str]:
        """The mail headers; empty for other text."""
        headers = self.meta.get("headers")
        if not isinstance(headers, dict):
            return {}
        return {name: value for name, value in headers.items() if isinstance(value, str)}

    def excerpt(self, start: int, end: int) -> "Document":
        """The document of this stretch of the text, with the marks that reach into it."""

        def within(marks: Sequence[Any] | None) -> list[Any] | None:
            if marks is None:
                return None
            return [
                replace(mark, start=max(mark.start, start) - start, end=min(mark.end, end) - start)
                for mark in marks
                if mark.start < end and mark.end > start
            ]

        return replace(
            self,
            text=self.text[start:end],
            spans=within(self.spans),
            reviewed=within(self.reviewed),
        )
