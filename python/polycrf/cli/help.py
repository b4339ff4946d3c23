"""Keeps `--help` to a screen: it only names the rarer options, and `--help-all` describes them."""

import textwrap

import click

_SHOW_ALL = "polycrf.help_all"
_TEXT_WIDTH = 46  # what 80 columns leave beside the widest column of options


class FurtherOption(click.Option):
    """An option that only `--help-all` describes."""

    def get_help_record(self, ctx: click.Context) -> tuple[str, str] | None:
        return super().get_help_record(ctx) if ctx.meta.get(_SHOW_ALL) else None


class _HelpAll(click.Option):
    def get_help_record(self, ctx: click.Context) -> tuple[str, str] | None:
        if ctx.meta.get(_SHOW_ALL):
            return None
        further = [each.opts[0] for each in ctx.command.params if isinstance(each, FurtherOption)]
        text = f"Also describe {', '.join(further)}."
        # click wraps at hyphens, but leaves alone a paragraph that begins with \b.
        return "--help-all", "\b\n" + textwrap.fill(text, _TEXT_WIDTH, break_on_hyphens=False)


def _show_all(ctx: click.Context, _option: click.Parameter, asked: bool) -> None:
    if asked:
        ctx.meta[_SHOW_ALL] = True
        click.echo(ctx.get_help())
        ctx.exit()


help_all = click.option(
    "--help-all", cls=_HelpAll, is_flag=True, is_eager=True, expose_value=False, callback=_show_all
)
"""Adds `--help-all` to a command."""
