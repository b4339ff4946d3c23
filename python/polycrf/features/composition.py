"""Strategies made of other strategies."""

from dataclasses import dataclass

from polycrf.errors import InputError
from polycrf.features.description import storable
from polycrf.features.extraction import Extraction, Strategy
from polycrf.features.words import WordRule

MAX_OFFSET = 1000


@storable
@dataclass(frozen=True)
class Combination:
    """The features of all `parts`, in order."""

    parts: tuple[Strategy, ...]

    def add_to(self, extraction: Extraction) -> None:
        for part in self.parts:
            part.add_to(extraction)


@storable
@dataclass(frozen=True)
class Window:
    """The features that `strategy` gives to the tokens at `offsets`, within the sentence.

    Their names begin with PREV- or NEXT-, or further away with PREV2-, NEXT2- and so on.
    """

    strategy: Strategy
    offsets: tuple[int, ...] = (-1, 1)

    def __post_init__(self) -> None:
        if not all(isinstance(at, int) and abs(at) <= MAX_OFFSET for at in self.offsets):
            raise InputError(f"a window's offsets are whole numbers within {MAX_OFFSET} of 0")

    def add_to(self, extraction: Extraction) -> None:
        for offset in self.offsets:
            side, distance = "PREV" if offset < 0 else "NEXT", abs(offset)
            prefix = f"{side}{distance if distance > 1 else ''}-" if offset else ""
            self.strategy.add_to(extraction.at(offset, prefix))


@storable
@dataclass(frozen=True)
class ExtraColumn:
    """The features that `strategy` gives to an extra column, such as parts of speech.

    Their names begin with COLUMN-name-. By default the feature is the column's value.
    """

    name: str
    strategy: Strategy = WordRule("TOKEN", "token")  # noqa: RUF009 (it is immutable)

    def add_to(self, extraction: Extraction) -> None:
        columns = extraction.corpus.columns
        if self.name not in columns:
            raise InputError(
                f"the features need the column {self.name!r}, and this data has"
                f" {', '.join(map(repr, columns)) or 'no extra column'}"
            )
        self.strategy.add_to(extraction.at(0, f"COLUMN-{self.name}-", columns[self.name]))
