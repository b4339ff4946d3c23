"""train, evaluate, tag and inspect, end to end."""

import json
import os
import shutil
from pathlib import Path

import pytest

from polycrf.tagger.loading import READY_MODEL

EXAMPLES = Path(__file__).parents[2] / "examples"


@pytest.fixture
def model(run, tmp_path):
    options = ["--features", "report", "--ensemble", "bagging", "--members", "3"]
    assert run("train", EXAMPLES / "train.conll", *options, "-o", tmp_path / "m.crf").exit_code == 0
    return tmp_path / "m.crf"


def test_the_main_job(run, model):
    assert json.loads(run("inspect", model, "--json").stdout)["members"] == 3
    scores = json.loads(run("evaluate", EXAMPLES / "test.conll", "--model", model, "--json").stdout)
    assert scores["entity"]["f1"] > 0.5
    tagged = run("tag", "--model", model, "-", stdin="Susan, ask Greg Wolfe about it\n")
    assert "Greg Wolfe" in tagged.stdout


@pytest.mark.parametrize("output_format", ["conll", "jsonl"])
def test_a_model_scores_as_its_written_predictions_do(run, model, tmp_path, output_format):
    gold, written = EXAMPLES / "test.conll", tmp_path / "predicted"
    run("tag", gold, "--model", model, "--format", output_format, "-o", written)
    direct = run("evaluate", gold, "--model", model, "--json")
    assert direct.exit_code == 0
    assert run("evaluate", gold, "--predictions", written, "--json").stdout == direct.stdout


@pytest.mark.parametrize(
    ("content", "options", "complaint"),
    [
        ("", [], "nothing to train on"),
        ("a\tNN\tO\nb\tNN\tB-X\nc\tO\nd\tNN\tO\n", [], "bad.conll:3"),
        ("a O\nb B-X\n", ["--c2", "nan"], "c2 must be"),
        ("a O\nb B-X\n", ["--ensemble", "bagging", "--members", "0"], "members must be"),
    ],
)
def test_bad_input_leaves_the_old_model_whole(run, model, tmp_path, content, options, complaint):
    before = model.read_bytes()
    (tmp_path / "bad.conll").write_text(content)
    result = run("train", tmp_path / "bad.conll", "-o", model, *options)
    assert result.exit_code != 0
    assert complaint in result.stderr
    assert model.read_bytes() == before


def test_a_foreign_file_is_no_model(run):
    result = run("tag", "--model", EXAMPLES / "train.conll", "-", stdin="Greg")
    assert (result.exit_code, "not a polycrf model" in result.stderr) == (1, True)


def test_the_main_job_on_real_mail(run, data, tmp_path):
    options = ["--features", "report", "--ensemble", "bagging", "--members", "4"]
    run("train", data / "enron/train.conll", *options, "-o", tmp_path / "m.crf")
    result = run("evaluate", data / "enron/dev.conll", "--model", tmp_path / "m.crf", "--json")
    assert json.loads(result.stdout)["entity"]["f1"] > 0.78


@pytest.mark.parametrize("command", ["tag", "evaluate", "explain"])
def test_ready_names_the_ready_model(run, command):
    data = EXAMPLES / "test.conll"
    arguments = command, "Ask Greg" if command == "explain" else data, "--model"
    assert "PER" in run(*arguments, "ready").stdout
    assert run(*arguments, "ready").stdout == run(*arguments, READY_MODEL).stdout


def test_a_model_or_an_experiment_in_place_of_data(run, model, tmp_path):
    assert "this is a model, where data is expected" in run("tag", model).stderr
    (tmp_path / "experiment.json").write_text("{}")
    assert "use polycrf experiment report" in run("inspect", tmp_path).stderr


QUICK = ["--features", "report"]


@pytest.mark.skipif(os.name != "posix", reason="needs POSIX permissions")
@pytest.mark.parametrize("mode", [0o600, 0o644])
@pytest.mark.parametrize(
    "commands",
    [
        [["train", "given", *QUICK, "-o", "made/m"]],
        [["train", EXAMPLES / "train.conll", *QUICK, "--dev", "given", "-o", "made/m"]],
        [
            ["experiment", "run", "given", *QUICK, "--folds", "2", "-o", "made/folds"],
            ["experiment", "export", "made/folds", "-o", "made/m"],
        ],
        [["select", "given", *QUICK, "--classes", "STEM", "--folds", "2", "-o", "made/set"]],
        [["explain", "--data", "given", "--sentence", "1", "--plot", "made/graph.svg"]],
    ],
)
def test_what_holds_words_is_as_private_as_their_file(run, tmp_path, monkeypatch, commands, mode):
    monkeypatch.chdir(tmp_path)
    Path(shutil.copy(EXAMPLES / "test.conll", "given")).chmod(mode)
    Path("made").mkdir()
    Path("before").touch()
    usual = Path("before").stat().st_mode
    for command in commands:
        assert run(*command).exit_code == 0
    modes = {path.stat().st_mode for path in Path("made").rglob("*") if path.is_file()}
    assert modes == {usual & ~0o077 if mode == 0o600 else usual}
    Path("after").touch()
    assert Path("after").stat().st_mode == usual


@pytest.mark.parametrize("command", ["train", "select"])
@pytest.mark.parametrize("option", ["--word-list", "--clusters"])
def test_no_output_replaces_a_list_of_words(run, tmp_path, command, option):
    (words := tmp_path / "words.txt").write_text("Greg 1\n")
    result = run(command, EXAMPLES / "train.conll", *QUICK, option, words, "-o", words)
    assert "part of the input" in result.stderr
    assert words.read_text() == "Greg 1\n"


def test_only_the_command_that_tunes_says_so(run):
    assert run("train", "--help-all").stdout.count("tuned") == 3
    assert "tuned" not in run("experiment", "run", "--help-all").stdout
    assert "tuned" not in run("select", "--help-all").stdout


@pytest.mark.parametrize(
    ("name", "said"), [("pool", "a pool of 4 CRFs"), ("codes", "a code of 4 binary CRFs")]
)
def test_training_counts_the_crfs_that_it_joins(run, tmp_path, name, said):
    options = [*QUICK, "--ensemble", name, "--members", "4", "-o", tmp_path / "m"]
    assert f"Trained {said} on" in run("train", EXAMPLES / "train.conll", *options).stderr
