"""The command that reruns the report's experiments, on invented mail."""

import pytest

import polycrf
import report
from experiment_data import mail
from polycrf.experiment import KFold
from report_studies import PAPER, Case
from report_tables import cell


def test_differences_are_taken_fold_by_fold():
    rows = {"one": [0.5, 0.7, 0.9], "bags": [0.51, 0.72, 0.93]}
    assert cell(rows, "one", None) == "70.0 ± 20.0"
    assert cell(rows, "bags", "one") == "+2.0 ± 1.0"


def test_every_table_is_filled_and_a_second_run_trains_nothing(tmp_path, monkeypatch):
    pytest.importorskip("sklearn")
    model = PAPER | {"max_iterations": 5}
    case = Case("Mail", tmp_path / "mail", mail(), KFold(2, "thread"), model, 3, 2, model, 1)
    printed = report.report([case])
    blank = [line for line in printed.splitlines() if line.endswith("|  |")]
    assert [line for line in blank if "bags |" not in line and "Among" not in line] == []
    expected = polycrf.run_experiment(case.corpus, folds=case.folds, features="report", **model)
    assert f"| **One CRF** | {100 * expected.report().spread().mean:.1f} ±" in printed

    monkeypatch.setattr(report, "STUDIES", dict.fromkeys(report.STUDIES))
    assert report.report([case]) == printed
