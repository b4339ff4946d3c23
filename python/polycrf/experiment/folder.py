"""The experiment folder. Each file is written whole or not at all, so no job needs a lock.

    experiment.json                     the settings; written first, and so claims the folder
    corpus.frozen                       the data and its features
    plan                                the folds, and what it takes to score without features
    fold-01/member-001.model            a job's weights; the names of the features are the corpus's
    fold-01/member-001.predictions      its bag and its label for every token; marks it as finished

A recipe that is grown as a whole has one job in each fold, named `all`.
"""

import json
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from hashlib import blake2b
from itertools import pairwise
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from polycrf import frozen
from polycrf.corpus import Corpus, Scheme
from polycrf.corpus.columns import Integers
from polycrf.crf.model_file import checksum
from polycrf.crf.training import Mask
from polycrf.ensemble.tallies import Ballot
from polycrf.errors import InputError
from polycrf.experiment.folds import Split
from polycrf.files import Arrays, StrPath, atomic_write, inside, read_arrays, under, write_arrays

VERSION = 1
_KIND = "polycrf experiment"
_DIGESTS = ("data", "features")


class Place(NamedTuple):
    """A job: one member of a fold or, with None, all of them. Both count from 0."""

    fold: int
    member: int | None


@dataclass(frozen=True, eq=False)
class Plan:
    """What follows from the settings and the data, before any training."""

    split: Split
    members: list[int] | None
    """How many members each fold has, if each is a job of its own."""
    seeds: list[int]
    labels: tuple[str, ...]
    scheme: Scheme
    offsets: Integers
    """Where each of the model's sequences starts, and the last one ends."""
    reference: Ballot
    """The gold labels, or 0 where unknown. Predictions are stored where they differ from these."""
    vote: Any
    """The members' vote as JSON, if each is a job of its own."""
    features: tuple[Any, Arrays]
    """The feature strategy, as `polycrf.features.description.describe` gives it."""

    def places(self, fold: int | None = None) -> list[Place]:
        """The jobs of one fold, or of all."""
        folds = range(len(self.seeds)) if fold is None else [fold]
        if self.members is None:
            return [Place(number, None) for number in folds]
        return [Place(number, member) for number in folds for member in range(self.members[number])]


