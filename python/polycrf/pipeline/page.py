"""One HTML page that needs no other file, and runs no script."""

from collections.abc import Iterable
from typing import TextIO

from polycrf.pipeline.results import Counts, Message
from polycrf.pipeline.summary import SummaryRow
from polycrf.pipeline.tables import flat
from polycrf.tagger.highlighting import STYLE, as_html, highlight

_OPENING = f"""<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>Names found by polycrf</title>
<style>
:root {{ color-scheme: light dark; font: 15px system-ui, sans-serif }}
body {{ max-width: 54rem; margin: 2rem auto; padding: 0 1rem; display: flex;
  flex-direction: column }}
h1 {{ order: -2; font-size: 1.5rem; margin: 0 }}
body > p {{ order: -1; margin: .5rem 0 1.25rem }}
article {{ border: 1px solid #8885; border-radius: .5rem; padding: 1rem 1.25rem;
  margin-bottom: 1rem; content-visibility: auto; contain-intrinsic-size: auto 20rem }}
header {{ border-bottom: 1px solid #8885; margin-bottom: .75rem; overflow-wrap: anywhere }}
h2 {{ font-size: 1.05rem; margin: 0 }}
header p {{ margin: .25rem 0 .75rem; font-size: .87rem; opacity: .75 }}
table {{ border-collapse: collapse }}
th, td {{ text-align: left; padding: .3rem .6rem; border-bottom: 1px solid #8885 }}
:is(th, td):nth-child(n+3):nth-child(-n+5) {{ text-align: right }}
{STYLE}</style>
<h1>Names found by polycrf</h1>
"""


def write_messages(messages: Iterable[Message], counts: Counts, stream: TextIO) -> None:
    """Each message, highlighted. The counts are written last, and shown first."""
    stream.write(_OPENING)
    for message in messages:
        name, header = message.document.id, ""
        if message.thread:
            facts = message.sender, message.date, f"thread {message.thread}", name
            header = f"<p>{as_html(' · '.join(filter(None, facts)))}</p>"
        text = highlight(message.text, message.document.spans or (), message.zones)
        title = as_html(message.subject or name)
        stream.write(f"<article><header><h2>{title}</h2>{header}</header>\n{text}</article>\n")
    stream.write(f"<p>{counts}</p>\n</html>\n")


def write_summary(rows: Iterable[SummaryRow], counts: Counts, stream: TextIO) -> None:
    """A table of the entities."""
    stream.write(f"{_OPENING}<p>{counts}</p>\n<table>\n")
    stream.write(f"<tr>{''.join(f'<th>{name}</th>' for name in SummaryRow._fields)}</tr>\n")
    for row in rows:
        cells = "".join(f"<td>{as_html(str(cell or ''))}</td>" for cell in flat(row))
        stream.write(f"<tr>{cells}</tr>\n")
    stream.write("</table>\n</html>\n")
