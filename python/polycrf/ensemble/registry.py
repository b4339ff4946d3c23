"""Recipes, votes, samplers and edits by name: as JSON, and as the short text of an option."""

import json
import math
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import fields, is_dataclass
from typing import Any, Literal, TypeAlias, TypeVar

import numpy as np

from polycrf.errors import InputError

Role: TypeAlias = Literal["ensemble", "vote", "sampler", "edit", "part"]
_Class = TypeVar("_Class", bound=type)

_KINDS: dict[str, tuple[type, Role]] = {}


def register(kind: str, role: Role = "part") -> Callable[[_Class], _Class]:
    """A decorator that lets a dataclass be stored, and be named in an option, as `kind`.

    Its fields must be JSON values, arrays, registered objects, or tuples of those; lists come back
    as tuples. A recipe has the role "ensemble", which makes it a choice of `--ensemble`.
    """

    def decorate(cls: _Class) -> _Class:
        if not is_dataclass(cls):
            raise TypeError(f"only a dataclass can be registered, and {cls.__name__} is none")
        taken = _KINDS.get(kind, (cls,))[0]
        if (taken.__module__, taken.__name__) != (cls.__module__, cls.__name__):
            raise InputError(f"the name {kind!r} is taken by {taken.__name__}")
        _KINDS[kind] = cls, role
        return cls

    return decorate


def kinds(role: Role) -> dict[str, type]:
    """The classes with this role, by name."""
    return {kind: cls for kind, (cls, own) in _KINDS.items() if own == role}


def to_json(value: Any) -> Any:
    """A registered object as `{"kind": name, field: value, ...}`. None stays None."""
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, float) and math.isinf(value):
        return {"kind": "infinity", "sign": 1 if value > 0 else -1}
    if isinstance(value, str | int | float | None):
        return value
    if isinstance(value, list | tuple):
        return list(map(to_json, value))
    if isinstance(value, Mapping):
        return {"kind": "mapping", "items": to_json(list(value.items()))}
    for kind, (cls, _) in _KINDS.items():
        if type(value) is cls:
            own = (field.name for field in fields(cls) if field.init)
            return {"kind": kind} | {name: to_json(getattr(value, name)) for name in own}
    raise InputError(
        f"{type(value).__name__} cannot be stored: make it a dataclass, and decorate it with"
        ' @polycrf.ensemble.register("a-name")'
    )


def from_json(value: Any) -> Any:
    """What `to_json` was given. Only registered classes are made, and nothing is imported."""
    if isinstance(value, list):
        return tuple(map(from_json, value))
    if not isinstance(value, dict):
        return value
    given = {name: from_json(part) for name, part in value.items()}
    kind = given.pop("kind")
    if kind == "infinity":
        return given["sign"] * math.inf
    if kind == "mapping":
        return dict(given["items"])
    if kind not in _KINDS:
        raise InputError(f"{kind!r} is unknown: register its class first, or upgrade polycrf")
    return _KINDS[kind][0](**given)


def kind_of(text: str) -> str:
    """The registered name that the text of an option begins with."""
    return text.partition(":")[0].strip().lower().replace("_", "-")


def from_text(text: str, role: Role, **extra: Any) -> Any:
    """The object that `NAME`, `NAME:VALUE` or `NAME:FIELD=VALUE,FIELD=VALUE` stands for.

    A bare value is for the next field in order. `extra` gives further fields.
    """
    kind, listed, known = kind_of(text), text.partition(":")[2], kinds(role)
    if kind not in known:
        raise InputError(f"there is no {role} {kind!r}; choose from {', '.join(known)}")
    types = {field.name: field.type for field in fields(known[kind]) if field.init}
    pairs: list[tuple[str, Any]] = []
    if list(types.values()) == [str]:  # such as a pattern, which may hold any character
        pairs = [(name, listed) for name in types]
    elif listed:
        bare = (field.name for field in fields(known[kind]) if not field.kw_only)
        for part in listed.split(","):
            name, _, value = part.rpartition("=")
            name = name.strip().replace("-", "_") or next(bare, part)
            pairs.append((name, value.strip() if types.get(name) is str else _value(value.strip())))
    given: dict[str, Any] = {}
    for name, setting in [*pairs, *sorted(extra.items())]:
        if name in given:
            raise InputError(f"{kind} got {name!r} twice")
        given[name] = setting
    if unknown := sorted(given.keys() - types.keys()):
        raise InputError(
            f"{kind} takes no {unknown[0]!r}; it takes {', '.join(types) or 'nothing'}"
        )
    return known[kind](**given)


def _value(text: str) -> Any:
    for read in (int, float, lambda text: json.loads(text.lower())):
        with suppress(ValueError, RecursionError):
            return read(text)
    return text


def strategies(given: Any, role: Role, protocol: type) -> tuple[Any, ...]:
    """One strategy or several, each an object or its text, as a tuple of objects."""
    listed = given if isinstance(given, list | tuple) else [given]
    found = tuple(from_text(one, role) if isinstance(one, str) else one for one in listed)
    for one in found:
        if isinstance(one, type) or not isinstance(one, protocol):
            example = next(iter(kinds(role).values())).__name__
            raise InputError(f"{one!r} is no {role}; give one such as {example}()")
    return found
