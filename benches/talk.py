"""The tables of Cohn, Smith and Osborne's talk: python benches/talk.py DATA [TABLE...].

The talk's figure follows each of ours in brackets. TABLE is the name of a function in `TABLES`.
"""

import sys
import time

import numpy as np

import talk_tasks
from polycrf import Codes, Experts
from polycrf.crf import Single
from polycrf.ensemble.codes import decoder
from polycrf.ensemble.weighing import Evidence, trained_weights, weighted_sum

# Each L2 penalty is tried on the plain CRF, and the development set's choice serves the codes too.
PENALTIES = (0.01, 0.1, 1.0)
# The objective still falls a little after this, and the scores no longer move.
ITERATIONS, CODE_ITERATIONS = 150, 100
DECODINGS = ("standalone", "marginals", "product")


def table(title, header, rows):
    print(f"\n{title}\n\n| {' | '.join(header)} |\n{'|---' * len(header)}|")
    for row in rows:
        print(f"| {' | '.join(row)} |", flush=True)


def cell(ours, theirs=None):
    return f"{ours:.2f}" + ("" if theirs is None else f" ({theirs:.2f})")


def plain_crfs(problem):
    """The unregularised CRF, the best regularised one, and its penalty."""
    penalties = (0, *PENALTIES)
    jobs = [problem.with_settings(c2=c2, max_iterations=ITERATIONS).job for c2 in penalties]
    crfs = [Single(fit.model) for fit in problem.task.fit_all(len(jobs), jobs.__getitem__)]
    best = max(range(1, len(crfs)), key=lambda at: problem.score(crfs[at], "dev"))
    return crfs[0], crfs[best], penalties[best]


def code_table(title, problem, split, theirs, codes, regularised=True):
    """`theirs` has the talk's unregularised and regularised figures by model and decoding."""

    def row(model, decoding, predictors, seconds=""):
        given = theirs.get((model, decoding), (None, None))
        cells = [cell(problem.score(p, split), g) for p, g in zip(predictors, given, strict=False)]
        return model, decoding, *cells, *[""] * (2 - len(cells)), seconds

    def rows():
        yield row("multiclass", "", crfs)
        for name, recipe in codes.items():
            code, started = recipe.matrix(problem.task), time.process_time()
            binaries = [
                Codes(code, decoding="standalone")
                .grow(problem.with_settings(c2=c2, max_iterations=CODE_ITERATIONS))
                .members
                for c2 in ((0, penalty) if regularised else (0,))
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


def joint_codes(data):
    theirs = {("random, 200", decoding): (90.78, None) for decoding in DECODINGS}
    title = "Codes: parts of speech with NP chunks, test accuracy"
    code_table(title, talk_tasks.joint(data), "test", theirs, {"random, 200": Codes(200)})


def pool_tables(title, problem, theirs):
    """`theirs` has the talk's figures: development, test, and development with uniform weights."""
    *crfs, penalty = plain_crfs(problem)
    task, weights, alone = problem.with_settings(c2=0, max_iterations=ITERATIONS), {}, {}

    def cells(name, predictors):
        scored = zip(predictors, ("dev", "test") * 2, [*theirs[name], None, None], strict=False)
        return [cell(problem.score(predictor, split), given) for predictor, split, given in scored]

    def rows():
        yield "one CRF, unregularised", *cells("unregularised", [crfs[0]] * 2), "", ""
        yield f"one CRF, c2 = {penalty}", *cells("regularised", [crfs[1]] * 2), "", ""
        for kind in ("label", "positional", "simple", "random"):
            names, jobs = zip(*Experts(kind).named_jobs(task).items(), strict=True)
            fits = task.fit_all(len(jobs) - 1, jobs[1:].__getitem__)
            experts = [crfs[0].model, *(fit.model for fit in fits)]
            trained = trained_weights(experts, Evidence.of(task))
            uniform = np.full(len(experts), 1 / len(experts))
            weights[kind] = zip(names, trained, strict=True)
            alone[kind] = [problem.score(Single(expert), "dev") for expert in experts]
            pools = [Single(weighted_sum(experts, own)) for own in (trained, uniform)]
            yield f"{kind} pool", *cells(kind, [pools[0], pools[0], pools[1], pools[1]])

    table(title, ["Model", "Development", "Test", "Uniform: development", "Uniform: test"], rows())
    shown = (
        (
            kind,
            ", ".join(f"{n} {w:.2f} ({s:.2f})" for (n, w), s in zip(own, alone[kind], strict=True)),
        )
        for kind, own in weights.items()
    )
    table("Trained weights, with each expert's own development score", ["Pool", "Experts"], shown)


def name_pools(data):
    theirs = {
        "unregularised": (88.33, 81.87),
        "regularised": (89.84, 83.98),
        "label": (89.30, 83.27),
        "positional": (90.35, 84.71),
        "simple": (90.26, 84.22),
        "random": (88.84, 83.06),
    }
    pool_tables("Pools: CoNLL-2003, F1", talk_tasks.names(data), theirs)


def tag_pools(data):
    theirs = {
        "unregularised": (97.92, 97.65),
        "regularised": (98.02, 97.84),
        "label": (97.99, 97.77, 97.85),
        "positional": (98.03, 97.81, 97.97),
        "simple": (98.31, 98.12, 98.30),
        "random": (97.99, 97.76, 97.82),
    }
    pool_tables("Pools: five parts of speech, accuracy", talk_tasks.five_tags(data), theirs)


TABLES = {f.__name__: f for f in (name_pools, tag_pools, joint_codes, name_codes, tag_codes)}

if __name__ == "__main__":
    if len(sys.argv) < 2 or not set(sys.argv[2:]) <= TABLES.keys():
        sys.exit(f"usage: talk.py DATA [{' '.join(TABLES)}]")
    began = time.perf_counter()
    for chosen in sys.argv[2:] or TABLES:
        TABLES[chosen](sys.argv[1])
    print(f"\n{time.process_time():.0f} s of CPU time, in {time.perf_counter() - began:.0f} s")
