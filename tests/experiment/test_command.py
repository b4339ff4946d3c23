import json

import pytest

import polycrf
from experiment_data import mail


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    polycrf.write(mail(), "train.conll")
    polycrf.write(mail(6, seed=1), "test.conll")


def test_run_prints_the_report(run):
    command = "experiment run train.conll -o out --folds 2x2 --ensemble bagging --members 3"
    printed = run(*command.split()).stdout
    assert printed.startswith("Bagging with 3 members, random-tie vote; 2 by 2 folds by document")
    assert printed == run("experiment", "report", "out").stdout == run(*command.split()).stdout

    asked = ["experiment", "report", "out", "--per-member", "--growth", "--vote", "first"]
    assert "Mean member" in run(*asked).stdout
    fields = json.loads(run(*asked, "--json").stdout)
    first = [members[0]["entity"]["f1"] for members in fields["members"]]
    assert fields["entity"]["f1"] == pytest.approx(sum(first) / 4)
    assert fields["growth"]["entity_f1"]["mean"] == pytest.approx([sum(first) / 4] * 3)


def test_a_test_corpus_scores_as_train_and_evaluate_do(run):
    def entity_f1(command):
        return json.loads(run(*command.split(), "--json").stdout)["entity"]["f1"]

    options = ["train.conll", "--ensemble", "bagging", "--members", 3, "--vote", "majority"]
    options += ["--c1", 0, "--c2", 1]
    run("train", *options, "-o", "trained.crf")
    run("experiment", "run", *options, "-o", "held", "--test", "test.conll")
    run("experiment", "run", *options, "-o", "all", "--folds", "all")
    run("experiment", "export", "all", "-o", "exported.crf")
    expected = entity_f1("evaluate test.conll --model trained.crf")
    assert entity_f1("experiment report held") == expected
    assert entity_f1("experiment report all --corpus test.conll") == expected
    assert entity_f1("evaluate test.conll --model exported.crf") == expected


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("experiment run train.conll -o new --folds many", "a number, 5x2 or all"),
        ("experiment run train.conll -o new --folds 3 --test test.conll", "takes the place"),
        ("experiment run train.conll -o out --folds 3", "another experiment"),
        ("experiment run train.conll -o .", "other files"),
        ("experiment report .", "not an experiment"),
        ("experiment report out --on out-of-bag", "out of its bag"),
        ("experiment report out --on train --corpus test.conll", "either"),
        ("experiment plot out --kind kappa -o a.png", "out: this has one member"),
        ("experiment plot out out --kind confusion -o a.png", "of one experiment"),
        ("experiment export out -o model --fold 3", "only 2"),
        ("experiment export out -o out/plan", "outside the experiment"),
        ("tag test.conll --model out/fold-01/all.model", "experiment export"),
    ],
)
def test_bad_commands(run, command, message):
    run("experiment", "run", "train.conll", "-o", "out", "--folds", 2)
    result = run(*command.split())
    assert result.exit_code
    assert message in result.stderr


def test_two_experiments_are_compared(run):
    command = "experiment run train.conll --test test.conll --features report -o"
    run(*command.split(), "good", "--c2", 0.1)
    run(*command.split(), "poor", "--c2", 1000)
    asked = ["experiment", "report", "good", "--against", "poor"]
    fields = json.loads(run(*asked, "--json").stdout)
    assert fields["against"]["entity"]["first"] == pytest.approx(fields["entity"]["f1"])
    assert fields["against"]["entity"]["low"] > 0
    printed = run(*asked).stdout
    assert "good against poor" in printed
    assert "McNemar" in printed


def test_best_paths_do_not_pretend_to_vote_again(run):
    command = "experiment run train.conll -o out --folds 2 --features report --ensemble nbest"
    assert run(*command.split()).exit_code == 0
    assert "cannot vote again" in run("experiment", "report", "out", "--vote", "majority").stderr


def test_ctrl_c_says_how_to_go_on(run, monkeypatch):
    def interrupt(*_, **__):
        raise KeyboardInterrupt

    command = "experiment run train.conll -o out --folds 2 --features report"
    with monkeypatch.context() as patch:
        patch.setattr("polycrf.experiment.jobs.grow", interrupt)
        stopped = run(*command.split())
    assert stopped.exit_code
    assert "the same command goes on" in stopped.stderr
    assert run(*command.split()).stdout.startswith("One CRF")
