"""Rerun the NEEEEIT report's experiments: python benches/report.py DATA FOLDER.

It prints the tables of docs/report.md. FOLDER keeps all finished work, so a stopped run resumes.
"""

import argparse
import json
import sys
import time
import warnings
from functools import partial
from pathlib import Path

import numpy as np
import report_studies as studies
from report_studies import PAPER, REGULARISED, Case

import polycrf
from polycrf.experiment import KFold

NEWS_TOKENS = 67_000
SAMPLES = (
    "bags:0.6",
    "bags classes:0.16",
    "all per-token:0.8",
    "bags:0.2",
    "all classes:0.16",
    "bags classes:0.5",
    "bags per-token:0.8",
    "all per-token:0.2",
    "all features:0.8",
)
STUDIES = {
    study.__name__: study
    for study in (
        studies.single,
        studies.bagging,
        studies.votes,
        studies.knockouts,
        studies.cleaning,
        studies.tokenizers,
        studies.naive_bayes,
        studies.selection,
    )
} | {sample: partial(studies.sampling, samplers=sample) for sample in SAMPLES}


def cases_of(data, folder, folds):
    mail = polycrf.read([data / "enron" / f"{part}.jsonl" for part in ("train", "dev", "test")])
    news = polycrf.read(data / "conll2003" / "train.conll")
    news = news.take(news.ranges("document")[:, 1] <= NEWS_TOKENS)
    news = news.with_labels(
        news.labels.to_scheme(polycrf.corpus.Scheme.IOB2, news.ranges("sentence"))
    )
    by_thread, by_document = KFold(folds, "thread"), KFold(folds, "document")
    return [
        Case("Mail, report's", folder / "mail/paper", mail, by_thread, PAPER, 30, 10, PAPER),
        Case(
            "Mail, c2 = 1", folder / "mail/ours", mail, by_thread, REGULARISED, 50, 10, REGULARISED
        ),
        Case("News, report's", folder / "news/paper", news, by_document, PAPER, 20, 5, REGULARISED),
        Case(
            "News, c2 = 1",
            folder / "news/ours",
            news,
            by_document,
            REGULARISED,
            50,
            10,
            REGULARISED,
        ),
    ]


def result(case, name):
    """A study's rows and processor time, from the folder if it is finished."""
    path = case.folder / f"{name.replace(':', '-')}.json"
    if not path.exists():
        start = time.process_time()
        rows = {row: np.asarray(values).tolist() for row, values in STUDIES[name](case).items()}
        seconds = time.process_time() - start
        path.parent.mkdir(parents=True, exist_ok=True)
        path.with_name("partial").write_text(json.dumps({"rows": rows, "seconds": seconds}))
        path.with_name("partial").replace(path)
        print(f"{case.name}: {name} took {seconds:.0f} s", file=sys.stderr)
    return json.loads(path.read_text())
