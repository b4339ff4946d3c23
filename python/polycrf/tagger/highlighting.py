"""A text as HTML, with its names marked. Notebooks and the page of `polycrf tag` share it."""

from bisect import bisect_right
from collections.abc import Sequence
from html import escape
from itertools import pairwise
from zlib import crc32

from polycrf.corpus import Span
from polycrf.text.printing import printable

STYLE = """
.polycrf { white-space: pre-wrap; overflow-wrap: anywhere; line-height: 1.65 }
.polycrf mark { color: inherit; background: hsl(var(--hue) 85% 55% / .28); border-radius: .25em;
  padding: .1em .25em; box-decoration-break: clone; -webkit-box-decoration-break: clone }
.polycrf mark::after { content: attr(data-label); margin-left: .4em; font-size: .68em;
  font-weight: 700 }
.polycrf .quote, .polycrf .code, .polycrf .signature {
  color: color-mix(in srgb, currentColor 65%, transparent) }
.polycrf .code { font-family: ui-monospace, monospace; font-size: .9em }
.polycrf .signature { font-style: italic }
"""
_HUES = {"PER": 210, "ORG": 35, "LOC": 135}


def as_html(text: str) -> str:
    """Text that a page shows as it is, in an element or an attribute."""
    lines = text.replace("\r", "").split("\t")
    return escape("\t".join(map(printable, lines)))


def highlight(text: str, spans: Sequence[Span], zones: Sequence[Span] = ()) -> str:
    """An element for `STYLE`. The spans are in order; the zones, if any, cover the text."""
    starts = [span.start for span in spans]
    edges = [0]
    for zone in zones[1:]:  # A name that runs into the next zone stays whole.
        before = bisect_right(starts, zone.start - 1)
        edges.append(max(zone.start, spans[before - 1].end if before else 0))
    # The last two classes keep a notebook from reading dollar signs as mathematics.
    parts = ['<div class="polycrf tex2jax_ignore mathjax_ignore">']
    for number, (position, end) in enumerate(pairwise([*edges, len(text)])):
        parts.append(f'<span class="{zones[number].label if zones else "body"}">')
        for span in spans[bisect_right(starts, position - 1) : bisect_right(starts, end - 1)]:
            parts += as_html(text[position : span.start]), _mark(text, span)
            position = span.end
        parts += as_html(text[position:end]), "</span>"
    return "".join(parts) + "</div>"


def _mark(text: str, span: Span) -> str:
    label = as_html(span.label)
    hue = _HUES.get(label[:3].upper(), crc32(label.encode()) % 360)
    return (
        f'<mark style="--hue:{hue}" data-label="{label}"'
        f' title="{label}, confidence {span.confidence or 0:.2f}">'
        f"{as_html(text[span.start : span.end])}</mark>"
    )