class Folder:
    """Reads and writes the files of one experiment."""

    def __init__(self, path: StrPath) -> None:
        self.path = Path(path).absolute()
        self.corpus_path = self.path / "corpus.frozen"
        self._settings_path, self._plan_path = self.path / "experiment.json", self.path / "plan"

    @cached_property
    def settings(self) -> dict[str, Any]:
        """What the experiment was started with, as JSON values."""
        path = self._settings_path
        if not path.is_file():
            raise InputError(
                "this is not an experiment's folder: it has no " + path.name, self.path
            )
        try:
            stored = json.loads(path.read_bytes())
            kind, version, settings = stored["kind"], stored["version"], dict(stored["settings"])
        except (ValueError, LookupError, TypeError, RecursionError):
            kind = None
        if kind != _KIND:
            raise InputError("these are not an experiment's settings, or they are damaged", path)
        if version != VERSION:
            raise InputError(
                f"this experiment has format version {version}, and polycrf reads {VERSION}:"
                " use the polycrf that made it, or run it again in another folder",
                path,
            )
        return settings

    @cached_property
    def identity(self) -> str:
        """A digest of the settings, which the plan and all predictions carry."""
        return blake2b(json.dumps(self.settings).encode(), digest_size=16).hexdigest()

    def claim(self, settings: dict[str, Any]) -> bool:
        """Make the folder this experiment's, unless it is already. True if it is new."""
        if self.path.is_file():
            raise InputError("this is a file, and an experiment needs a folder", self.path)
        if self._settings_path.exists():
            if difference := _difference(self.settings, json.loads(json.dumps(settings))):
                raise InputError(
                    f"this folder holds another experiment ({difference}): give the same settings"
                    " to resume it, or choose another folder",
                    self.path,
                )
            return False
        self.path.mkdir(parents=True, exist_ok=True)
        if any(not entry.name.startswith(".") for entry in self.path.iterdir()):
            raise InputError("this folder holds other files: choose a new or empty one", self.path)
        with atomic_write(self._settings_path) as file:
            content = {"kind": _KIND, "version": VERSION, "settings": settings}
            file.write(json.dumps(content, indent=2).encode() + b"\n")
        return True

    def release(self) -> None:
        """Undo `claim`, unless a job has finished since."""
        if not any(self.path.glob("fold-*/*.predictions")):
            for fold in self.path.glob("fold-*"):
                shutil.rmtree(fold, ignore_errors=True)
            for path in (self._plan_path, self.corpus_path, self._settings_path):
                path.unlink(missing_ok=True)

    def tidy(self) -> None:
        """Remove what killed processes were writing."""
        for pattern in (".polycrf-*.tmp", "fold-*/.polycrf-*.tmp"):
            for path in self.path.glob(pattern):
                path.unlink(missing_ok=True)

    @property
    def is_planned(self) -> bool:
        """Whether the corpus and the plan are there."""
        return self.corpus_path.exists() and self._plan_path.exists()

    def write_plan(self, plan: Plan) -> None:
        """Store the plan, but for its corpus."""
        meta = {name: getattr(plan, name) for name in ("members", "seeds", "labels", "scheme")}
        meta |= {"vote": plan.vote, "unit": plan.split.unit, "features": plan.features[0]}
        arrays = {"tests": plan.split.tests, "offsets": plan.offsets, "reference": plan.reference}
        arrays |= under("features", plan.features[1])
        self._write(self._plan_path, "plan of folds", meta, arrays)

    @cached_property
    def plan(self) -> Plan:
        """The stored plan, with its corpus."""
        if not (self.settings and self.is_planned):
            raise InputError("the experiment has not begun: run it again", self.path)
        meta, arrays = self._read(self._plan_path, "plan of folds")
        with _replaceable(self.corpus_path):
            corpus = frozen.load(self.corpus_path)
            if digest(data_arrays(corpus)) != self.settings["data"]:
                raise InputError("this is not the experiment's data")
        split = Split(corpus, meta["unit"], arrays.pop("tests"), self.settings["folds"])
        offsets, reference = arrays.pop("offsets"), arrays.pop("reference")
        features = meta["features"], inside("features", arrays)
        return Plan(
            split,
            meta["members"],
            meta["seeds"],
            tuple(meta["labels"]),
            Scheme(meta["scheme"]),
            offsets,
            reference,
            meta["vote"],
            features,
        )

    def model_path(self, place: Place) -> Path:
        """Where a job's weights are."""
        name = "all" if place.member is None else f"member-{place.member + 1:03}"
        return self.path / f"fold-{place.fold + 1:02}" / f"{name}.model"

    def _predictions_path(self, place: Place) -> Path:
        return self.model_path(place).with_suffix(".predictions")

    def pending(self, with_models: bool = False) -> list[Place]:
        """The jobs that have not finished."""
        return [
            place
            for place in self.plan.places()
            if not self._predictions_path(place).exists()
            or (with_models and not self.model_path(place).exists())
        ]

    def write_predictions(
        self, place: Place, members: Iterable[tuple[Ballot, Mask]], vote: Any
    ) -> None:
        """Store each member's label for every token, and which sequences it trained on."""
        tokens, labels, bags = [], [], []
        for ballot, bag in members:
            tokens.append(np.flatnonzero(ballot != self.plan.reference).astype(np.uint32))
            labels.append(ballot[tokens[-1]])
            bags.append(np.packbits(bag))
        arrays: Arrays = {
            "offsets": np.cumsum([0, *map(len, tokens)], dtype=np.int64),
            "tokens": np.concatenate(tokens),
            "labels": np.concatenate(labels),
            "bags": np.stack(bags),
        }
        meta = {"place": place, "vote": vote}
        self._write(self._predictions_path(place), "file of predictions", meta, arrays)

    def predictions(self, place: Place) -> Iterator[tuple[Ballot, Mask]]:
        """The members that `write_predictions` was given, one at a time."""
        arrays, plan = self._read_predictions(place)[1], self.plan
        for (start, end), bag in zip(pairwise(arrays["offsets"]), arrays["bags"], strict=True):
            ballot = plan.reference.copy()
            ballot[arrays["tokens"][start:end]] = arrays["labels"][start:end]
            yield ballot, np.unpackbits(bag, count=len(plan.offsets) - 1).view(bool)

    def vote(self, place: Place) -> Any:
        """The vote that `write_predictions` was given."""
        return self._read_predictions(place)[0]["vote"]

    def _read_predictions(self, place: Place) -> tuple[dict[str, Any], Arrays]:
        path = self._predictions_path(place)
        meta, arrays = self._read(path, "file of predictions")
        with _replaceable(path):
            if tuple(meta["place"]) != place:
                raise InputError("these are another job's predictions")
        return meta, arrays

    def _write(self, path: Path, kind: str, meta: dict[str, Any], arrays: Arrays) -> None:
        meta = meta | {"experiment": self.identity}
        write_arrays(path, kind, VERSION, meta | {"checksum": checksum(meta, arrays)}, arrays)

    def _read(self, path: Path, kind: str) -> tuple[dict[str, Any], Arrays]:
        with _replaceable(path):
            meta, arrays = read_arrays(path, kind, VERSION)
            if meta.pop("checksum", None) != checksum(meta, arrays):
                raise InputError("the checksum is wrong")
        if meta["experiment"] != self.identity:
            raise InputError(
                f"this file was made with other settings than those in {self._settings_path.name}:"
                " undo any edit of that, or delete this file and run the experiment again",
                path,
            )
        return meta, arrays


