"""The scores of finished trials, on disk, so that a selection goes on where it stopped."""

from pathlib import Path
from typing import NamedTuple

import numpy as np

from polycrf.files import StrPath, check_writable, damaged, read_arrays, write_arrays

_KIND, _VERSION = "selection checkpoint", 1


class Outcome(NamedTuple):
    """How a trial did on held-out data. The greater outcome is the better one."""

    score: float
    likelihood: float
    """The mean log probability of a token's gold label, which settles ties."""


class Checkpoint(dict[int, Outcome]):
    """Outcomes by a digest of all that went into them, so other data finds none of its own."""

    def __init__(self, path: StrPath | None) -> None:
        self._path = path
        if path is None:
            return
        check_writable(path)
        if Path(path).exists():
            arrays = read_arrays(path, _KIND, _VERSION)[1]
            try:
                outcomes = map(Outcome._make, arrays["outcomes"].tolist())
                self.update(zip(arrays["keys"].tolist(), outcomes, strict=True))
            except (KeyError, TypeError, ValueError) as error:
                raise damaged(path, _KIND) from error

    def save(self) -> None:
        if self._path is not None:
            arrays = {
                "keys": np.array(list(self), np.uint64),
                "outcomes": np.array(list(self.values())),
            }
            write_arrays(self._path, _KIND, _VERSION, {}, arrays)
