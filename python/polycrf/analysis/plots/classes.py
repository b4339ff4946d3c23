"""Plots of feature classes: their selection, and their similarity."""

from collections.abc import Mapping
from itertools import chain
from math import ceil
from typing import TYPE_CHECKING, Any

import numpy as np

from polycrf.analysis.plots.canvas import (
    BLUE,
    GREY,
    RED,
    ROW,
    legend,
    name_rows,
    name_ticks,
    page,
    short,
)
from polycrf.analysis.selection import Selection
from polycrf.analysis.similarity import Distances
from polycrf.errors import InputError

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_MOST_PANELS, _MOST_NAMED_COLUMNS = 120, 50


def selection_curve(selection: Selection) -> "Figure":
    """The score as each class is added, or with each alone (report, figure 10).

    Where the first steps dwarf the others, a second panel enlarges the scores near the best.
    """
    names = [step.name for step in selection.steps]
    scores, rows = 100 * np.array([step.score for step in selection.steps]), np.arange(len(names))
    with_all, alone = 100 * selection.score_with_all, selection.method == "alone"
    toxic, chosen = np.isin(names, selection.toxic), np.isin(names, selection.chosen)
    late = np.append(scores[len(scores) // 5 :], with_all)
    enlarged = not alone and 0 < 4 * np.ptp(late) < np.ptp(scores)
    with page(1.3 + ROW * max(len(names), 8)) as figure:
        panels = figure.subplots(1, 1 + enlarged, sharey=True, squeeze=False)[0]
        entries: dict[str, Any] = {}
        for axes in panels:
            if not alone:
                axes.plot(scores, rows, color=GREY, linewidth=1)
            for label, own, colour, marker in (
                ("chosen", chosen, BLUE, "o"),
                ("not chosen", ~chosen & ~toxic, GREY, "."),
                ("toxic", toxic, RED, "X"),
            ):
                if own.any():
                    dots = axes.plot(scores[own], rows[own], marker, color=colour, ms=5)
                    entries[label] = dots[0]
            entries["all classes"] = axes.axvline(with_all, color="black", ls="--", linewidth=1)
            axes.set_xlabel(f"Held-out {selection.metric} (%)")
            axes.grid()
        if enlarged:
            margin = 0.1 * np.ptp(late)
            panels[1].set_xlim(late.min() - margin, late.max() + margin)
            panels[1].set_xlabel("The same, enlarged")
        name_rows(panels[0], names)
        panels[0].set_ylabel("Class, alone" if alone else "Class, as added")
        legend(figure, ((handle, label) for label, handle in entries.items()))
    return figure


def dendrogram(distances: Distances, method: str = "average") -> "Figure":
    """The classes' hierarchical clustering (report, figure 17)."""
    tree = _tree(distances, method)
    with page(0.8 + ROW * max(len(distances.classes), 8)) as figure:
        axes = figure.subplots()
        for places, heights in zip(tree["icoord"], tree["dcoord"], strict=True):
            # SciPy puts the leaves at 5, 15, 25 and so on.
            axes.plot(heights, (np.array(places) - 5) / 10, color=BLUE, linewidth=1)
        name_rows(axes, [distances.classes[leaf] for leaf in tree["leaves"]])
        axes.set(xlabel=f"{distances.measure}, {method} linkage", ylabel="Feature class")
        axes.margins(x=0.01)
    return figure


def similarity_matrix(distances: Distances, title: str = "") -> "Figure":
    """Each pair's distance, with like classes side by side (report, figure 18)."""
    order = _tree(distances, "average")["leaves"]
    names = [distances.classes[index] for index in order]
    numbered = len(names) > _MOST_NAMED_COLUMNS
    with page(1 + ROW * len(names) if numbered else 7) as figure:
        axes = figure.subplots()
        image = _matrix(axes, distances.values[np.ix_(order, order)])
        if numbered:
            names = [f"{name} {number:3}" for number, name in enumerate(names)]
            axes.set_aspect("auto")
        else:
            name_ticks(axes.xaxis, names, rotation=90)
        name_ticks(axes.yaxis, names)
        axes.set(
            xlabel="Feature class" + ", by its number" * numbered,
            ylabel="Feature class",
            title=short(title, 70),
        )
        figure.colorbar(image, label=f"{distances.measure} (0 is alike)", shrink=0.6, aspect=30)
    return figure


def similarity_matrices(by_label: Mapping[str, Distances]) -> "Figure":
    """A small matrix for each label and transition of `weight_distances` (report, figure 19).

    All have the same classes, numbered in a key. A class with no weight there is white.
    """
    if not 0 < len(by_label) <= _MOST_PANELS:
        raise InputError(
            f"a plot holds 1 to {_MOST_PANELS} matrices, not {len(by_label):,}: choose a label"
        )
    fullest = max(by_label.values(), key=lambda each: len(each.classes))
    names = [fullest.classes[leaf] for leaf in _tree(fullest, "average")["leaves"]]
    names = list(dict.fromkeys(chain(names, *(each.classes for each in by_label.values()))))
    columns = min(3 if len(by_label) <= 9 else 4, len(by_label))
    rows, key_rows = ceil(len(by_label) / columns), ceil(len(names) / 4)
    heights = [0.6 + rows * 6.3 / columns, 0.1 + key_rows * ROW]
    with page(sum(heights)) as figure:
        top, key = figure.subfigures(2, squeeze=False, height_ratios=heights).ravel()
        panels = top.subplots(rows, columns, squeeze=False).ravel()
        for axes, (title, each) in zip(panels, by_label.items(), strict=False):
            places = list(map(names.index, each.classes))
            values = np.full((len(names), len(names)), np.nan)
            values[np.ix_(places, places)] = each.values
            image = _matrix(axes, values)
            axes.set_title(short(title, 24), fontsize=8)
            axes.locator_params(integer=True, nbins=5)
            axes.tick_params(labelsize=7)
        for axes in panels[len(by_label) :]:
            axes.set_axis_off()
        top.supxlabel("Feature class, numbered as below", fontsize=9)
        top.supylabel("Feature class", fontsize=9)
        label = f"{each.measure}\n(0 is alike)"
        top.colorbar(image, ax=panels, label=label, shrink=min(1, 2 / rows), aspect=30)
        for number, name in enumerate(names):
            column, row = divmod(number, key_rows)
            place = 0.03 + column / 4.1, 1 - (row + 1) / (key_rows + 0.7)
            key.text(*place, f"{number} {short(name, 26)}", fontsize=7)
    return figure


def _tree(distances: Distances, method: str) -> Any:
    linkage = distances.linkage(method)
    from scipy.cluster import hierarchy

    return hierarchy.dendrogram(linkage, no_plot=True)


def _matrix(axes: "Axes", values: Any) -> Any:
    most = max(1, np.nanmax(values))
    return axes.imshow(values, cmap="viridis_r", vmin=0, vmax=most, interpolation="nearest")
