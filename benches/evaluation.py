"""Times the metrics on generated labels, beside seqeval: python benches/evaluation.py"""

from dataclasses import replace

import numpy as np
from seqeval.metrics import f1_score

from measuring import best
from polycrf.corpus import Column, Corpus, Labels, Scheme
from polycrf.corpus.columns import ranges_of
from polycrf.evaluation import ConfusionMatrix, Scorer, contest, pairwise_diversity

NAMES = ("O", *(f"{prefix}-{kind}" for kind in ("LOC", "MISC", "ORG", "PER") for prefix in "BI"))
SENTENCE = 20


def jobs(tokens):
    random = np.random.default_rng(0)
    ids = np.where(random.random(tokens) < 0.15, random.choice([1, 3, 5, 7], tokens), 0)
    labels = Labels(NAMES, ids.astype(np.int32), Scheme.IOB2)
    words = Column(["word"], np.zeros(tokens, np.uint32))
    gold = Corpus.from_tokens(words, ranges_of([SENTENCE] * (tokens // SENTENCE)), labels=labels)
    members = np.tile(ids.astype(np.int8), (50, 1))
    for member in members:
        member[random.integers(0, tokens, tokens // 50)] = random.integers(0, 9, tokens // 50)
    first, second = (replace(labels, ids=member.astype(np.int32)) for member in members[:2])
    scorer = Scorer(gold)
    yield "Not-O F1 from ids", lambda: ConfusionMatrix.from_ids(ids, first.ids, NAMES).not_o.f1
    yield "every score", lambda: scorer.score(first)
    yield "diversity of 50 members", lambda: pairwise_diversity(ids, members)
    yield "contest, 10,000 resamples", lambda: contest(gold, first, second)
    if tokens <= 200_000:
        lists = [np.array(NAMES)[side].reshape(-1, SENTENCE).tolist() for side in (ids, first.ids)]
        yield "seqeval's entity F1", lambda: f1_score(*lists)


if __name__ == "__main__":
    for tokens in (200_000, 2_000_000):
        for name, job in jobs(tokens):
            seconds = best(job, 2)
            print(f"{tokens:>9,} tokens  {name:28}{1000 * seconds:8.1f} ms")
