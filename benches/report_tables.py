"""The tables of docs/report.md, in Markdown, from the rows of `report_studies`."""

from collections import Counter

import numpy as np

from polycrf.experiment import Spread
from report_studies import CLEANINGS, KNOCKOUTS, VOTES

SAMPLES = {
    "Bag size": {"bags:0.2": "bags of 20%", "bags:0.6": "bags of 60%"},
    "Subspaces": {
        "bags classes:0.16": "16% of the classes, bagged",
        "all classes:0.16": "16%, not bagged",
        "bags classes:0.5": "50%, bagged",
    },
    "Feature instances": {
        "all per-token:0.2": "20% of each token's, not bagged",
        "all per-token:0.8": "80% of each token's, not bagged",
        "bags per-token:0.8": "80% of each token's, bagged",
        "all features:0.8": "80% of all features, not bagged",
    },
}
"""The `--sample` values of each ensemble, and what its row is called."""


def layout():
    """Each table's lines: a title, a row, and perhaps the row that is taken from it."""

    def less(base, lines):
        return [(title, row, base) for row, title in lines.items()]

    def named(rows):
        return {row: row for row in rows}

    one, few = ("One CRF", "one", None), {"few bags": "full bags"}
    tables = {
        "Bagging": [
            one,
            *less("one", {"bags": "vote of all bags", "mean bag": "mean member"}),
            ("One CRF, entity F1", "one, entities", None),
            ("vote of all bags", "bags, entities", "one, entities"),
        ],
        "Ensemble size": [one, *less("one", named(f"{n} bags" for n in (3, 5, 10, 20, 30, 50)))],
    }
    tables |= {title: [one, *less("one", few | rows)] for title, rows in SAMPLES.items()}
    dropout = "80% of each token's, not bagged: mean member"
    tables["Feature instances"] += less("one", {"all per-token:0.8, mean member": dropout})
    bags, cleaned = ("All bags, `random-tie`", "bags", None), next(iter(CLEANINGS))
    return tables | {
        "Votes": [bags, *less("bags", named(VOTES))],
        "Feature selection": [
            ("All classes, on the data that chose", "all, on dev", None),
            ("chosen classes", "chosen, on dev", "all, on dev"),
            ("All classes, on the test part", "one", None),
            *less("one", {"chosen": "chosen classes", "five": "first five classes"}),
            *less("one", {"bags of five": "bags on the first five", "few bags": "bags on all"}),
        ],
        "Cleaning": [
            one,
            *less("one", named(CLEANINGS)),
            bags,
            (cleaned, f"bags, {cleaned}", "bags"),
        ],
        "Knockouts": [one, *less("one", named(KNOCKOUTS))],
        "Tokenizer": [("`informal`", "informal", None), ("`treebank`", "treebank", "informal")],
        "Naive Bayes": [
            one,
            *less("one", named(f"naive Bayes, smoothing {alpha}" for alpha in (1, 0.1, 0.01))),
        ],
    }


def cell(rows, row, base):
    """A score, or its difference from `base` fold by fold, as mean ± deviation in percent."""
    if row not in rows or (base and base not in rows):
        return ""
    mean, deviation = Spread.of(100 * np.subtract(rows[row], rows[base] if base else 0))
    return f"{round(mean, 1) + 0.0:{'+' if base else ''}.1f} ± {deviation:.1f}"


def tables(cases, results):
    """Markdown by title, from each case's rows by its name. What was not run is blank."""
    columns = [results[case.name] for case in cases]
    made = {
        "Sizes": [
            ["Tokens", *(f"{case.corpus.token_count:,}" for case in cases)],
            ["Documents", *(f"{len(case.corpus.documents):,}" for case in cases)],
            ["Replies to another of them", *map(_replies, cases)],
            ["Members of the large ensemble of bags", *(str(case.bags) for case in cases)],
            ["Members of each other trained ensemble", *(str(case.members) for case in cases)],
            ["Steps of forward selection", *(str(case.steps) for case in cases)],
        ]
    }
    for title, lines in layout().items():
        made[title] = [
            [name if base else f"**{name}**", *(cell(rows, row, base) for rows in columns)]
            for name, row, base in lines
        ]
    made["Bagging"].insert(2, ["its 95% interval", *map(_interval, columns)])
    made["Feature selection"].append(["Among the first five in most folds", *map(_usual, columns)])
    head = [["", *(case.name for case in cases)], ["---", *["--:"] * len(cases)]]
    return {
        title: "\n".join(f"| {' | '.join(line)} |" for line in head + lines)
        for title, lines in made.items()
    }


def _replies(case):
    graph = case.corpus.threads.get("reply")
    return "0" if graph is None else str(np.count_nonzero(~graph.roots()))


def _interval(rows):
    return " to ".join(f"{100 * end:+.1f}" for end in rows["interval"])


def _usual(rows):
    folds = rows["classes"]
    counts = Counter(name for fold in folds for name in fold[:5])
    return ", ".join(f"`{name}`" for name, count in counts.items() if 2 * count > len(folds))
