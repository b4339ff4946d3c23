"""Refusing settings, arguments and missing extras, each in one way."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from numbers import Integral, Real

from polycrf.errors import InputError


def check_count(name: str, value: object, least: int = 1, most: int = 2**31 - 1) -> None:
    """Fail unless the setting `name` is a whole number in range."""
    if not (isinstance(value, Integral) and least <= int(value) <= most):
        raise InputError(f"{name} must be a whole number from {least} to {most:,}, not {value!r}")


def check_number(name: str, value: object, least: float, most: float) -> None:
    """Fail unless the setting `name` is a number in range."""
    if not (isinstance(value, Real) and least <= float(value) <= most):
        raise InputError(f"{name} must be a number from {least:,g} to {most:,g}, not {value!r}")


def checked_seed(seed: object) -> int:
    """The seed as a plain number, which a model file can hold."""
    if not isinstance(seed, Integral):
        raise InputError(f"seed must be a whole number, not {seed!r}")
    return int(seed)


def check_flag(name: str, value: object) -> None:
    """Fail unless the setting `name` is true or false."""
    if value not in (True, False):
        raise InputError(f"{name} must be true or false, not {value!r}")


def check_type(value: object, kind: type, wanted: str) -> None:
    """Fail unless an argument is a `kind`, which `wanted` describes."""
    if not isinstance(value, kind):
        raise InputError(f"expected {wanted}, not {type(value).__name__}")


def unknown_label(label: object, labels: Sequence[str]) -> InputError:
    """The error for a label that is not among `labels`."""
    return InputError(f"there is no label {label!r}; the labels are {', '.join(labels[:100])}")


@contextmanager
def needing_extra(extra: str, purpose: str) -> Iterator[None]:
    """Turns a failed import in the block into a message that says what to install."""
    try:
        yield
    except ImportError as error:
        raise InputError(
            f"{purpose} needs {error.name}, from the extra: pip install 'polycrf[{extra}]'"
        ) from error
