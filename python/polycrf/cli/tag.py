"""`polycrf tag`."""

import sys

import click

from polycrf.cli.options import DATA, MODEL, input_options, opened_output
from polycrf.cli.terminal import progress_bar, say
from polycrf.pipeline import OUTPUT_FORMATS, tag_files
from polycrf.progress import silent
from polycrf.reading import Choices
from polycrf.tagger import load
from polycrf.writing import check_distinct


@click.command()
@click.argument("paths", metavar="PATH...", nargs=-1, required=True, type=DATA)
@click.option("--model", type=MODEL, help="Your own.  [default: the ready English model]")
@click.option(
    "--format",
    "output_format",
    type=click.Choice(OUTPUT_FORMATS, case_sensitive=False),
    help="[default: as FILE is named, or table]",
)
@click.option("-o", "--output", metavar="FILE", default="-", help="[default: standard output]")
@click.option("--summary", is_flag=True, help="A row for each entity, with counts.")
@click.option("--keep-all", is_flag=True, help="Keep duplicates, quotes and code.")
@click.option(
    "--min-confidence",
    type=float,
    default=0.0,
    metavar="P",
    help="Leave out mentions below P, from 0 to 1.",
)
@click.option(
    "--threads", type=click.IntRange(1), metavar="N", help="Cores to use.  [default: all]"
)
@input_options
def command(
    paths: tuple[str, ...],
    model: str | None,
    output_format: str | None,
    output: str,
    summary: bool,
    keep_all: bool,
    min_confidence: float,
    threads: int | None,
    reading: Choices,
) -> None:
    """Find the names in mail, text or corpora. "-" is standard input.

    From mail it leaves out duplicate messages, code, and quotes of messages that are in the input.
    """
    tagger = load(model)
    # Rows that scroll past show the progress themselves, and a bar would be drawn over them.
    scrolls = output == "-" and sys.stdout.isatty() and not summary
    with progress_bar() as progress:
        reading["progress"] = silent if scrolls else progress
        tagging = tag_files(
            paths,
            tagger,
            keep_all=keep_all,
            min_confidence=min_confidence,
            workers=threads,
            **reading,
        )
        if output == "-":
            with opened_output(output, paths) as stream:
                tagging.write(stream, output_format, summary=summary)
        else:
            check_distinct(output, [model] if model else [])
            tagging.write(output, output_format, summary=summary)
    counts = tagging.counts
    if counts.duplicates or counts.repeated or counts.in_code:
        say(f"{counts} --keep-all keeps duplicates, quotes and code.")
    elif counts.messages or counts.unreadable or counts.doubtful or not counts.documents:
        say(str(counts))
