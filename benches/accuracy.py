"""Accuracy of the default recipe and of the ready model.

    python benches/accuracy.py DATA recipe [--dev] [--peer]
    python benches/accuracy.py DATA ensembles
    python benches/accuracy.py DATA encoder [--dev]
    python benches/accuracy.py DATA ready [--dev]

DATA holds enron/, wnut17/, btc/, conll2003/ and uner-ewt/. Scores are entity F1 on the test splits,
or with --dev on the dev splits; `ensembles` always uses those. Enron is scored on characters.
"""

import argparse
import subprocess
import sys
import tempfile
import warnings
from dataclasses import replace
from pathlib import Path

import numpy as np
import pycrfsuite

import polycrf
from measuring import timed
from polycrf.ensemble.weighing import weighted_sum
from polycrf.evaluation import compare_characters
from polycrf.features import extract, report
from polycrf.tagger import predictions_for
from polycrf.tagger.tuning import BIASES, STRENGTHS, Judge, Trainer

SUFFIXES = {"enron": "jsonl", "wnut17": "conll", "btc": "conll", "conll2003": "conll"}


def split(data, name, part):
    return data / name / f"{part}.{SUFFIXES.get(name, 'iob2')}"


def counts(tagger, path):
    gold = polycrf.read(path)
    if gold.tokenizer is None:
        return polycrf.evaluate(tagger, gold).entity
    people = [
        replace(document, spans=[span for span in document.spans if span.label == "PER"])
        for document in predictions_for(tagger, gold).documents
    ]
    return compare_characters(gold.documents, people, trim=True).exact


def shown(found):
    return f"P {100 * found.precision:.1f}  R {100 * found.recall:.1f}  F1 {100 * found.f1:.2f}"


def trained(data, name, *options):
    """The tagger that the command makes, and the seconds from its start to its end."""
    with tempfile.TemporaryDirectory() as folder:
        model = Path(folder) / "model.crf"
        files = [split(data, name, "train"), "--dev", split(data, name, "dev"), "-o", model]
        command = [sys.executable, "-m", "polycrf", "train", *files, *options]
        seconds, _ = timed(lambda: subprocess.run(command, check=True, capture_output=True))
        return seconds, polycrf.load(model)


def crfsuite_seconds(path):
    """One default run on the report's features, without extracting or loading them."""
    corpus, trainer = polycrf.read(path), pycrfsuite.Trainer(verbose=False)
    store, sentences = extract(corpus, report()), corpus.sequences["sentence"]
    labels = corpus.labels.to_scheme(polycrf.corpus.Scheme.IOB2, sentences).strings()
    for start, end in sentences.tolist():
        trainer.append(list(map(dict, store.features(start, end))), labels[start:end])
    with tempfile.TemporaryDirectory() as folder:
        return timed(lambda: trainer.train(f"{folder}/model"))[0]


def recipe(data, part, peer):
    for name in SUFFIXES:
        seconds, tagger = trained(data, name)
        facts = tagger.training
        print(
            f"{name:10} {shown(counts(tagger, split(data, name, part)))}  {seconds:.1f} s",
            f"c2 {facts['settings']['c2']}  bias {facts['recall_bias']}",
            f"CRFsuite {crfsuite_seconds(split(data, name, 'train')):.1f} s" if peer else "",
            flush=True,
        )


def ensembles(data, _part, _peer):
    """The best of the recipe's CRFs, against uniform pools, each at its best recall bias."""
    for name in SUFFIXES:
        trainer = Trainer.of(polycrf.read(split(data, name, "train")), {"scheme": "BILOU"})
        task, first = trainer.prepared.task, trainer.job(STRENGTHS[0])
        features = len(first.store.vocabulary)
        jobs = list(map(trainer.job, STRENGTHS)) + [
            replace(first, seed=seed, features=np.random.default_rng(seed).random(features) > 0.3)
            for seed in range(4)
        ]
        models = [fit.model for fit in task.fit_all(len(jobs), jobs.__getitem__)]
        tagger = trainer.prepared.tagger(polycrf.crf.Single(models[0]))
        judge = Judge(tagger, polycrf.read(split(data, name, "dev")))
        pools = [
            weighted_sum(own, np.full(len(own), 1 / len(own))) for own in (models[:3], models[3:])
        ]
        *singles, penalties, subsets = (
            100 * judge.curve(m, BIASES).max() for m in models[:3] + pools
        )
        print(
            f"{name:10} best {max(singles):.1f}  penalties {penalties:.1f}  subsets {subsets:.1f}"
        )


def encoder(data, part, _peer):
    seconds, tagger = trained(data, "wnut17", "--encoder", "FacebookAI/roberta-base")
    print(f"wnut17 {shown(counts(tagger, split(data, 'wnut17', part)))}  {seconds:.0f} s")


def ready(data, part, _peer):
    tagger, gold = polycrf.load(), polycrf.read(split(data, "uner-ewt", part))
    print("Enron people:", shown(counts(tagger, split(data, "enron", part))))
    for title, own in (("ready", tagger), ("UNER-EWT alone", trained(data, "uner-ewt")[1])):
        types = polycrf.evaluate(own, gold).entities.exact_by_type
        print(f"{title}:", *(f"{name} {100 * found.f1:.1f}" for name, found in types.items()))
    sure, right = np.array(
        [
            (span.confidence >= 0.9, replace(span, confidence=None) in truth.spans)
            for found, truth in zip(tagger.annotate(gold).documents, gold.documents, strict=True)
            for span in found.spans
        ]
    ).T
    print(f"Confidence of 0.9 or more: {sure.mean():.1%}, of which {right[sure].mean():.1%} right")


if __name__ == "__main__":
    parts = {own.__name__: own for own in (recipe, ensembles, encoder, ready)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("part", choices=parts)
    parser.add_argument("--dev", action="store_true")
    parser.add_argument("--peer", action="store_true", help="also time CRFsuite")
    given = parser.parse_args()
    warnings.simplefilter("ignore", polycrf.InputWarning)
    parts[given.part](given.data, "dev" if given.dev else "test", given.peer)
