"""`polycrf convert`."""

import click

from polycrf.cli.options import DATA, input_options, opened_output
from polycrf.cli.terminal import progress_bar
from polycrf.corpus import Scheme
from polycrf.reading import Choices
from polycrf.writing import OUTPUT_FORMATS, convert, format_for


@click.command()
@click.argument("paths", metavar="IN...", nargs=-1, required=True, type=DATA)
@click.option("-o", "--output", metavar="OUT", default="-", help="[default: standard output]")
@click.option(
    "--format",
    "output_format",
    type=click.Choice(OUTPUT_FORMATS, case_sensitive=False),
    help="[default: from OUT's name, or jsonl]",
)
@click.option(
    "--scheme",
    type=click.Choice([s.value for s in Scheme if s is not Scheme.PLAIN], case_sensitive=False),
    help="The label scheme to write.  [default: as read]",
)
@input_options
def command(
    paths: tuple[str, ...],
    output: str,
    output_format: str | None,
    scheme: str | None,
    reading: Choices,
) -> None:
    """Write corpora, exports or mail as CoNLL or JSON Lines."""
    output_format = output_format or ("jsonl" if output == "-" else format_for(output))
    with opened_output(output, paths) as stream, progress_bar() as progress:
        reading["progress"] = progress
        convert(paths, stream, output_format, Scheme(scheme) if scheme else None, **reading)
