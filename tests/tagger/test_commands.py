"""train, evaluate, tag and inspect, end to end."""

import json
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
