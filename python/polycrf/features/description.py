"""Strategies as JSON and arrays, for model files. Restoring imports and runs nothing."""

from collections.abc import Iterable, Mapping
from dataclasses import fields
from typing import Any, TypeVar

import numpy as np

from polycrf.errors import InputError
from polycrf.features.extraction import Strategy
from polycrf.files import Arrays

_Class = TypeVar("_Class", bound=type)
_STORABLE: dict[str, type] = {}


def storable(strategy: _Class) -> _Class:
    """Marks a dataclass whose fields are JSON scalars, arrays, strategies or tuples of those."""
    _STORABLE[strategy.__name__] = strategy
    return strategy


def describe(strategy: Strategy) -> tuple[Any, Arrays]:
    """The strategy as JSON, and the arrays that it refers to. A user's own is just its name."""
    arrays: Arrays = {}

    def described(value: Any) -> Any:
        if isinstance(value, np.ndarray):
            name = str(len(arrays))
            arrays[name] = value
            return {"array": name}
        if isinstance(value, tuple | list):
            return [described(item) for item in value]
        if _is_storable(value):
            own = {field.name: described(getattr(value, field.name)) for field in fields(value)}
            return {"strategy": type(value).__name__, "with": own}
        return {"own": _name_of(value)} if hasattr(value, "add_to") else value

    return described(strategy), arrays


def is_self_contained(description: Any) -> bool:
    """Whether a description holds no strategy of a user's own."""
    if isinstance(description, dict):
        return "own" not in description and is_self_contained(list(description.values()))
    return not isinstance(description, list) or all(map(is_self_contained, description))


def restore(description: Any, arrays: Arrays, own: Strategy | Iterable[Strategy] = ()) -> Strategy:
    """The strategy that was described. A user's own parts are looked up in `own` by name."""
    given = own_by_name(own)

    def restored(value: Any) -> Any:
        if isinstance(value, list):
            return tuple(map(restored, value))
        if not isinstance(value, Mapping):
            return value
        if "array" in value:
            return arrays[value["array"]]
        if "own" in value:
            if value["own"] not in given:
                raise InputError(
                    f"this model needs its own feature strategy {value['own']!r}: give it"
                    " again in Python, as in polycrf.load(path, features=…)"
                )
            return given[value["own"]]
        if value["strategy"] not in _STORABLE:
            raise InputError(f"the features {value['strategy']!r} need a later polycrf: upgrade it")
        return _STORABLE[value["strategy"]](**{k: restored(v) for k, v in value["with"].items()})

    strategy = restored(description)
    if not isinstance(strategy, Strategy):
        raise TypeError("the description is not of a strategy")
    return strategy


def own_by_name(strategies: Strategy | Iterable[Strategy]) -> dict[str, Strategy]:
    """The parts that are a user's own. A model knows them by name alone, so no two share one."""
    named: dict[str, Strategy] = {}
    for part in _parts(strategies):
        first = named.setdefault(name := _name_of(part), part)
        if first is not part and first != part:
            raise InputError(
                f"two of your feature strategies are called {name!r}, and a model stores only"
                " their names: give each a name of its own"
            )
    return named


def _is_storable(value: object) -> bool:
    return _STORABLE.get(type(value).__name__) is type(value)


def _name_of(strategy: object) -> str:
    return str(getattr(strategy, "name", type(strategy).__name__))


def _parts(value: Any) -> Iterable[Strategy]:
    """The strategies of a user's own inside `value`."""
    if _is_storable(value):
        return _parts([getattr(value, field.name) for field in fields(value)])
    if isinstance(value, tuple | list):
        return [part for item in value for part in _parts(item)]
    return [value] if hasattr(value, "add_to") else []
