"""The files that earlier versions wrote still open, and give what they gave then."""

import json

import pytest

import polycrf
from stored_files import STORED, TEXT, X, Y, answer

FILES = sorted(STORED.glob("*/*"))


def near(expected):
    """`expected`, with room in its floats for other vector instructions."""
    if isinstance(expected, dict):
        return {name: near(value) for name, value in expected.items()}
    if isinstance(expected, list):
        return list(map(near, expected))
    return pytest.approx(expected, abs=2e-4) if isinstance(expected, float) else expected


def recorded(folder):
    return json.loads(folder.with_name(f"{folder.name}.json").read_bytes())


def test_no_file_is_missing():
    listed = [
        STORED / each.stem / name
        for each in STORED.glob("*.json")
        for name in recorded(STORED / each.stem)
    ]
    assert FILES
    assert sorted(listed) == FILES


@pytest.mark.parametrize("path", FILES, ids=lambda path: f"{path.parent.name}/{path.name}")
def test_a_file_answers_as_it_did(path, tmp_path):
    assert answer(path, tmp_path) == near(recorded(path.parent)[path.name])


def test_the_models_know_what_they_were_taught():
    assert polycrf.load_crf(STORED / "0.1.0" / "estimator.crf").predict(X) == Y
    for name in ("default", "report", "own-tables", "pool", "code-product"):
        found = polycrf.load(STORED / "0.1.0" / f"{name}.crf").tag(TEXT).entities
        assert [(entity.text, entity.label) for entity in found] == [
            ("Anna", "PER"),
            ("Peter Novak", "PER"),
            ("Bluefield Systems", "ORG"),
            ("Prague", "LOC"),
        ]
