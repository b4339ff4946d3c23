"""The errors of which a tagger is surest: often a fault in the features, or in the gold labels."""

from dataclasses import asdict, dataclass
from itertools import groupby
from typing import Any

import numpy as np

from polycrf.checks import check_count
from polycrf.corpus import Corpus, Labels, Scheme
from polycrf.evaluation import ConfusionMatrix, Scorer
from polycrf.tagger import Tagger
from polycrf.text.printing import aligned

_CONTEXT = 4


@dataclass(frozen=True)
class Mistake:
    """Neighbouring tokens that all got a wrong label."""

    confidence: float
    """The highest probability, or share of the vote, of one of the wrong labels."""
    sentence: int
    """The sentence's number in the corpus, from 1."""
    document: str
    tokens: list[str]
    gold: list[str]
    predicted: list[str]
    context: str


@dataclass(frozen=True)
class Mistakes:
    """The most confident of `count` mistakes."""

    listed: list[Mistake]
    count: int
    confusion: ConfusionMatrix

    def to_dict(self) -> dict[str, Any]:
        return {"count": self.count, "errors": list(map(asdict, self.listed))}

    def __str__(self) -> str:
        rows: list[tuple[str, ...]] = [("confidence", "sentence", "gold", "predicted", "text")]
        rows += [
            (
                f"{m.confidence:.1%}",
                str(m.sentence),
                *map(_in_short, (m.gold, m.predicted)),
                m.context,
            )
            for m in self.listed
        ]
        return f"{aligned(rows, '>><<<')}\n\n{len(self.listed):,} of {self.count:,} errors."


def _in_short(labels: list[str]) -> str:
    runs = ((label, len(list(run))) for label, run in groupby(labels))
    return " ".join(label if count == 1 else f"{label}*{count}" for label, count in runs)


def confident_errors(tagger: Tagger, gold: Corpus, top: int = 20) -> Mistakes:
    """The `top` errors on a labelled corpus, surest first."""
    check_count("top", top)
    scorer, sentences = Scorer(gold), gold.sequences["sentence"]
    prediction = tagger.predictor.predict(tagger.request(gold))
    path = prediction.path.astype(np.int32)
    pair = scorer.pair(Labels(tagger.labels, path, tagger.scheme))
    wrong = np.flatnonzero(pair.gold != pair.predicted)
    firsts = np.flatnonzero((np.diff(wrong, prepend=-2) > 1) | np.isin(wrong, sentences[:, 0]))
    lengths = np.diff(firsts, append=len(wrong))
    confidences = np.maximum.reduceat(prediction.marginals()[wrong, path[wrong]], firsts)

    def mistake(run: int) -> Mistake:
        start = int(wrong[firsts[run]])
        end = start + int(lengths[run])
        sentence = int(np.searchsorted(sentences[:, 1], start, side="right"))
        first, last = np.clip((start - _CONTEXT, end + _CONTEXT), *sentences[sentence])
        words = gold.words.strings
        return Mistake(
            float(confidences[run]),
            sentence + 1,
            gold.documents[int(gold.document_of(start))].id,
            words(start, end),
            [pair.names[label] for label in pair.gold[start:end]],
            [pair.names[label] for label in pair.predicted[start:end]],
            " ".join([*words(first, start), f"[{' '.join(words(start, end))}]", *words(end, last)]),
        )

    surest = list(map(mistake, np.argsort(-confidences, kind="stable")[:top]))
    confusion = ConfusionMatrix.from_ids(pair.gold, pair.predicted, pair.names)
    return Mistakes(surest, len(firsts), confusion)


def gold_labels(corpus: Corpus, scheme: Scheme) -> Labels | None:
    """A corpus's labels as a model with this scheme would spell them."""
    labels = corpus.labels
    if labels is None or Scheme.PLAIN in (labels.scheme, scheme):
        return labels
    return labels.to_scheme(scheme, corpus.sequences["sentence"])
