"""From files, mailboxes above all, to tables of names.

`survey` reads the input once, `batches` deals whole threads to `workers`, `tagging` labels them
and finds what quotes repeat, and `stream` gives the results in the order of the input.
"""

from polycrf.pipeline.results import Counts, Mention, Message
from polycrf.pipeline.run import OUTPUT_FORMATS, Tagging, tag_files
from polycrf.pipeline.summary import SummaryRow, summarise

__all__ = [
    "OUTPUT_FORMATS",
    "Counts",
    "Mention",
    "Message",
    "SummaryRow",
    "Tagging",
    "summarise",
    "tag_files",
]
