"""Invented mail for the tests of experiments, and a way to stop a process within a job."""

import os
import random
import threading
from dataclasses import dataclass
from itertools import count
from pathlib import Path

from polycrf import Bagging, Document, Span
from polycrf.ensemble import register
from polycrf.text.building import build_corpus

SYLLABLES = ["ka", "lo", "mi", "ren", "to", "vas", "el", "ny"]
FRAMES = [("ask", "PER"), ("with", "PER"), ("with", "ORG"), ("at", "ORG"), ("the", None)]
FRAMES += [("at", None), ("ask", None)]


def mail(documents=24, seed=0):
    """Threads of three messages. The labels are noisy, so that members disagree."""
    draw, made = random.Random(seed), []
    for number in range(documents):
        text, spans = "", []
        for _ in range(5):
            before, label = draw.choice(FRAMES)
            words = ["".join(draw.choices(SYLLABLES, k=2)) for _ in range(draw.randint(1, 2))]
            name = " ".join(words).title() if label or draw.random() < 0.3 else " ".join(words)
            text += f"We {before} "
            if label:
                spans.append(Span(len(text), len(text) + len(name), label))
            text += f"{name} today.\n\n"
        headers = {"Message-ID": f"<{number}@example.org>", "Subject": f"topic {number // 3}"}
        if number % 3:
            headers["In-Reply-To"] = f"<{number - 1}@example.org>"
        made.append(Document(f"{seed}-{number}", text, spans, {"headers": headers}))
    return build_corpus(made)


_calls = count()


@register("stall")
@dataclass(frozen=True)
class Stall:
    """Changes nothing. With STALL_AFTER=n, a process makes n jobs, touches STALL_FILE and hangs."""

    def sample(self, job, seed):
        if "STALL_AFTER" in os.environ and next(_calls) >= int(os.environ["STALL_AFTER"]):
            Path(os.environ["STALL_FILE"]).touch()
            threading.Event().wait()
        return job


STALLING = {"folds": 3, "ensemble": Bagging(6, sampling=[Stall()]), "features": "report"}


def stored(folder):
    """The bytes of every job's files."""
    return {path.relative_to(folder): path.read_bytes() for path in Path(folder).glob("fold-*/*")}
