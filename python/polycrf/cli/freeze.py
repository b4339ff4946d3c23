"""`polycrf freeze`."""

import click

from polycrf.cli.options import DATA, input_options
from polycrf.cli.terminal import progress_bar, say
from polycrf.features import DEFAULT_FEATURES, FEATURE_SETS
from polycrf.files import any_private, check_writable
from polycrf.frozen import freeze
from polycrf.reading import Choices, read
from polycrf.writing import check_distinct


@click.command()
@click.argument("paths", metavar="IN...", nargs=-1, required=True, type=DATA)
@click.option("-o", "--output", metavar="OUT", required=True, help="The file to write.")
@click.option(
    "--features",
    type=click.Choice([*FEATURE_SETS, "none"], case_sensitive=False),
    default=DEFAULT_FEATURES,
    show_default=True,
    help="The features to store with it.",
)
@input_options
def command(paths: tuple[str, ...], output: str, features: str, reading: Choices) -> None:
    """Store a corpus in a file that every command opens at once."""
    if output == "-":
        raise click.BadParameter("a frozen corpus needs a file", param_hint="-o")
    check_distinct(output, paths)
    check_writable(output)
    with progress_bar() as progress:
        reading["progress"] = progress
        corpus = read(paths, **reading)
        chosen = None if features == "none" else features
        freeze(corpus, output, features=chosen, private=any_private(paths))
    say(f"Froze {len(corpus.documents):,} documents, {corpus.token_count:,} tokens, in {output}")
