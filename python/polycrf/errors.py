"""What polycrf raises and warns about."""

from os import PathLike


class InputError(ValueError):
    """Data, a file or a setting cannot be used. The message gives the place and the remedy."""

    def __init__(
        self, message: str, path: str | PathLike[str] | None = None, line: int | None = None
    ) -> None:
        place = "".join(f"{part}:" for part in (path, line) if part is not None)
        super().__init__(f"{place} {message}" if place else message)
        self.path = path
        self.line = line


class ConvergenceWarning(UserWarning):
    """Training ran out of iterations before it reached the optimum."""


class InputWarning(UserWarning):
    """Part of the input was repaired or left out, and the rest went on."""
