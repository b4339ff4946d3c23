"""Full forward selection on Enron beside CRFsuite: python benches/selection.py DATA [--quick].

Both sides have the report's features and c2 = 1. CRFsuite trains with all of them and its default
settings, once on each of two cores at the same time, and that time is scaled to 40 fits.
"""

import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

from crfsuite import labelled_sequences
from measuring import timed

FITS, CORES = 40, 2


def their_fit(path):
    import pycrfsuite

    trainer = pycrfsuite.Trainer(params={"c2": 1}, verbose=False)
    for features, labels in labelled_sequences(path):
        trainer.append(features, labels)
    with tempfile.TemporaryDirectory() as folder:
        return timed(lambda: trainer.train(f"{folder}/model"))[0]


def main(data, quick):
    import polycrf
    from polycrf import analysis

    train, dev, test = (polycrf.read(f"{data}/enron/{n}.conll") for n in ("train", "dev", "test"))
    before = time.process_time()
    seconds, found = timed(
        lambda: analysis.select(train, dev, features="report", c2=1, quick=quick, threads=CORES)
    )
    classes, processor = len(found.steps), time.process_time() - before
    print(f"{classes} classes, {classes * (classes + 1) // 2:,} candidates: {seconds:.1f} s")
    print(f"Processor time {processor:.0f} s; the first are {', '.join(found.chosen[:8])}")
    with ProcessPoolExecutor(CORES, get_context("spawn")) as pool:
        fit = sum(pool.map(their_fit, [f"{data}/enron/train.conll"] * CORES)) / CORES
    print(f"CRFsuite: {fit:.1f} s a fit, so {FITS} take {FITS * fit:.0f} s in turn,", end=" ")
    print(f"or {FITS * fit / CORES:.0f} s on {CORES} cores")

    for count, features in ((len(found.chosen), found.features), (classes, "report")):
        tagger = polycrf.train(train, features=features, c2=1)
        scores = [100 * polycrf.evaluate(tagger, part).not_o.f1 for part in (dev, test)]
        print(f"{count} classes: Not-O F1 {scores[0]:.2f} on dev, {scores[1]:.2f} on test")
    jobs = {
        "Explaining a sentence": lambda: analysis.explain(tagger, dev, 100),
        "The most confident errors on dev": lambda: analysis.confident_errors(tagger, dev),
        "The classes' use in train": lambda: analysis.class_usage(train, "report"),
        "Their weights' distances": lambda: analysis.weight_distances(tagger),
    }
    for name, job in jobs.items():
        print(f"{name}: {1000 * timed(job)[0]:.0f} ms")


if __name__ == "__main__":
    main(sys.argv[1], "--quick" in sys.argv)
