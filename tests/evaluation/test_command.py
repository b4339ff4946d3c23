import json

import pytest

GOLD = "Ask\tO\nAnn\tI-PER\nLee\tI-PER\n\nin\tO\nOslo\tI-LOC\n"
SPANS = [{"start": 4, "end": 11, "label": "PER"}, {"start": 13, "end": 15, "label": "LOC"}]
DOCUMENT = json.dumps({"text": "Ask Ann\nLee  in Oslo", "spans": SPANS})


@pytest.fixture
def evaluate(run, tmp_path):
    def evaluate(gold, predicted, *options):
        (tmp_path / "gold").write_text(gold)
        (tmp_path / "guess").write_text(predicted)
        return run("evaluate", tmp_path / "gold", "--predictions", tmp_path / "guess", *options)

    return evaluate


@pytest.mark.parametrize(
    ("entrant", "f1"), [("uh_ritual", 41.86), ("spinningbytes", 40.78), ("arcada", 39.98)]
)
def test_the_published_scores_of_wnut17(run, data, entrant, f1):
    gold, predicted = data / "wnut17/test.conll", data / f"wnut17/entrants/{entrant}.conll"
    scores = json.loads(run("evaluate", gold, "--predictions", predicted, "--json").stdout)
    assert round(100 * scores["entity"]["f1"], 2) == f1


@pytest.mark.parametrize(
    "predicted",
    [
        "Ask O\r\nAnn B-PER\r\nLee I-PER\r\n\r\nin B-LOC\r\nOslo O\r\n",
        "Ask O O\nAnn I-PER B-PER\nLee I-PER I-PER\n\nin O B-LOC\nOslo I-LOC O\n",
        DOCUMENT,
    ],
)
def test_predictions_as_tokens_or_as_spans(evaluate, predicted):
    scores = json.loads(evaluate(GOLD, predicted, "--json").stdout)
    assert scores["entity"]["precision"] == scores["entity"]["recall"] == 1 / 2
    assert scores["not_o"]["f1"] == pytest.approx(2 / 3)
    assert scores["accuracy"] == 3 / 5


def test_gold_spans_against_other_tokens(evaluate):
    predicted = GOLD.replace("Oslo\tI-LOC", "Os\tO\nlo\tO")
    assert json.loads(evaluate(DOCUMENT, predicted, "--json").stdout)["entity"]["recall"] == 1 / 2


def test_documents_are_matched_by_id(evaluate):
    lines = [DOCUMENT.replace("{", '{"id": "a", ', 1), '{"id": "b", "text": "hi", "spans": []}']
    result = evaluate("\n".join(lines), "\n".join(reversed(lines)), "--json")
    assert json.loads(result.stdout)["entity"]["f1"] == 1


@pytest.mark.parametrize(
    ("gold", "predicted", "message"),
    [
        (GOLD, GOLD.replace("in\tO\n", ""), "guess:5: found 'Oslo' where gold has 'in'"),
        (GOLD, GOLD.replace("Oslo\tI-LOC\n", ""), "guess:5: the predictions end where gold has"),
        (GOLD, GOLD + "too\tO\n", "guess:7: found 'too' where gold has ended"),
        (GOLD, "\n" + DOCUMENT.replace("Oslo", "Rome"), "guess:2: found"),
        (DOCUMENT, GOLD.replace("Lee", "Li"), "guess:3: found"),
        (GOLD, '{"text": "Ask Ann Lee in Oslo"}', "no predicted labels"),
        (GOLD, "", "no predicted labels"),
        ("Ask Ann Lee in Oslo", DOCUMENT, "no gold labels"),
    ],
)
def test_files_that_do_not_line_up(evaluate, gold, predicted, message):
    result = evaluate(gold, predicted)
    assert result.exit_code == 1
    assert message in result.stderr


def test_characters_with_and_without_trimming(evaluate):
    def f1(*options):
        result = evaluate(DOCUMENT, DOCUMENT.replace("11", "12"), "--json", *options)
        return json.loads(result.stdout)["entity"]["f1"]

    assert (f1(), f1("--characters"), f1("--characters", "--trim")) == (1, 1 / 2, 1)


def test_two_files_of_predictions(evaluate, tmp_path):
    result = evaluate(GOLD, DOCUMENT, "--against", tmp_path / "gold")
    assert "Entity F1 50.00 against 100.00: -50.00" in result.stdout


def test_a_type_that_gold_lacks_is_named(evaluate):
    assert "Gold has no ORG" in evaluate(GOLD, GOLD.replace("LOC", "ORG")).stderr
    assert evaluate(GOLD, GOLD).stderr == ""
