"""The look of every figure. The colours are Okabe and Ito's, which colour-blind readers can tell apart."""

import io
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from matplotlib.ticker import FuncFormatter

BLUE, ORANGE, GREEN, PINK, SKY, RED, YELLOW = (
    "#0072B2",
    "#E69F00",
    "#009E73",
    "#CC79A7",
    "#56B4E9",
    "#D55E00",
    "#F0E442",
)
BLACK, GREY, PALE = "#222222", "#888888", "#DDDDDD"
PALETTE = (BLUE, ORANGE, GREEN, PINK, BLACK, SKY, RED, GREY)
LINES = ("-", "--", "-.", ":")

ROLE_COLOURS = {"undecided": "#555555", "dropper": BLUE, "free_rider": ORANGE}
SITE_COLOURS = {"home": GREEN, "target": "#882288"}
WALL_COLOUR = "#333333"
ACTION_COLOURS = {
    "follow home": "#A6DFCF",
    "follow target": "#E3BEE3",
    "wander": YELLOW,
    "drop home": GREEN,
    "drop target": "#882288",
    "tied": "#F2F2F2",
}
OWN_ACTION_COLOURS = (RED, BLUE, BLACK, ORANGE, SKY, GREY)
ESS_COLOURS = {
    "familiar": BLUE,
    "inverted": ORANGE,
    "familiar and inverted": PALE,
    "both rigid": PINK,
    "both flexible": YELLOW,
    "none": "#FFFFFF",
}


class Plot(Figure):
    """A figure that shows itself in a notebook, with no need for pyplot."""

    def png(self, dpi: int = 130) -> bytes:
        buffer = io.BytesIO()
        self.savefig(buffer, format="png", dpi=dpi)
        return buffer.getvalue()

    def _repr_png_(self) -> bytes:
        return self.png(100)


def panels(rows: int = 1, columns: int = 1, size: tuple[float, float] = (4.6, 3.5), **options: Any) -> tuple[Plot, Any]:
    """A figure and a flat array of its axes, each of this size in inches."""
    figure = Plot(figsize=(size[0] * columns, size[1] * rows), layout="constrained")
    axes = figure.subplots(rows, columns, squeeze=False, **options).ravel()
    for ax in axes:
        ax.spines[["top", "right"]].set_visible(False)
    return figure, axes


def axes_for(ax: Axes | None, size: tuple[float, float]) -> Axes:
    return ax or panels(size=size)[1][0]


def figure_of(ax: Axes) -> Any:
    return ax.figure


def words(name: Any) -> str:
    """A column's name as a label. A dollar sign would start mathematics."""
    return str(name).replace("free_rider", "free-rider").replace("_", " ").replace("$", r"\$")


def patches(colours: Mapping[str, str]) -> list[Any]:
    return [Patch(facecolor=colour, edgecolor=GREY, lw=0.4, label=words(name)) for name, colour in colours.items()]


def legend(ax: Axes, colours: Mapping[str, str] | None = None, *, below: float | None = None, **options: Any) -> None:
    """A legend of what is drawn, or of these colours; `below` the axes by that many lines of text."""
    if colours:
        options["handles"] = patches(colours)
    if below is not None:
        options = {"loc": "upper center", "bbox_to_anchor": (0.5, 0), "borderaxespad": below, "ncols": 3} | options
    if "handles" in options or ax.get_legend_handles_labels()[0]:
        ax.legend(frameon=False, fontsize=9, **options)


def band(ax: Axes, summary: pd.DataFrame, x: str, label: str | None = None, look: int = 0) -> None:
    """Draw a summary's means against x, with their intervals. `look` picks a colour and a dash."""
    summary = summary.sort_values(x)
    colour, marker = PALETTE[look % len(PALETTE)], "o" if len(summary) <= 21 else None
    ax.plot(summary[x], summary["mean"], color=colour, ls=LINES[look % len(LINES)], marker=marker, ms=3.5, label=label)
    ax.fill_between(summary[x], summary["low"], summary["high"], color=colour, alpha=0.2, linewidth=0)


def dots(
    ax: Axes, summary: pd.DataFrame, category: str, label: str | None = None, look: int = 0, shift: float = 0
) -> None:
    """Draw a summary's means and intervals, a row for each category."""
    rows = np.arange(len(summary))
    errors = np.abs([summary["mean"] - summary["low"], summary["high"] - summary["mean"]])
    colour, marker = PALETTE[look % len(PALETTE)], "osD^"[look % 4]
    ax.errorbar(summary["mean"], rows + shift, xerr=errors, fmt=marker, color=colour, capsize=3, label=label)
    ax.set_yticks(rows, [str(name).replace("$", r"\$") for name in summary[category]])
    ax.set_ylim(len(rows) - 0.5, -0.5)
    ax.grid(axis="x", color="#EEEEEE")


def time_axis(ax: Axes, unit: str) -> None:
    ax.set_xlabel(unit)
    ax.xaxis.set_major_formatter(FuncFormatter(lambda x, _: f"{x / 1000:g}k" if x >= 1000 else f"{x:g}"))
