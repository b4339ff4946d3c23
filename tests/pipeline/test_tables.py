"""Aligned rows."""

import io

from polycrf.pipeline import SummaryRow, tables


def test_one_long_name_does_not_widen_the_summary():
    rows = [SummaryRow(name, "PER", 1, 1, 1, None, (name,)) for name in ("Jo", "x" * 200)]
    tables.write_summary(rows, stream := io.StringIO())
    heading, short, long = stream.getvalue().splitlines()
    assert heading.index("label") == short.index("PER") < 40
    assert long.startswith("x" * 200)


def test_an_empty_folder_is_said_to_be(run, tmp_path):
    assert "in 0 messages" in run("tag", tmp_path).stderr
