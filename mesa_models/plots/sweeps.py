"""Plots of a sweep's summary."""

import textwrap

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from mesa_models.core.intervals import Estimate
from mesa_models.plots import style
from mesa_models.sweeps.summary import TIMES, shortfalls

MAX_CATEGORIES = 40


def plot_summary(summary: pd.DataFrame) -> Figure:
    """A `summarise` table: a panel for each measure, with 95% intervals.

    A grid of two numeric parameters is a heat map. Otherwise the numeric group column with the most
    values runs along x, and the others give the lines. Where that would be too many lines, as in a
    sampled design, each column gets a row of scatter plots.
    """
    figure = _plot_summary(summary)
    if notes := shortfalls(summary):
        figure.suptitle(textwrap.fill(" ".join(notes), round(13 * figure.get_figwidth())), size=9)
    return figure


def _plot_summary(summary: pd.DataFrame) -> Figure:
    groups = list(summary.columns[: summary.columns.get_loc("measure")])
    numeric = [name for name in groups if summary[name].dtype.kind in "iuf" and summary[name].notna().all()]
    if len(groups) == len(numeric) == 2 and _is_grid(summary, groups):
        return _heat_map(summary, *groups)
    x = max(numeric, key=lambda name: summary[name].nunique(), default=None)
    others = [name for name in groups if name != x]
    named = summary[others].astype(object).map(str)
    names = [
        ", ".join(f"{n} = {v}" if n != "events" else v for n, v in zip(others, row, strict=True))
        for row in named.to_numpy()
    ]
    summary = summary.assign(_line=[textwrap.fill(name, 60) or "all runs" for name in names])
    measures = summary.groupby("measure", sort=False)
    if summary["_line"].nunique() > (len(style.PALETTE) if x else MAX_CATEGORIES):
        return _scatter(summary, groups)
    if x is None:
        height = 1.2 + 0.4 * summary["_line"].nunique()
        figure, axes = style.panels(measures.ngroups, 1, (9, height))
        for ax, (measure, rows) in zip(axes, measures, strict=True):
            style.dots(ax, rows, "_line")
            ax.set_xlabel(style.words(measure))
        return figure
    columns = min(measures.ngroups, 2)
    figure, axes = style.panels(-(-measures.ngroups // columns), columns, (5, 3.6))
    for ax, (measure, rows) in zip(axes, measures, strict=False):
        for look, (line, points) in enumerate(rows.groupby("_line", sort=False)):
            style.band(ax, points, x, str(line).replace("$", r"\$"), look)
        ax.set(xlabel=style.words(x), ylabel=style.words(measure))
    for ax in axes[measures.ngroups :]:
        ax.remove()
    if others:
        figure.legend(*axes[0].get_legend_handles_labels(), loc="outside lower center", frameon=False, fontsize=9)
    return figure


def _is_grid(summary: pd.DataFrame, groups: list[str]) -> bool:
    """Time is better read along a line, and a sample leaves nearly every cell empty."""
    sides, filled = summary[groups].nunique(), len(summary.drop_duplicates(groups))
    return sides.min() > 1 and filled > sides.prod() / 2 and not {*TIMES, "rules_version"} & set(groups)


def _heat_map(summary: pd.DataFrame, across: str, up: str) -> Figure:
    """Where there is room, each cell also has its mean and interval in figures."""
    measures = summary.groupby("measure", sort=False)
    columns = min(measures.ngroups, 2)
    figure, axes = style.panels(-(-measures.ngroups // columns), columns, (6.4, 4.2))
    for ax, (measure, rows) in zip(axes, measures, strict=False):
        mean, low, high = (rows.pivot(index=up, columns=across, values=name) for name in ("mean", "low", "high"))
        censored = rows.assign(censored=rows.get("censored", 0)).pivot(index=up, columns=across, values="censored")
        image = ax.imshow(mean, "viridis", origin="lower", aspect="auto")
        figure.colorbar(image, ax=ax, label=style.words(measure))
        for axis, values in ((ax.xaxis, mean.columns), (ax.yaxis, mean.index)):
            places = range(0, len(values), -(-len(values) // 10))
            axis.set_ticks(places, [f"{values[place]:.4g}" for place in places])
        ax.set(xlabel=style.words(across), ylabel=style.words(up))
        for row, column in np.argwhere(mean.notna()) if mean.shape[0] <= 8 and mean.shape[1] <= 5 else ():
            cell = Estimate(mean.iat[row, column], low.iat[row, column], high.iat[row, column], n=2)
            colour = "black" if image.norm(cell.mean) > 0.55 else "white"
            text = "≥ " * bool(censored.iat[row, column]) + str(cell).replace(" [", "\n[")
            ax.text(column, row, text, ha="center", va="center", size=7.5, color=colour)
    for ax in axes[measures.ngroups :]:
        ax.remove()
    return figure


def _scatter(summary: pd.DataFrame, groups: list[str]) -> Figure:
    measures = summary.groupby("measure", sort=False)
    figure, axes = style.panels(len(groups), measures.ngroups, (3.2, 2.6))
    for row, name in zip(axes.reshape(len(groups), -1), groups, strict=True):
        for ax, (measure, points) in zip(row, measures, strict=True):
            x = points[name] if points[name].dtype.kind in "iuf" else points[name].map(style.words)
            ax.plot(x, points["mean"], ".", color=style.BLUE, alpha=0.6)
            ax.set(xlabel=style.words(name), ylabel=style.words(measure))
    return figure


def plot_sensitivity(indices: pd.DataFrame, ax: Axes | None = None) -> Figure:
    """A `sobol_indices` table."""
    ax = style.axes_for(ax, (6.5, 1.6 + 0.25 * len(indices)))
    for look, (order, rows) in enumerate(indices.groupby("order")):
        style.dots(ax, rows.rename(columns={"index": "mean"}), "parameter", str(order), look, 0.3 * look - 0.15)
    ax.axvline(0, color=style.GREY, linewidth=0.6)
    ax.set_xlabel("share of the variance (Sobol index, 95% interval)")
    style.legend(ax, below=4)
    return style.figure_of(ax)