def data_arrays(corpus: Corpus) -> Arrays:
    """All of a corpus that scores and votes depend on."""
    arrays = frozen.pack_strings("words", corpus.words.values) | {"words": corpus.words.ids}
    if (labels := corpus.labels) is not None:
        arrays |= frozen.pack_strings("labels", (labels.scheme, *labels.names))
        arrays |= {"labels": labels.ids, "sets": labels.sets}
    arrays |= {f"sequences/{name}": ranges for name, ranges in corpus.sequences.items()}
    for name, graph in corpus.threads.items():
        arrays |= {f"threads/{name}/{part}": array for part, array in graph.to_arrays().items()}
    return arrays


def digest(arrays: Arrays) -> str:
    """Differs if the arrays do."""
    summed = blake2b(digest_size=16)
    for name in sorted(arrays):
        summed.update(f"{name}{arrays[name].shape}".encode())
        summed.update(arrays[name].tobytes())
    return summed.hexdigest()


@contextmanager
def _replaceable(path: Path) -> Iterator[None]:
    """Gives a fault in a file that a run makes again the remedy that goes with it."""
    try:
        yield
    except InputError as error:
        raise InputError(
            "this file is damaged or misplaced: delete it, and run the experiment again", path
        ) from error


def _difference(there: dict[str, Any], here: dict[str, Any]) -> str | None:
    """The first setting that differs, in words."""
    for name in here | there:
        old, new = there.get(name), here.get(name)
        if old == new:
            continue
        if name in _DIGESTS:
            return f"with other {name}"
        if isinstance(old, dict) and isinstance(new, dict) and old.get("kind") == new.get("kind"):
            return _difference(old, new)
        return f"{name}: {_in_words(old)} there, {_in_words(new)} here"
    return None


def _in_words(value: Any) -> str:
    """A setting much as an option would give it, such as "classes:share=0.5"."""
    if isinstance(value, list):
        return " and ".join(map(_in_words, value)) or "none"
    if not isinstance(value, dict):
        return "none" if value is None else value if isinstance(value, str) else json.dumps(value)
    given = {name: own for name, own in value.items() if name != "kind" and own not in (None, [])}
    fields = ",".join(f"{name}={_in_words(own)}" for name, own in given.items())
    return f"{value.get('kind')}:{fields}".removesuffix(":")
