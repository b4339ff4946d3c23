"""The tables of Cohn, Smith and Osborne's talk: python benches/talk.py DATA [TABLE...].

The talk's figure follows each of ours in brackets. TABLE is the name of a function in `TABLES`.
"""

import sys
import time
import warnings
from functools import cache

import numpy as np

import talk_tasks
from polycrf import Codes, Experts
from polycrf.crf import Single
from polycrf.ensemble.codes import decoder, train_columns
from polycrf.ensemble.weighing import Evidence, trained_weights, weighted_sum

# Each L2 penalty is tried on the plain CRF, and the development set's choice serves the codes too.
PENALTIES = (0.01, 0.1, 1.0)
# Limits on iterations: with few labels, with many, and for a code's binary CRFs.
ITERATIONS, MANY_LABEL_ITERATIONS, CODE_ITERATIONS = 300, 100, 120
DECODINGS = ("standalone", "marginals", "product")
JOINT_ACCURACY = 90.78


def table(title, header, rows):
    print(f"\n{title}\n\n| {' | '.join(header)} |\n{'|---' * len(header)}|")
    for row in rows:
        print(f"| {' | '.join(row)} |", flush=True)


def cell(ours, theirs=None):
    return f"{ours:.2f}" + ("" if theirs is None else f" ({theirs:.2f})")


@cache
def plain_crfs(problem):
    """The unregularised CRF, the best regularised one, and its penalty."""
    penalties = (0, *PENALTIES)
    limit = ITERATIONS if len(problem.task.labels) < 10 else MANY_LABEL_ITERATIONS
    jobs = [problem.with_settings(c2=c2, max_iterations=limit).job for c2 in penalties]
    crfs = [Single(fit.model) for fit in problem.task.fit_all(len(jobs), jobs.__getitem__)]
    best = max(range(1, len(crfs)), key=lambda at: problem.score(crfs[at], "dev"))
    return crfs[0], crfs[best], penalties[best]


def code_table(title, problem, split, theirs, codes):
    """`theirs` has the talk's unregularised and regularised figures by model and decoding."""

    def row(model, decoding, predictors, seconds=""):
        given = theirs.get((model, decoding), (None, None))
        cells = [cell(problem.score(p, split), g) for p, g in zip(predictors, given, strict=False)]
        return model, decoding, *cells, seconds

    def rows():
        yield row("multiclass", "", crfs)
        for name, recipe in codes.items():
            code, started = recipe.matrix(problem.task), time.process_time()
            binaries = [
                train_columns(problem.with_settings(c2=c2, max_iterations=CODE_ITERATIONS), code)
                for c2 in (0, penalty)
            ]
            seconds = f"{(time.process_time() - started) / len(binaries):.0f}"
            for decoding in DECODINGS if any(name in key for key in theirs) else ["product"]:
                yield row(name, decoding, [decoder(b, code, decoding) for b in binaries], seconds)
                seconds = ""

    *crfs, penalty = plain_crfs(problem)
    header = ["Model", "Decoding", "Unregularised", f"c2 = {penalty}", "CPU s a code"]
    table(title, header, rows())


def name_codes(data):
    theirs = {
        ("multiclass", ""): (88.04, 89.78),
        ("exhaustive, 127", "standalone"): (88.23, 88.67),
        ("exhaustive, 127", "marginals"): (88.23, 89.19),
        ("exhaustive, 127", "product"): (88.69, 89.69),
    }
    codes = {
        "exhaustive, 127": Codes("exhaustive"),
        "one-vs-all, 8": Codes("one-vs-all"),
        "random, 16": Codes("random", 16),
        "minimum loss, 16": Codes("minimum-loss", 16),
    }
    code_table("Codes: CoNLL-2003, development F1", talk_tasks.names(data), "dev", theirs, codes)


def tag_codes(data):
    theirs = {
        ("random, 200", "standalone"): (95.63, 96.03),
        ("random, 200", "marginals"): (95.68, 96.03),
        ("one-vs-all", "product"): (94.90, 96.57),
    }
    codes = {"random, 200": Codes(200), "one-vs-all": Codes("one-vs-all")}
    title = "Codes: CoNLL-2000 parts of speech, test accuracy (the talk: Penn Treebank)"
    code_table(title, talk_tasks.tags(data), "test", theirs, codes)


