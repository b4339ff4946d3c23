"""Ten folds of 50 bagged members on Enron: python benches/experiments.py DATA [--ours].

polycrf runs the whole command, from reading the data to printing the report. CRFsuite, with the
same features and objective, trains a few members in each of two processes; that time, without its
feature extraction or any tagging, is scaled to all the members. `--ours` leaves it out.
"""

import random
import subprocess
import sys
from pathlib import Path

from crfsuite import dispatch, finish, plain, start, their_training
from measuring import timed

FOLDS, MEMBERS, TIMED_MEMBERS = 10, 50, 4
PARTS = ("train", "dev", "test")


def their_members(data, folder, seed):
    documents = []
    for part in PARTS:
        words, labels = plain().read_conll(f"{data}/enron/{part}.conll")
        labels = iter(labels)
        documents += [[(one, next(labels)) for one in plain().document_features(d)] for d in words]
    draw = random.Random(seed)

    def member():
        fold = draw.sample(documents, len(documents) - len(documents) // FOLDS)
        sequences = [sequence for document in fold for sequence in document]
        their_training(draw.choices(sequences, k=len(sequences)), f"{folder}/theirs-{seed}")

    return {"seconds": timed(lambda: [member() for _ in range(TIMED_MEMBERS // 2)])[0]}


def our_command(*arguments):
    """Runs `polycrf experiment`, which prints to standard error here."""
    command = [sys.executable, "-m", "polycrf", "experiment", *map(str, arguments)]
    subprocess.run(command, stdout=sys.stderr, check=True)
    return {}


def main(data, folder, with_peer):
    def job(function, *arguments):
        return start(__file__, "--job", function.__name__, *map(str, arguments))

    output, count = Path(folder, "experiment"), FOLDS * MEMBERS
    run = ["run", *(f"{data}/enron/{part}.conll" for part in PARTS), "-o", output]
    run += ["--folds", FOLDS, "--ensemble", "bagging", "--members", MEMBERS]
    run += ["--features", "report", "--c1", 0, "--c2", 1]
    commands = {
        f"{FOLDS} folds of {MEMBERS} members": run,
        "The same command again": run,
        "`report`": ["report", output],
        "`report --per-member --growth`": ["report", output, "--per-member", "--growth"],
        "`report --vote marginals`": ["report", output, "--vote", "marginals"],
    }
    rows = {name: finish(job(our_command, *command)) for name, command in commands.items()}
    print("| Job | Time | Memory |\n|---|---|---|")
    for name, row in rows.items():
        print(f"| {name} | {row['process']:.3g} s | {row['memory']:.0f} MB |")
    if with_peer:
        pair = [finish(started) for started in [job(their_members, data, folder, s) for s in "12"]]
        seconds = sum(one["seconds"] for one in pair) / 2 * count / TIMED_MEMBERS
        memory = sum(one["memory"] for one in pair)
        print(f"| CRFsuite, scaled from {TIMED_MEMBERS} | {seconds:.0f} s | {memory:.0f} MB |")
        print(f"polycrf is {seconds / next(iter(rows.values()))['process']:.1f} times as fast")
    size = sum(path.stat().st_size for path in output.rglob("*") if path.is_file())
    print(f"The folder takes {size / count / 1e6:.2f} MB a member")


if __name__ == "__main__":
    dispatch(globals())
