"""The model's part: suggestions, what it is unsure of, and retraining in the background."""

import threading
from collections.abc import Callable, Sequence
from concurrent.futures import CancelledError, ThreadPoolExecutor
from dataclasses import replace
from itertools import pairwise
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from polycrf import _core
from polycrf.corpus import Corpus, Scheme
from polycrf.corpus.columns import Integers, tokens_in
from polycrf.corpus.schemes import parse_labels
from polycrf.ensemble import Ensemble
from polycrf.errors import InputError
from polycrf.pipeline.workers import usable_cores
from polycrf.reading import read
from polycrf.tagger import Tagger, adapt, evaluate, train

_BATCH_TOKENS = 10_000  # small, so that requests get the GIL in between
_FOLDS = 5


class Suggestion(NamedTuple):
    """The tokens `first:last` may be a name."""

    first: int
    last: int
    label: str
    confidence: float


class Assistant:
    """Suggests with the latest model. Long work is done on one thread, a job at a time."""

    def __init__(self, corpus: Corpus, start: Tagger | None) -> None:
        self._corpus = replace(corpus, labels=None)
        self._threads = max(1, usable_cores() - 1)  # one core is left for the page
        self._start = self.tagger = start and replace(start, threads=self._threads)
        self.doubts: dict[str, NDArray[np.float32]] = {}
        """By order, a score for each sentence: the higher, the sooner."""
        self.ranking = 0
        """How often `doubts` have been worked out."""
        self.trained: dict[str, Any] | None = None
        """The size and the scores of the last retraining."""
        self.activity = self.problem = ""
        self._ranked: tuple[Tagger, tuple[str, ...]] | None = None
        self._waiting: list[str] = []
        self._closed = threading.Event()
        self._worker = ThreadPoolExecutor(1)

    @property
    def busy(self) -> bool:
        """Whether a job is running or waiting."""
        return bool(self._waiting)

    def orders(self) -> list[str]:
        """The orders that the model can give."""
        if self.tagger is None:
            return []
        predictor = self.tagger.predictor
        voting = isinstance(predictor, Ensemble) and len(predictor.members) > 1
        return ["confidence", "disagreement"] if voting else ["confidence"]

    def suggest(self, sentences: Integers) -> list[Suggestion]:
        """The names that the model finds in these sentences, in tokens of the whole corpus."""
        tagger = self.tagger
        if tagger is None or not len(sentences):
            return []
        tokens = tokens_in(self._corpus.sequences["sentence"][sentences])
        tagged = tagger.annotate(self._corpus.take(sentences, "sentence"))
        assert tagged.labels is not None
        found = tagged.labels.spans(tagged.sequences["sentence"])
        spans = (span for document in tagged.documents for span in document.spans or ())
        return [
            Suggestion(int(tokens[first]), int(tokens[last - 1]) + 1, s.label, s.confidence or 0)
            for first, last, s in zip(found.starts, found.ends, spans, strict=True)
        ]

    def rank(self, labels: Sequence[str]) -> None:
        """Begin to work out `doubts` about these labels, unless they are up to date."""
        if self.tagger is not None and self._ranked != (self.tagger, tuple(labels)):
            tagger, chosen = self._ranked = self.tagger, tuple(labels)
            self._submit("Ranking", lambda: self._rank(tagger, chosen))

    def retrain(self, path: Path) -> None:
        """Begin to train on the labels in this file, unless that is under way."""
        if "Retraining" not in self._waiting:
            self._submit("Retraining", lambda: self._retrain(path))

    def close(self) -> None:
        """Stop the work in the background, and wait for that."""
        self._closed.set()
        self._worker.shutdown(cancel_futures=True)

    def _submit(self, name: str, job: Callable[[], None]) -> None:
        def run() -> None:
            self.activity, self.problem = name, ""
            try:
                job()
            except Exception as error:  # nobody waits for this thread: the page shows it
                self.problem = f"{name} failed: {error}"
            finally:
                self.activity = ""
                self._waiting.remove(name)

        self._waiting.append(name)
        self._worker.submit(run)

    def _check_open(self, *_progress: object) -> None:
        if self._closed.is_set():
            raise CancelledError

    def _rank(self, tagger: Tagger, labels: tuple[str, ...]) -> None:
        """A sentence scores as its worst token. Types that are not looked for count as O."""
        _, types, names = parse_labels(tagger.labels, tagger.scheme)
        kinds = np.where(np.append(np.isin(names, labels), False)[types], types + 1, 0)
        merging = np.eye(len(names) + 1, dtype=np.float32)[kinds]
        starts = self._corpus.sequences["document"][:, 0]
        edges = np.flatnonzero(np.diff(starts // _BATCH_TOKENS, prepend=-1, append=-2)).tolist()
        scores: dict[str, list[NDArray[Any]]] = {order: [] for order in self.orders()}
        for first, last in pairwise(edges):
            self._check_open()
            if self._ranked != (tagger, labels):
                return
            self.activity = f"Ranking, {first / len(starts):.0%}"
            part = self._corpus.take(slice(first, last))
            request, opens = tagger.request(part), part.sequences["sentence"][:, 0]
            answer = tagger.predictor.predict(request)
            doubt = {"confidence": 1 - np.einsum("tl,lk->tk", answer.marginals(), merging).max(1)}
            if "disagreement" in scores:
                members = tagger.predictor.members
                paths = _core.best_paths(members, request.store, request.constraints, self._threads)
                doubt["disagreement"] = (kinds[paths] != kinds[answer.path]).mean(0, np.float32)
            # Votes often tie on the worst token, and a sentence's mean then decides.
            for order, values in doubt.items():
                mean = np.add.reduceat(values, opens) / np.diff(opens, append=len(values))
                scores[order].append(np.maximum.reduceat(values, opens) + mean / 1000)
        self.doubts = {order: np.concatenate(parts) for order, parts in scores.items()}
        self.ranking += 1

    def _retrain(self, path: Path) -> None:
        """Score on a fifth of the conversations, then train on all. Each time starts afresh."""
        corpus = read([path] if path.exists() else [], tokenizer=self._corpus.tokenizer)
        if not corpus.token_count:
            raise InputError("confirm some text first")
        options: dict[str, Any] = {"threads": self._threads, "progress": self._check_open}
        start = self._start

        def fit(data: Corpus) -> Tagger:
            return train(data, **options) if start is None else adapt(start, data, **options)

        facts: dict[str, Any] = {"documents": len(corpus.documents)}
        try:
            kept, held_out = corpus.split((_FOLDS - 1, 1), by="thread")
            facts |= {
                "held_out": len(held_out.documents),
                "after": _score(fit(kept), held_out),
                "before": None if start is None else _score(start, held_out),
            }
        except InputError:
            pass  # too little to spare some for a score; any other fault is raised again below
        self.tagger, self.trained = fit(corpus), facts


def _score(tagger: Tagger, gold: Corpus) -> float:
    scores = evaluate(tagger, gold)
    return scores.not_o.f1 if tagger.scheme is Scheme.PLAIN else scores.entity.f1