def joint_codes(data, *more):
    theirs = {("random, 200", decoding): (JOINT_ACCURACY, None) for decoding in DECODINGS}
    title = "Codes: parts of speech with NP chunks, test accuracy"
    title += ", with the neighbours' endings" if more else ""
    code_table(title, talk_tasks.joint(data, *more), "test", theirs, {"random, 200": Codes(200)})


def joint_codes_with_endings(data):
    joint_codes(data, talk_tasks.Endings())


def whole_joint_codes(data):
    """No development set is left, so there is no penalty to choose; the talk had none either."""
    problem = talk_tasks.whole_joint(data)
    code = Codes(200).matrix(problem.task)
    binaries = train_columns(problem.with_settings(c2=0, max_iterations=CODE_ITERATIONS), code)
    scores = (problem.score(decoder(binaries, code, decoding), "test") for decoding in DECODINGS)
    rows = [(d, cell(score, JOINT_ACCURACY)) for d, score in zip(DECODINGS, scores, strict=True)]
    title = "Codes: parts of speech with NP chunks, test accuracy, from the whole training set"
    table(title, ["Decoding of 200 random columns", "Unregularised"], rows)


def pool_tables(title, problem, theirs):
    """`theirs` has the talk's figures: development, test, and development with uniform weights."""
    *crfs, penalty = plain_crfs(problem)
    task, details = problem.with_settings(c2=0, max_iterations=ITERATIONS), []

    def cells(predictor, given=(None, None)):
        splits = zip(("dev", "test"), given, strict=True)
        return " / ".join(cell(problem.score(predictor, split), own) for split, own in splits)

    def rows():
        yield "one CRF, unregularised", cells(crfs[0], theirs["unregularised"]), "", ""
        yield f"one CRF, c2 = {penalty}", cells(crfs[1], theirs["regularised"]), "", ""
        for kind in ("label", "positional", "simple", "random"):
            names, jobs = zip(*Experts(kind).named_jobs(task).items(), strict=True)
            fits = task.fit_all(len(jobs) - 1, jobs[1:].__getitem__)
            experts = [crfs[0].model, *(fit.model for fit in fits)]
            trained = [trained_weights(experts, Evidence.of(task), prior) for prior in (0, 1)]
            for name, expert, *own in zip(names, experts, *trained, strict=True):
                alone = problem.score(Single(expert), "dev")
                details.append((kind, name, *map(cell, (alone, *own))))
            uniform = np.full(len(experts), 1 / len(experts))
            pools = [Single(weighted_sum(experts, own)) for own in (*trained, uniform)]
            dev, test, uniform_dev = [*theirs[kind], None][:3]
            given = (dev, test), (None, None), (uniform_dev, None)
            yield f"{kind} pool", *map(cells, pools, given)

    table(title, ["Model", "Trained weights", "With a prior of 1", "Uniform weights"], rows())
    table("Their experts", ["Pool", "Expert", "Alone", "Weight", "With a prior of 1"], details)


def name_pools(data):
    theirs = {
        "unregularised": (88.33, 81.87),
        "regularised": (89.84, 83.98),
        "label": (89.30, 83.27),
        "positional": (90.35, 84.71),
        "simple": (90.26, 84.22),
        "random": (88.84, 83.06),
    }
    pool_tables("Pools: CoNLL-2003, development / test F1", talk_tasks.names(data), theirs)


def tag_pools(data):
    theirs = {
        "unregularised": (97.92, 97.65),
        "regularised": (98.02, 97.84),
        "label": (97.99, 97.77, 97.85),
        "positional": (98.03, 97.81, 97.97),
        "simple": (98.31, 98.12, 98.30),
        "random": (97.99, 97.76, 97.82),
    }
    title = "Pools: five parts of speech, development / test accuracy"
    pool_tables(title, talk_tasks.five_tags(data), theirs)


_JOINT = (joint_codes, joint_codes_with_endings, whole_joint_codes)
_ALL = (*_JOINT, name_pools, name_codes, tag_pools, tag_codes)
TABLES = {function.__name__: function for function in _ALL}

if __name__ == "__main__":
    if len(sys.argv) < 2 or not set(sys.argv[2:]) <= TABLES.keys():
        sys.exit(f"usage: talk.py DATA [{' '.join(TABLES)}]")
    warnings.filterwarnings("ignore", "training stopped at its limit")
    began = time.perf_counter()
    for chosen in sys.argv[2:] or TABLES:
        TABLES[chosen](sys.argv[1])
    print(f"\n{time.process_time():.0f} s of CPU time, in {time.perf_counter() - began:.0f} s")
