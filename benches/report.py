"""Rerun the NEEEEIT report's experiments: python benches/report.py DATA FOLDER.

It prints the tables of docs/report.md. FOLDER keeps all finished work, so a stopped run resumes.
"""

import argparse
import json
import sys
import time
import warnings
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

import polycrf
import report_studies as studies
from polycrf.corpus import Scheme
from polycrf.experiment import KFold
from polycrf.files import atomic_write
from report_studies import PAPER, Case
from report_tables import SAMPLES, tables

NEWS_TOKENS = 67_000
FOLDS = 3
STUDIES = {
    "single": studies.single,
    "bagging": studies.bagging,
    "significance": studies.significance,
    "votes": studies.votes,
    "knockouts": studies.knockouts,
    "cleaning": studies.cleaning,
    "tokenizers": studies.tokenizers,
    "naive_bayes": studies.naive_bayes,
    **{
        samplers: partial(studies.sampling, samplers=samplers)
        for table in SAMPLES.values()
        for samplers in table
    },
    "selection": studies.selection,
}


def cases_of(data, folder):
    """Both models on both corpora. The sizes are what fits the time."""
    mail = polycrf.read([data / "enron" / f"{part}.jsonl" for part in ("train", "dev", "test")])
    news = polycrf.read(data / "conll2003" / "train.conll")
    news = news.take(news.ranges("document")[:, 1] <= NEWS_TOKENS)
    news = news.with_labels(news.labels.to_scheme(Scheme.IOB2, news.ranges("sentence")))
    on_mail = Case("Mail, c2 = 1", folder / "mail/ours", mail, KFold(FOLDS, "thread"))
    on_news = Case("News, c2 = 1", folder / "news/ours", news, KFold(FOLDS, "document"))
    return [
        replace(
            on_mail,
            name="Mail, report's",
            folder=folder / "mail/paper",
            model=PAPER,
            selector=PAPER,
            bags=30,
            steps=5,
        ),
        replace(
            on_news,
            name="News, report's",
            folder=folder / "news/paper",
            model=PAPER,
            bags=20,
            members=5,
        ),
        on_mail,
        on_news,
    ]


def result(case, name):
    """A study's rows and processor time, from the folder if it is finished."""
    path = case.folder / f"{name.replace(':', '-')}.json"
    if not path.exists():
        print(f"{case.name}: {name}", file=sys.stderr)
        start = time.process_time()
        rows = {row: np.asarray(values).tolist() for row, values in STUDIES[name](case).items()}
        case.folder.mkdir(parents=True, exist_ok=True)
        with atomic_write(path) as file:
            file.write(json.dumps({"rows": rows, "seconds": time.process_time() - start}).encode())
    return json.loads(path.read_bytes())


def report(cases):
    """Run what is not finished, and give all the tables."""
    rows, seconds = {case.name: {} for case in cases}, 0
    for name in STUDIES:
        for case in cases:
            done = result(case, name)
            rows[case.name] |= done["rows"]
            seconds += done["seconds"]
    parts = [f"## {title}\n\n{table}" for title, table in tables(cases, rows).items()]
    return "\n\n".join([*parts, f"Processor time: {seconds / 60:.1f} minutes"])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="holds enron/*.jsonl and conll2003/train.conll")
    parser.add_argument("folder", type=Path, help="for the work; empty it to measure afresh")
    arguments = parser.parse_args()
    # The report's model stops at its limit by design, and some of Enron's spans cut a token.
    warnings.simplefilter("ignore", polycrf.ConvergenceWarning)
    warnings.simplefilter("ignore", polycrf.InputWarning)
    print(report(cases_of(arguments.data, arguments.folder)))


if __name__ == "__main__":
    main()
