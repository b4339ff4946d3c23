"""An explanation as a factor graph (report, figure 21)."""

from math import ceil
from typing import TYPE_CHECKING

from polycrf.analysis.explanation import Decision, Explanation, by_class
from polycrf.analysis.plots.canvas import BLUE, GREY, RED, WIDTH, legend, page, short
from polycrf.checks import check_count
from polycrf.errors import InputError

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

MAX_TOKENS, MAX_FEATURES = 150, 30
# Everything is placed in inches from the top left, and text has a fixed width, so none overlaps.
_COLUMNS, _LINE, _HEAD, _FOOT = 3, 0.16, 0.85, 0.35
_CELL = WIDTH / _COLUMNS


def factor_graph(explanation: Explanation, top: int = 5) -> "Figure":
    """The chain of labels, and under each the `top` features that most part it from its runner-up.

    Squares are factors. Those on the chain show their transition's weight.
    """
    decisions = explanation.decisions
    check_count("top", top, 1, MAX_FEATURES)
    if len(decisions) > MAX_TOKENS:
        raise InputError(
            f"a picture holds {MAX_TOKENS} tokens, not {len(decisions):,}: choose a sentence"
        )
    row_height = _HEAD + top * _LINE + 0.15
    height = ceil(len(decisions) / _COLUMNS) * row_height + _FOOT
    with page(height) as figure:
        figure.set_layout_engine("none")
        axes = figure.add_axes((0, 0, 1, 1), xlim=(0, WIDTH), ylim=(height, 0))
        axes.set_axis_off()
        linked = [any(f.kind == "transition" for f in each.factors) for each in decisions]
        for number, (each, goes_on) in enumerate(zip(decisions, [*linked[1:], False], strict=True)):
            row, column = divmod(number, _COLUMNS)
            _chain(axes, each, column * _CELL, row * row_height, goes_on)
            _features(axes, each, column * _CELL, row * row_height, top)
        marks = (
            (BLUE, BLUE, "feature, for the label"),
            ("white", RED, "feature, for the runner-up"),
            ("black", "black", "transition"),
        )
        legend(figure, ((axes.plot([], "s", mfc=a, mec=b)[0], name) for a, b, name in marks))
    return figure


def _chain(axes: "Axes", decision: Decision, x: float, y: float, goes_on: bool) -> None:
    node, level = x + 0.55, y + 0.45
    weights = [factor.score for factor in decision.factors if factor.kind != "feature"]
    ends = [x if weights else node, x + _CELL if goes_on else node]
    axes.plot(ends, [level, level], color="black", linewidth=1)
    if weights:
        axes.plot(x + 0.22, level, "s", color="black", ms=6)
        axes.text(x + 0.22, level - 0.09, f"{sum(weights):+.2f}", ha="center", size=7)
    axes.text(node - 0.08, y + 0.24, short(decision.token, 22), family="monospace", weight="bold")
    box = {"boxstyle": "round,pad=0.35,rounding_size=0.9", "facecolor": "#DCEBF5"}
    label = f"{short(decision.label, 18)} {decision.probability:.0%}"
    axes.text(node - 0.05, level, label, va="center", family="monospace", size=8, bbox=box)
    second = f"runner-up {short(decision.runner_up, 14)} {decision.runner_up_probability:.0%}"
    axes.text(node + 0.07, y + 0.7, second, size=7, color="#555555")


def _features(axes: "Axes", decision: Decision, x: float, y: float, top: int) -> None:
    features = by_class(f for f in decision.factors if f.kind != "transition")[:top]
    if not features:
        return
    levels = [y + _HEAD + line * _LINE for line in range(len(features))]
    stem = x + 0.12
    edge = [x + 0.55, x + 0.55, stem, stem], [y + 0.45, y + 0.73, y + 0.73, levels[-1]]
    axes.plot(*edge, color=GREY, linewidth=0.8)
    for factor, level in zip(features, levels, strict=True):
        face, rim = (BLUE, BLUE) if factor.lead > 0 else ("white", RED)
        axes.plot(stem, level, "s", mfc=face, mec=rim, ms=3 + 4 * min(abs(factor.lead), 2) ** 0.5)
        text = f"{factor.lead:+.2f} {short(factor.name, 30)}"
        axes.text(stem + 0.11, level, text, va="center", family="monospace", size=7)
