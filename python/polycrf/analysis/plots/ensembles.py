"""Plots of scores: an ensemble's growth and diversity, a confusion matrix, a pool's weights."""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import cycle
from math import ceil
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from polycrf.analysis.plots.canvas import (
    BLUE,
    COLOURS,
    GREY,
    MARKERS,
    ROW,
    legend,
    name_rows,
    name_ticks,
    page,
    short,
)
from polycrf.errors import InputError
from polycrf.evaluation import ConfusionMatrix, Diversity
from polycrf.evaluation.counts import share

if TYPE_CHECKING:
    from matplotlib.figure import Figure

MAX_SERIES, MAX_LABELS, MAX_EXPERTS = 21, 120, 200


@dataclass(frozen=True, eq=False)
class Series:
    """An ensemble's scores from 0 to 1: `scores[fold, i]` is that of `sizes[i]` members."""

    sizes: ArrayLike
    scores: ArrayLike
    mean_member: float | None = None


def growth_curves(series: Mapping[str, Series], metric: str = "Not-O F1") -> "Figure":
    """Score against ensemble size, with the spread over folds and the mean member (figure 8)."""
    _check_size(len(series), MAX_SERIES, "curves")
    with page(4 + 0.15 * len(series)) as figure:
        axes, entries = figure.subplots(), list[tuple[Any, str]]()
        for (name, own), colour, marker in zip(series.items(), cycle(COLOURS), cycle(MARKERS)):
            scores = 100 * np.atleast_2d(own.scores)
            mean, every = scores.mean(axis=0), max(1, scores.shape[1] // 12)
            line = axes.plot(own.sizes, mean, color=colour, marker=marker, ms=4, markevery=every)
            entries.append((line[0], name))
            if len(scores) > 1:
                spread = scores.std(axis=0, ddof=1)
                edges = mean - spread, mean + spread
                axes.fill_between(own.sizes, *edges, color=colour, alpha=0.12, linewidth=0)
            if own.mean_member is not None:
                axes.axhline(100 * own.mean_member, color=colour, ls="--", linewidth=1)
        if any(own.mean_member is not None for own in series.values()):
            entries.append((axes.plot([], color=GREY, ls="--", linewidth=1)[0], "mean member"))
        if axes.collections:
            band = axes.fill_between([], [], color=GREY, alpha=0.2, linewidth=0)
            entries.append((band, "±1 s.d. over folds"))
        axes.set(xlabel="Members in the ensemble", ylabel=f"{metric} (%)")
        axes.locator_params("x", integer=True, min_n_ticks=1)
        axes.grid()
        legend(figure, entries)
    return figure


def kappa_plot(ensembles: Mapping[str, Diversity]) -> "Figure":
    """Each pair of members' accuracy against their kappa; a panel an ensemble (figure 3)."""
    _check_size(len(ensembles), MAX_SERIES, "ensembles")
    columns = len(ensembles) if len(ensembles) <= 3 else 2 if len(ensembles) == 4 else 3
    rows = ceil(len(ensembles) / columns)
    with page(0.9 + rows * (3.3 if columns == 1 else 2.4)) as figure:
        panels = figure.subplots(rows, columns, sharex=True, sharey=True, squeeze=False).ravel()
        for axes, (name, own) in zip(panels, ensembles.items(), strict=False):
            defined = ~np.isnan(own.kappa)
            if not defined.any():
                raise InputError(f"kappa is undefined for every pair of members of {name}")
            x, y = own.kappa[defined], 100 * own.mean_accuracy[defined]
            style: dict[str, Any] = {"alpha": 0.4, "linewidth": 0, "rasterized": len(x) > 5000}
            pairs = axes.scatter(x, y, 10, BLUE, **style)
            mean = axes.plot(x.mean(), y.mean(), "P", color="black", mec="white", ms=9)[0]
            axes.set_title(short(name, 90 // columns), fontsize=9)
            axes.tick_params(labelbottom=True)
            axes.locator_params(nbins=5)
            axes.set_xlabel("Pairwise kappa")
            axes.grid()
        for axes in panels[len(ensembles) :]:
            axes.set_axis_off()
        figure.supylabel("The pair's mean token accuracy (%)", fontsize=9)
        legend(figure, [(pairs, "a pair of members"), (mean, "their mean")])
    return figure


def confusion_matrix(confusion: ConfusionMatrix) -> "Figure":
    """Gold against predicted labels, coloured by each gold label's shares."""
    used = np.flatnonzero(confusion.counts.sum(axis=0) + confusion.counts.sum(axis=1))
    _check_size(len(used), MAX_LABELS, "labels")
    names, counts = [confusion.names[at] for at in used], confusion.counts[np.ix_(used, used)]
    shares = share(counts, counts.sum(axis=1, keepdims=True))
    with page(min(7, 2 + 0.45 * len(names))) as figure:
        axes = figure.subplots()
        image = axes.imshow(100 * shares, cmap="Blues", vmin=0, vmax=100, aspect="auto")
        # A cell is about 400 / n points wide, and a digit 0.6 of the font's size.
        size = min(9, 540 / len(names) / len(f"{counts.max():,}"))
        for gold, given in zip(*np.nonzero(counts * (size >= 5)), strict=True):
            ink = "white" if shares[gold, given] > 0.6 else "black"
            text = f"{counts[gold, given]:,}"
            axes.text(given, gold, text, ha="center", va="center", size=size, color=ink)
        size = min(9, 350 / len(names))
        upright = len(names) * (max(map(len, names)) + 2) > 75
        name_ticks(axes.yaxis, names, fontsize=size)
        name_ticks(axes.xaxis, names, fontsize=size, rotation=90 * upright)
        axes.set(xlabel="Predicted label", ylabel="Gold label")
        figure.colorbar(image, label="Share of the gold label's tokens (%)")
    return figure


def pool_weights(weights: Mapping[str, float]) -> "Figure":
    """A bar for each expert of a pool, from `tagger.predictor.weights`."""
    _check_size(len(weights), MAX_EXPERTS, "experts")
    with page(1.1 + 1.5 * ROW * max(len(weights), 5)) as figure:
        axes = figure.subplots()
        bars = axes.barh(range(len(weights)), list(weights.values()), color=BLUE, height=0.7)
        uniform = axes.axvline(1 / len(weights), color="black", ls="--", linewidth=1)
        box = {"facecolor": "white", "linewidth": 0, "pad": 1}
        axes.bar_label(bars, fmt="%.3f", padding=3, fontsize=8, bbox=box)
        name_rows(axes, list(weights), fontsize=8)
        axes.set(xlabel="Weight in the pool", ylabel="Expert")
        axes.margins(x=0.1)
        legend(figure, [(uniform, "equal weights")])
    return figure


def _check_size(count: int, most: int, things: str) -> None:
    if not 0 < count <= most:
        raise InputError(f"a plot holds 1 to {most} {things}, not {count:,}")
