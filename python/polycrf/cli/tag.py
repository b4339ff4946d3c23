"""`polycrf tag`."""

from collections.abc import Iterator
from dataclasses import replace

import click

from polycrf.cli.options import DATA, MODEL, input_options, opened_output
from polycrf.cli.terminal import progress_bar
from polycrf.corpus import Corpus
from polycrf.reading import Choices, read_batches
from polycrf.tagger import load
from polycrf.tagger.output import WRITERS


@click.command()
@click.argument("paths", metavar="PATH...", nargs=-1, required=True, type=DATA)
@click.option("--model", type=MODEL, required=True, help="A file that `polycrf train` wrote.")
@click.option(
    "--format",
    "output_format",
    type=click.Choice(list(WRITERS), case_sensitive=False),
    default="table",
    show_default=True,
)
@click.option("-o", "--output", metavar="FILE", default="-", help="[default: standard output]")
@click.option("--threads", type=click.IntRange(1), metavar="N", help="[default: one a core]")
@input_options
def command(
    paths: tuple[str, ...],
    model: str,
    output_format: str,
    output: str,
    threads: int | None,
    reading: Choices,
) -> None:
    """Find the names in text, mail or corpora. "-" is standard input."""
    tagger = replace(load(model), threads=threads)
    reading.setdefault("tokenizer", tagger.tokenizer)
    reading["labelled"] = False
    with opened_output(output, (*paths, model)) as stream, progress_bar() as progress:

        def tagged() -> Iterator[Corpus]:
            done = 0
            for batch in read_batches(paths, **reading):
                yield tagger.annotate(batch)
                done += len(batch.documents)
                progress("Tagging documents", done, None)

        WRITERS[output_format](tagged(), stream)
