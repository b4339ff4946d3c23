"""`polycrf label`."""

import gc
import sys
from contextlib import closing
from importlib import import_module

import click

from polycrf.checks import needing_extra
from polycrf.cli.options import DATA, MODEL, input_options
from polycrf.cli.terminal import progress_bar, say
from polycrf.labeller import Session
from polycrf.labeller.store import check_output
from polycrf.reading import Choices, read
from polycrf.tagger import load
from polycrf.writing import check_distinct


@click.command()
@click.argument("paths", metavar="PATH...", nargs=-1, required=True, type=DATA)
@click.option(
    "-o",
    "--output",
    metavar="FILE",
    required=True,
    help="The labels, as JSON Lines. If it exists, work resumes.",
)
@click.option(
    "--model",
    metavar="MODEL",
    default="ready",
    help='What suggests names: a file, "ready" or "none".  [default: ready]',
)
@click.option(
    "--labels",
    metavar="PER,ORG,...",
    help="What to look for.  [default: as last time, or the input's, or the model's]",
)
@click.option("--port", type=click.IntRange(0, 65535), metavar="N", help="[default: a free one]")
@click.option("--no-browser", is_flag=True, help="Only print the page's address.")
@input_options
def command(
    paths: tuple[str, ...],
    output: str,
    model: str,
    labels: str | None,
    port: int | None,
    no_browser: bool,
    reading: Choices,
) -> None:
    """Label or correct mail and other text in the browser."""
    with needing_extra("label", "labelling"):
        import_module("flask")
    from polycrf.labeller.server import listening

    if output == "-":
        raise click.BadParameter("the labels need a file", param_hint="-o")
    check_distinct(output, (*paths, model), labelling=True)
    check_output(output)
    with progress_bar() as progress:
        tagger = None if model == "none" else load(str(MODEL(model)))
        reading.setdefault("tokenizer", tagger.tokenizer if tagger else None)
        reading["progress"] = progress
        chosen = labels.split(",") if labels is not None else ()
        session = Session(read(paths, **reading), output, tagger, chosen)
    with closing(session), listening(session, port or 0) as (site, server):
        say(f"Each edit is saved to {output}. Ctrl-C stops the server. The page is at")
        click.echo(site.address)
        if sys.stdout.isatty() and not no_browser:
            click.launch(site.single_use_address())
        # Neither the garbage collector nor work in the background should hold up a key.
        gc.freeze()
        sys.setswitchinterval(0.0005)
        server.serve_forever()
