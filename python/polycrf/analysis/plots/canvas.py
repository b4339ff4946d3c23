"""What all plots share: size, colours, literal text, and saving. Only this imports matplotlib."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from polycrf.checks import needing_extra
from polycrf.errors import InputError
from polycrf.files import StrPath, atomic_write, check_writable
from polycrf.text.printing import visible

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.axis import Axis
    from matplotlib.figure import Figure

WIDTH = 7.5
"""In inches: the text of a page."""
ROW = 0.14
"""The height of a line of small text."""
# Okabe and Ito's colours, which stay apart under the common kinds of colour-blindness.
BLUE, RED, GREY = "#0072B2", "#D55E00", "#777777"
COLOURS = (BLUE, RED, "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000")
MARKERS = "os^Dv"

_FORMATS = ("png", "svg", "pdf")
_STYLE: dict[Any, Any] = {
    "text.parse_math": False,
    "text.usetex": False,
    "font.size": 9,
    "axes.titlesize": 10,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.axisbelow": True,
    "axes.formatter.useoffset": False,
    "grid.color": "#E5E5E5",
    "legend.frameon": False,
    "legend.fontsize": 8,
    "svg.fonttype": "none",
}


@contextmanager
def page(height: float) -> Iterator["Figure"]:
    """A figure of page width. Text that is made in the block is drawn as it is typed."""
    with _style():
        from matplotlib.figure import Figure

        yield Figure((WIDTH, height), dpi=150, layout="constrained")


def check_plot_file(path: StrPath) -> str:
    """The format that `path` asks for. Fails as `save` would, so no long work comes before."""
    kind = Path(path).suffix.lower().removeprefix(".")
    if kind not in _FORMATS:
        raise InputError("the name of a plot must end in .png, .svg or .pdf", path)
    with _style():
        check_writable(path)
    return kind


def save(figure: "Figure", path: StrPath) -> None:
    """Write a figure as PNG, SVG or PDF, as the name says, and atomically."""
    kind = check_plot_file(path)
    with _style(), atomic_write(path) as file:
        figure.savefig(file, format=kind)


@contextmanager
def _style() -> Iterator[None]:
    with needing_extra("analysis", "a plot"):
        import matplotlib
    with matplotlib.rc_context(_STYLE):
        yield


def short(text: str, most: int = 36) -> str:
    """A user's text, with its middle left out if it is long."""
    text = visible(text)
    return text if len(text) <= most else f"{text[: most // 2]}…{text[-((most - 1) // 2) :]}"


def name_ticks(axis: "Axis", names: Sequence[str], **text: Any) -> None:
    """Put the names at 0, 1, 2 and so on."""
    text.setdefault("fontsize", 7)
    axis.set_ticks(range(len(names)), list(map(short, names)), **text)


def name_rows(axes: "Axes", names: Sequence[str], **text: Any) -> None:
    """Give each name a row, from the top down."""
    name_ticks(axes.yaxis, names, **text)
    axes.set_ylim(len(names) - 0.4, -0.6)


def legend(figure: "Figure", entries: Iterable[tuple[Any, str]]) -> None:
    """A legend below the plot, where it hides nothing."""
    handles, names = zip(*entries, strict=True)
    labels = [short(name, 90) for name in names]
    columns = max(1, min(4, 110 // (max(map(len, labels)) + 10)))
    figure.legend(handles, labels, loc="outside lower center", ncols=columns)
