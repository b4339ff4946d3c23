"""Parts of speech with NP chunks, beside python-crfsuite: python benches/many_labels.py DATA.

Both sides get the same features and CRFsuite's defaults: c2 = 1, and weights only for what was
seen. CRFsuite is timed on a few iterations, which all cost about the same.
"""

import sys
import tempfile
import time
from dataclasses import replace
from itertools import pairwise
from statistics import median

import pycrfsuite

import talk_tasks
from measuring import timed
from polycrf import Codes, Knockout, Pool
from polycrf.crf import Request, Single

THEIR_ITERATIONS, COLUMNS, MEMBERS, REPEATS = 8, 200, 50, 15


def their_iteration(task):
    store, trainer = task.job.store, pycrfsuite.Trainer(verbose=False)
    for start, end in pairwise(store.offsets.tolist()):
        labels = [task.labels[label] for label in task.job.targets.ids[start:end]]
        trainer.append(list(map(dict, store.features(start, end))), labels)
    trainer.set_params({"max_iterations": THEIR_ITERATIONS})
    with tempfile.TemporaryDirectory() as folder:
        trainer.train(f"{folder}/model")
    return median(iteration["time"] for iteration in trainer.logparser.iterations)


def our_iteration(task, iterations):
    stamps = []

    def observe(number, objective, model):
        stamps.append(time.perf_counter())
        return number >= iterations

    fit = task.fit(replace(task.job, observer=observe))
    return median(later - earlier for earlier, later in pairwise(stamps)), Single.of(fit)


def main(data):
    problem = talk_tasks.joint(data)
    task = problem.with_settings(c2=1, all_possible_transitions=False)
    store = task.job.store
    print(f"{store.tokens:,} tokens, {len(task.labels)} labels, {len(store.vocabulary):,} features")
    theirs, (ours, crf) = their_iteration(task), our_iteration(task, 60)
    print(f"An iteration: CRFsuite {theirs:.3f} s, polycrf {ours:.4f} s: {theirs / ours:.1f} times")
    for c2 in (0, 1):
        own = problem.with_settings(c2=c2, all_possible_transitions=False)
        seconds, coded = timed(lambda own=own: Codes(COLUMNS).grow(own))
        print(
            f"{COLUMNS} columns to convergence, c2 = {c2}: {seconds:.1f} s, which is"
            f" {seconds / theirs:.0f} of CRFsuite's iterations;"
            f" test accuracy {problem.score(coded, 'test'):.2f}"
        )
    # Any pool is one table of weights, so the quickest members to make serve.
    quick = replace(task.job.settings, algorithm="adagrad", max_iterations=2)
    pool = Pool(Knockout(MEMBERS)).grow(replace(task, job=replace(task.job, settings=quick)))
    request = Request(problem.stores["test"])
    rounds = [
        [timed(lambda model=model: model.predict(request).path)[0] for model in (crf, pool)]
        for _ in range(REPEATS)
    ]
    one, pooled = map(median, zip(*rounds, strict=True))
    print(
        f"Tagging {request.store.tokens:,} tokens: one CRF {one:.4f} s, a pool of {MEMBERS}"
        f" {pooled:.4f} s: {pooled / one:.2f} times the time"
    )


if __name__ == "__main__":
    main(sys.argv[1])
