"""The second pass: tag a batch of threads, and judge each mention."""

import marshal
from bisect import bisect_right
from dataclasses import replace

from polycrf.corpus import Corpus
from polycrf.pipeline.batches import Batch
from polycrf.pipeline.quotes import Circle, Words, words_of
from polycrf.pipeline.spool import Zoned
from polycrf.pipeline.zones import CODE, QUOTE
from polycrf.tagger import Tagger
from polycrf.text.building import build_corpus

KEPT, IN_CODE, REPEATED = range(3)


def tag_batch(tagger: Tagger, batch: Batch) -> list[tuple[int, bytes]]:
    """Each document's number and marshalled `(start, end, label, confidence, verdict)` tuples."""
    zoned = [Zoned.unpack(member.record) for member in batch.members]
    documents = [document for document, _ in zoned]
    corpus = build_corpus(documents[: batch.tagged], tagger.tokenizer)
    if batch.graph is not None:
        corpus = replace(corpus, threads={"reply": batch.graph})
    circles = _circles(
        batch, zoned, [corpus, build_corpus(documents[batch.tagged :], tagger.tokenizer)]
    )
    results = []
    for at, document in enumerate(tagger.annotate(corpus).documents):
        member, stretches = batch.members[at], zoned[at].stretches
        starts = [start for start, _, _ in stretches]
        mentions = []
        for span in document.spans or ():
            verdict = KEPT
            if member.is_mail:
                stretch = bisect_right(starts, span.start) - 1
                if stretches[stretch][2] == CODE and span.end <= stretches[stretch][1]:
                    verdict = IN_CODE
                elif at in circles:
                    circle, place = circles[at]
                    if circle.repeats(place, stretch, span.start, span.end):
                        verdict = REPEATED
            mentions.append((span.start, span.end, span.label, span.confidence, verdict))
        results.append((member.number, marshal.dumps(mentions)))
    return results


def _circles(
    batch: Batch, zoned: list[Zoned], corpora: list[Corpus]
) -> dict[int, tuple[Circle, int]]:
    """The circle of each member that may repeat another, and its place there."""
    quoting = {
        at
        for at, member in enumerate(batch.members)
        if member.is_version or any(kind >= QUOTE for _, _, kind in zoned[at].stretches)
    }
    wanted = [
        (own, others)
        for own, others in batch.circles
        if len(own + others) > 1 and not quoting.isdisjoint(own)
    ]
    if not wanted:
        return {}
    arrays = (pair for corpus in corpora for pair in words_of(corpus))
    words = [
        Words(message, hashes, starts, member.rank, member.is_version)
        for message, (hashes, starts), member in zip(zoned, arrays, batch.members, strict=True)
    ]
    circles = {}
    for own, others in wanted:
        circle = Circle([words[at] for at in own + others])
        circles.update({at: (circle, place) for place, at in enumerate(own)})
    return circles
