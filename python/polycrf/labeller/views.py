"""What the page is shown, as JSON values.

The page gets words and counts in tokens. It never sees an offset, which JavaScript would count in
UTF-16 units.
"""

import re
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from polycrf.corpus.columns import Integers
from polycrf.errors import InputError
from polycrf.formats.mail.headers import addresses
from polycrf.labeller.pages import UNITS, Route
from polycrf.labeller.session import Session

_ROWS = 60
_SHOWN_HEADERS = ("From", "To", "Cc", "Date")
_FILTERS = ("all", "open", "done", "flagged")


@dataclass(frozen=True)
class Way:
    """How one tab moves through the corpus."""

    unit: str = "document"
    order: str = "file"
    show: str = "all"
    query: str = ""

    def __post_init__(self) -> None:
        if self.unit not in UNITS or self.show not in _FILTERS:
            raise InputError(f"the page cannot show {self.show!r} by {self.unit!r}")


class Views:
    """Describes a session."""

    def __init__(self, session: Session) -> None:
        self._session, self._pages = session, session.pages
        self._sorted: dict[tuple[str, str], tuple[object, Integers]] = {}

    def status(self, at: int = 0) -> dict[str, Any]:
        """Progress, labels and the model; and the revision of the document with sentence `at`."""
        session, assistant = self._session, self._session.assistant
        pages_done = self._by_unit(np.logical_and, session.done, "document")
        return {
            "output": session.store.path.name,
            "revision": session.revisions[int(self._pages.document_of[at])],
            "labels": session.labels,
            "offered": session.offered,
            "progress": {
                "document": [int(pages_done.sum()), len(pages_done)],
                "sentence": [int(session.done.sum()), len(session.done)],
            },
            "flagged": int(session.flagged.sum()),
            "model": {
                "present": assistant.tagger is not None,
                "orders": assistant.orders(),
                "ranking": assistant.ranking,
                "busy": assistant.busy,
                "activity": assistant.activity,
                "problem": assistant.problem,
                "trained": assistant.trained,
            },
        }

    def page(
        self, way: Way, at: int | None = None, step: int = 0, position: int | None = None
    ) -> dict[str, Any]:
        """The page `step` stops from sentence `at`, or at a `position` among the stops.

        With neither, it is the first stop that is left to review.
        """
        pages, units = self._pages, self._pages.units(way.unit)
        if at is not None and not 0 <= at < len(pages.sentences):
            raise InputError(f"there is no sentence {at}")
        done = self._by_unit(np.logical_and, self._session.done, way.unit)
        flagged = self._by_unit(np.logical_or, self._session.flagged, way.unit)
        wanted = {"all": done | True, "open": ~done, "done": done, "flagged": flagged}[way.show]
        if way.query.strip():
            wanted = wanted & pages.search(way.unit, way.query)
        ranking = self._session.assistant.ranking
        route = Route(self._order(way), wanted)
        stops = route.stops
        unit = int(units[:, 1].searchsorted(at or 0, "right"))
        if position is None and step:
            position = route.position(unit, step)
        elif position is None and at is None and len(stops):
            position = int(done[stops].argmin())
        if position is not None and len(stops):
            unit = int(stops[min(max(position, 0), len(stops) - 1)])
        here, (first, last) = route.position(unit), units[unit].tolist()
        top = max(0, min(here - _ROWS // 2, len(stops) - _ROWS))
        return {
            "at": first,
            "focus": pages.tokens(first, last),
            "done": bool(done[unit]),
            "position": here if wanted[unit] else None,
            "ranking": ranking,
            "total": len(stops),
            "rows": [
                self._row(units[stop, 0], units[stop, 1], way.unit == "sentence")
                | {"done": bool(done[stop]), "flagged": bool(flagged[stop])}
                for stop in stops[top : top + _ROWS]
            ],
            "status": self.status(first),
            **self._text(int(pages.page_of[first]), way.query),
            **self._surroundings(int(pages.page_of[first])),
        }

    def suggestions(self, at: int) -> list[Any]:
        """The model's names on the page with sentence `at`."""
        sentences = np.arange(*self._pages.ranges[self._pages.page_of[at]])
        return [found._asdict() for found in self._session.assistant.suggest(sentences)]

    def _by_unit(self, merge: np.ufunc, values: NDArray[Any], unit: str) -> NDArray[Any]:
        return values if unit == "sentence" else merge.reduceat(values, self._pages.ranges[:, 0])

    def _order(self, way: Way) -> Integers:
        """The units in the order asked for; in the file's order until the model has ranked them."""
        assistant = self._session.assistant
        if way.order in assistant.orders():
            assistant.rank(self._session.labels)
        doubts, key = assistant.doubts.get(way.order), (way.unit, way.order)
        if doubts is None:
            return np.arange(len(self._pages.units(way.unit)))
        if key not in self._sorted or self._sorted[key][0] is not doubts:
            scores = self._by_unit(np.maximum, doubts, way.unit)
            self._sorted[key] = doubts, np.argsort(-scores, kind="stable")
        return self._sorted[key][1]

    def _row(self, first: int, last: int, quote: bool = False) -> dict[str, Any]:
        document = self._pages.corpus.documents[int(self._pages.document_of[first])]
        headers = document.headers
        senders = addresses(headers.get("From", "")[:200])
        title = "" if quote else headers.get("Subject", "")
        return {
            "at": int(first),
            "title": (title or self._pages.text(first, min(first + 2, last)))[:120],
            "sender": (senders[0].name or senders[0].address) if senders else document.id[:120],
            "date": headers.get("Date", "")[:60],
        }

    def _text(self, page: int, query: str) -> dict[str, Any]:
        pages, corpus = self._pages, self._pages.corpus
        first, last = pages.tokens(*pages.ranges[page])
        number = int(corpus.document_of(first))
        text, marks = corpus.documents[number].text, self._session.marks(number)
        tokens, base = pages.offsets(number), int(pages.extents[number, 0])
        starts, ends = corpus.starts[first:last].tolist(), corpus.ends[first:last].tolist()

        def shown(found: list[tuple[tuple[int, int], dict[str, Any]]]) -> list[dict[str, Any]]:
            """Ranges of the document's tokens, cut to the page and numbered through the corpus."""
            cut = ((max(a + base, first), min(b + base, last), more) for (a, b), more in found)
            return [{"first": a, "last": b, **more} for a, b, more in cut if a < b]

        pattern = re.compile(r"\s+".join(map(re.escape, query.split())), re.IGNORECASE)
        hits = pattern.finditer(text, starts[0], ends[-1]) if query.strip() else ()
        notes = self._session.store.flag_notes
        return {
            "first": first,
            "words": corpus.words.strings(first, last),
            "gaps": [text[end:start] for end, start in zip(ends, starts[1:], strict=False)],
            "spans": shown(
                [(tokens.touched(s.start, s.end), {"label": s.label}) for s in marks.spans]
            ),
            "reviewed": shown(
                [(tokens.within(r.start, r.end), {"labels": r.labels}) for r in marks.reviewed]
            ),
            "flags": shown(
                [
                    (tokens.touched(at, at + 1), {"note": notes.get((number, at), "Check this")})
                    for at in marks.flags
                ]
            ),
            "hits": shown([(tokens.touched(*hit.span()), {}) for hit in hits]),
        }

    def _surroundings(self, page: int) -> dict[str, Any]:
        pages = self._pages
        number = int(pages.document_of[pages.ranges[page, 0]])
        document, own = pages.corpus.documents[number], pages.sentences_of(number)
        opening, closing = pages.page_of[[own.start, own.stop - 1]].tolist()
        thread = pages.thread(number)
        top = max(0, int(thread.searchsorted(number)) - _ROWS // 2)
        near = (pages.sentences_of(other) for other in thread[top : top + _ROWS].tolist())
        headers = document.headers
        return {
            "id": document.id,
            "subject": headers.get("Subject", "")[:1000],
            "headers": [[name, headers[name][:1000]] for name in _SHOWN_HEADERS if name in headers],
            "part": [page - opening + 1, closing - opening + 1],
            "thread_size": len(thread),
            "thread": [
                self._row(other.start, other.stop, quote=True)
                | {"done": bool(self._session.done[other].all()), "current": other == own}
                for other in near
                if other.stop > other.start
            ],
        }
