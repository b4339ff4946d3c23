"""What people pass to `train`, `adapt` and a tagger from Python."""

from functools import partial
from pathlib import Path

import numpy as np
import pytest

import polycrf
from polycrf import InputError
from polycrf.features import Window, WordFunction

EXAMPLES = Path(__file__).parents[2] / "examples"
CORPUS = polycrf.read(EXAMPLES / "test.conll")


@pytest.fixture(scope="module")
def tagger():
    return polycrf.train(CORPUS, features="report")


@pytest.mark.parametrize("adapts", [False, True])
def test_numpy_numbers_give_the_file_that_plain_ones_do(tagger, tmp_path, adapts):
    given = {"seed": np.int64(3), "c2": np.float32(0.5), "max_iterations": np.int32(999)}
    given |= {} if adapts else {"recall_bias": np.float32(1), "max_iterations": np.int32(3)}
    fit = partial(polycrf.adapt, tagger) if adapts else polycrf.train
    fit(CORPUS, **given).save(tmp_path / "numpy")
    fit(CORPUS, **{name: value.item() for name, value in given.items()}).save(tmp_path / "plain")
    assert (tmp_path / "numpy").read_bytes() == (tmp_path / "plain").read_bytes()


@pytest.mark.parametrize(
    ("method", "given", "remedy"),
    [
        ("tag_many", {"text": ["Ask Greg"]}, "the column that holds them"),
        ("tag_many", "Ask Greg", "use tag for one"),
        ("tag_many", CORPUS, "use annotate"),
        ("tag_tokens", [["Greg", float("nan")]], "strings, not nan"),
        ("tag_tokens", [[("Greg", "NNP")]], "strings, not .*NNP"),
        ("predict", ["Ask Greg"], "use tag or tag_many"),
        ("annotate", "Ask Greg", "use tag or tag_many"),
    ],
)
def test_input_for_another_method_is_refused_at_the_call(tagger, method, given, remedy):
    with pytest.raises(InputError, match=remedy):
        getattr(tagger, method)(given)


def test_dev_data_needs_labels():
    with pytest.raises(InputError, match="the dev data has no labels"):
        polycrf.train(CORPUS, dev=CORPUS.with_labels(None))


def test_one_file_is_not_blamed_for_a_folder_without_labels(tmp_path):
    for name in "ab":
        (tmp_path / f"{name}.txt").write_text("Ask Greg")
    for path, blamed in (tmp_path, None), (tmp_path / "a.txt", str(tmp_path / "a.txt")):
        with pytest.raises(InputError, match="polycrf label") as caught:
            polycrf.train(polycrf.read(path))
        assert caught.value.path == blamed


def suffixes(length, name=""):
    def suffix(word):
        return [f"S{length}({word[-length:]})"]

    return WordFunction(suffix, name)


def test_functions_that_a_model_could_not_tell_apart_are_refused(tmp_path):
    with pytest.raises(InputError, match="called 'suffix'"):
        polycrf.train(CORPUS, features=[suffixes(3), suffixes(1)])
    long, short = suffixes(3, "long"), suffixes(1, "short")
    trained = polycrf.train(CORPUS, features=[long, short, Window(long)])
    trained.save(tmp_path / "m")
    loaded = polycrf.load(tmp_path / "m", features=[short, long])
    assert loaded.predict(CORPUS).strings() == trained.predict(CORPUS).strings()
