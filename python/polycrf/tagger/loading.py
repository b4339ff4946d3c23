"""Opening a model file."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

from polycrf.corpus import Scheme
from polycrf.crf import ModelFile
from polycrf.crf.model_file import checking
from polycrf.ensemble import restore_predictor
from polycrf.errors import InputError
from polycrf.features import Strategy
from polycrf.features.description import restore
from polycrf.files import StrPath
from polycrf.tagger.tagger import Tagger
from polycrf.text import TOKENIZERS, Tokenizer

READY_MODEL = Path(__file__).parent.parent / "data" / "english.crf"


def load(
    path: StrPath | None = None,
    *,
    features: Strategy | Iterable[Strategy] = (),
    tokenizer: Tokenizer | None = None,
) -> Tagger:
    """The tagger that `Tagger.save` wrote or, with no path, the ready English model.

    Loading imports and runs nothing from the file.
    `features` and `tokenizer` give again any of your own that it was trained with.
    """
    path = READY_MODEL if path is None else path
    if path is READY_MODEL and not READY_MODEL.exists():
        raise InputError("this installation has no ready model: give one that you have trained")
    file = ModelFile.read(path)
    with checking(path):
        user = file.user
        if user["kind"] != "tagger":
            raise InputError("this model takes features, not text: open it with polycrf.load_crf")
        if user["tokenizer"] not in (*TOKENIZERS, tokenizer and tokenizer.name):
            raise InputError(
                f"this model needs its own tokenizer {user['tokenizer']!r}: load it in Python,"
                " with polycrf.load(path, tokenizer=…)"
            )
        return Tagger(
            file.labels,
            Scheme(user["scheme"]),
            restore(user["features"], file.user_arrays, features),
            file.vocabulary,
            restore_predictor(file),
            tokenizer or user["tokenizer"],
            user["sequence_type"],
            user["constrained"],
            user["training"],
        )


def model_summary(path: StrPath) -> dict[str, Any]:
    """What a model file holds, as JSON values. It needs none of the model's own functions."""
    file = ModelFile.read(path)
    with checking(path):
        predictor = dict(file.predictor)
        if curve := predictor.get("out_of_bag"):
            predictor["out_of_bag"] = {name: round(row[-1], 4) for name, row in curve.items()}
        return {
            "members": len(file.members),
            "labels": list(file.labels),
            "features": len(file.vocabulary),
            "feature_classes": file.vocabulary.classes()[0],
            "predictor": predictor,
            **{name: value for name, value in file.user.items() if name != "features"},
        }
