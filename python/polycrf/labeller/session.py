"""One run of the labeller: the edits that the page asks for, and their history."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from itertools import count

import numpy as np

from polycrf.corpus import Corpus, Scheme, Span
from polycrf.corpus.labels import UNKNOWN
from polycrf.corpus.schemes import OUTSIDE, parse_labels, split_label
from polycrf.errors import InputError
from polycrf.files import StrPath
from polycrf.labeller.assistant import Assistant
from polycrf.labeller.marks import Marks
from polycrf.labeller.pages import Pages
from polycrf.labeller.store import ConflictError, Store
from polycrf.tagger import Tagger
from polycrf.tagger.adapting import respelled

DEFAULT_LABELS = ("PER", "ORG", "LOC")
MAX_LABELS = 500
MAX_LABEL_LENGTH = 60
MAX_HISTORY = 10_000
RETRAIN_AFTER = 10
"""Retraining starts by itself each time that so many more pages are finished,"""
_SENTENCES_IN_PAGE = 10
"""and so many sentences that are confirmed singly count as one."""


class Session:
    """A corpus, its marks and a model. Tokens are numbered through the corpus.

    Each edit is on disk when it returns, and gives the number by which `revert` takes it back, or
    None if it changed nothing. Only one thread may use a session at a time.
    """

    def __init__(
        self,
        corpus: Corpus,
        output: StrPath,
        tagger: Tagger | None = None,
        labels: Sequence[str] = (),
    ) -> None:
        if not corpus.token_count:
            raise InputError("there is nothing to label: the input has no text")
        self.store = Store(corpus, output)
        self.pages = Pages(corpus)
        self.revisions: Counter[int] = Counter()
        """How often each document has been edited in this run."""
        used = _in_order(set().union(*(marks.labels() for marks in self.store.marks.values())))
        self._plain = corpus.labels is not None and corpus.labels.scheme is Scheme.PLAIN
        if tagger and self._plain and tagger.scheme is not Scheme.PLAIN:
            tagger = None  # it finds names, and has nothing to say on parts of speech
        tagger = tagger and respelled(tagger, map(str.strip, [*used, *self.store.labels, *labels]))
        self.assistant = Assistant(corpus, tagger)
        modelled = parse_labels(tagger.labels, tagger.scheme)[2] if tagger else DEFAULT_LABELS
        usual = _in_order(modelled)
        self.offered = list(dict.fromkeys([*self.store.labels, *used, *usual]))
        """Every label that can be chosen."""
        self._history: dict[int, dict[int, tuple[Marks, Marks]]] = {}
        self._numbers = count(1)
        self._look_for(self._spelled(labels or self.store.labels or used or usual))
        self._confirmed = 0
        if self.store.path.exists() and len(self.store.marks) >= RETRAIN_AFTER:
            self.retrain()  # the model of an earlier run is not kept

    def marks(self, document: int) -> Marks:
        """What is known of a document."""
        return self.store.marks.get(document, Marks())

    def check_revision(self, token: int, revision: int) -> None:
        """Refuse an edit by someone who has not seen the latest state of this token's document."""
        if self.revisions[self._place(token, token + 1)[0]] != revision:
            raise ConflictError("this text was changed in another tab, and is now up to date here")

    def choose_labels(self, labels: Sequence[str]) -> None:
        """Look for these labels from now on. Names with other labels stay."""
        chosen = self._spelled(labels)
        self.store.save({}, chosen)
        self._look_for(chosen)

    def label(self, first: int, last: int, label: str) -> int | None:
        """Make the tokens `first:last` one name."""
        return self._commit(self._named([(first, last, label)]))

    def label_thread(self, first: int, last: int, label: str) -> tuple[int | None, int, int]:
        """Label these words throughout their conversation.

        Also gives how many names that is, and how many of them were confirmed with another label.
        Where they are part of a longer name, confirmed or suggested, they are left alone.
        """
        pages, document = self.pages, self._place(first, last)[0]
        copies, length = pages.copies(first, last), last - first
        sentences = np.unique(pages.sentences[:, 1].searchsorted(copies, "right"))
        # inner[i]: token i continues a name. What is confirmed overrules what is suggested.
        inner = np.zeros(pages.corpus.token_count + 1, bool)
        for found in self.assistant.suggest(sentences):
            inner[found.first + 1 : found.last] = True
        for other in pages.thread(document).tolist():
            tokens, own = pages.offsets(other), inner[pages.extents[other, 0] :]
            for span in self.marks(other).spans:
                low, high = tokens.touched(span.start, span.end)
                own[[low, high]], own[low + 1 : high] = False, True
        names, free = [(first, last, label)], 0
        for at in copies[~inner[copies] & ~inner[copies + length]].tolist():
            if at >= free:
                names.append((at, at + length, label))
                free = at + length
        changes = self._named(names)
        replaced = sum(
            span.label != label
            for number, marks in changes.items()
            for span in set(self.marks(number).spans).difference(marks.spans)
        )
        return self._commit(changes), len(names), replaced

    def clear(self, first: int, last: int, labels: Sequence[str]) -> int | None:
        """Say that these tokens are no name with any of `labels`."""
        document, low, high = self._place(first, last)
        tokens = self.pages.offsets(document)
        marks = self.marks(document).unnamed(*tokens.extent(low, high))
        return self._commit({document: marks.checked(tokens, low, high, self._known(labels))})

    def confirm(
        self, first: int, last: int, labels: Sequence[str], accepted: Iterable[tuple[int, int, str]]
    ) -> int | None:
        """Accept some names, and say that these tokens hold no others with any of `labels`."""
        document, low, high = self._place(first, last)
        tokens, changes = self.pages.offsets(document), self._named(accepted)
        marks = changes.get(document, self.marks(document)).unflagged(*tokens.extent(low, high))
        change = self._commit({document: marks.checked(tokens, low, high, self._known(labels))})
        page = int(self.pages.page_of[self.pages.sentences[:, 1].searchsorted(first, "right")])
        if change:
            finished = self.done[slice(*self.pages.ranges[page])].all()
            self._confirmed += _SENTENCES_IN_PAGE if finished else 1
        if self._confirmed >= RETRAIN_AFTER * _SENTENCES_IN_PAGE:
            self.retrain()
        return change

    def reset(self, first: int, last: int) -> int | None:
        """Make these tokens unknown again, and all of any name that they touch."""
        document, low, high = self._place(first, last)
        tokens = self.pages.offsets(document)
        start, end = tokens.extent(low, high)
        for span in self.marks(document).spans:
            if span.start < end and span.end > start:  # the rest of it would be left as O
                opening, closing = tokens.touched(span.start, span.end)
                low, high = min(low, opening), max(high, closing)
        marks = self.marks(document).unnamed(*tokens.extent(low, high))
        return self._commit({document: marks.checked(tokens, low, high, self.offered, False)})

    def revert(self, change: int) -> int | None:
        """Take an edit back. That is an edit too, so reverting it is redo."""
        steps = self._history.get(change)
        if steps is None or any(self.marks(d) != after for d, (_, after) in steps.items()):
            raise ConflictError("that edit cannot be taken back: the text has been edited since")
        return self._commit({document: before for document, (before, _) in steps.items()})

    def retrain(self) -> None:
        """Begin to train on what is confirmed."""
        self._confirmed = 0
        self.assistant.retrain(self.store.path)

    def close(self) -> None:
        """Stop the work in the background. There is nothing left to save."""
        self.assistant.close()

    def _place(self, first: int, last: int) -> tuple[int, int, int]:
        """The document of some tokens, and their numbers in it."""
        if 0 <= first < last <= self.pages.corpus.token_count:
            document = int(self.pages.corpus.document_of(first))
            start, end = self.pages.extents[document].tolist()
            if last <= end:
                return document, first - start, last - start
        raise InputError(f"the tokens from {first} to {last} are not in one document")

    def _named(self, names: Iterable[tuple[int, int, str]]) -> dict[int, Marks]:
        spans: dict[int, list[Span]] = {}
        for first, last, label in names:
            document, low, high = self._place(first, last)
            self._known([label])
            pieces = [(at, at + 1) for at in range(low, high)] if self._plain else [(low, high)]
            extents = (self.pages.offsets(document).extent(*piece) for piece in pieces)
            spans.setdefault(document, []).extend(Span(*extent, label) for extent in extents)
        return {document: self.marks(document).named(own) for document, own in spans.items()}

    def _commit(self, changes: Mapping[int, Marks]) -> int | None:
        steps = {d: (self.marks(d), new) for d, new in changes.items() if new != self.marks(d)}
        if not steps:
            return None
        self.store.save({document: changes[document] for document in steps}, self.labels)
        for document in steps:
            self.revisions[document] += 1
            self._tally(document)
        number = next(self._numbers)
        self._history[number] = steps
        self._history.pop(number - MAX_HISTORY, None)
        return number

    def _known(self, labels: Sequence[str]) -> Sequence[str]:
        if unknown := [label for label in labels if label not in self.offered]:
            raise InputError(f"there is no label {unknown[0]!r}: add it first")
        return labels

    def _spelled(self, labels: Sequence[str]) -> list[str]:
        """The labels without repeats, spelled as those on offer that differ only in case."""
        spellings = {label.casefold(): label for label in self.offered}
        chosen = []
        for label in map(str.strip, labels):
            if label not in self.offered:
                if not (0 < len(label) <= MAX_LABEL_LENGTH and label.isprintable()):
                    raise InputError(f"a label needs 1 to {MAX_LABEL_LENGTH} printable characters")
                if label.upper() in (OUTSIDE, UNKNOWN) or all(split_label(label)):
                    raise InputError(f"{label!r} cannot be a label: name a type, such as PER")
                label = spellings.setdefault(label.casefold(), label)
            chosen.append(label)
        if not 0 < len(chosen) <= MAX_LABELS:
            raise InputError(f"choose from 1 to {MAX_LABELS} labels")
        return list(dict.fromkeys(chosen))

    def _look_for(self, labels: list[str]) -> None:
        self.labels = labels
        """The labels that are being looked for."""
        self.offered = list(dict.fromkeys([*self.offered, *labels]))
        self.done = np.zeros(len(self.pages.sentences), bool)
        """For each sentence, whether nothing in it is left to review."""
        self.flagged = np.zeros_like(self.done)
        """For each sentence, whether it has a flag."""
        for document in self.store.marks:
            self._tally(document)

    def _tally(self, document: int) -> None:
        marks, tokens = self.marks(document), self.pages.offsets(document)
        own = self.pages.sentences_of(document)
        opens = self.pages.sentences[own, 0] - self.pages.extents[document, 0]
        self.done[own] = np.logical_and.reduceat(marks.settled(tokens, self.labels), opens)
        self.flagged[own] = False
        if marks.flags:
            self.flagged[own] = np.logical_or.reduceat(np.isin(tokens.starts, marks.flags), opens)


def _in_order(labels: Iterable[str]) -> list[str]:
    """The usual labels first, so that they have the same keys in most corpora."""
    return sorted(labels, key=lambda label: ((*DEFAULT_LABELS, label).index(label), label))
