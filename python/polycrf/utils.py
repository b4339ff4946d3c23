"""What scripts import from `sklearn_crfsuite.utils`."""

from collections.abc import Iterable
from typing import TypeVar

_Item = TypeVar("_Item")


def flatten(y: Iterable[Iterable[_Item]]) -> list[_Item]:
    """The labels of all sequences in one list, as scikit-learn's metrics take them."""
    return [label for labels in y for label in labels]
