"""A strategy that keeps a part of another's features."""

from dataclasses import dataclass

from polycrf.errors import InputError
from polycrf.features.description import storable
from polycrf.features.extraction import Extraction, Strategy


@storable
@dataclass(frozen=True)
class Only:
    """Those features of `strategy` that are of the `classes`, or are among the `instances`.

    A class is named as STEM, and an instance as STEM(greg).
    """

    strategy: Strategy
    classes: tuple[str, ...] = ()
    instances: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        if isinstance(self.classes, str) or isinstance(self.instances, str):
            raise InputError("Only takes lists of names, not one string")

    def add_to(self, extraction: Extraction) -> None:
        extraction.add_only(self.strategy, self.classes, self.instances)
