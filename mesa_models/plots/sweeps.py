"""Plots of a sweep's summary."""

import textwrap

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from mesa_models.plots import style

MAX_CATEGORIES = 40


def plot_summary(summary: pd.DataFrame) -> Figure:
    """A `summarise` table: a panel for each measure, with 95% intervals.

    The numeric group column with the most values runs along x, and the others give the lines. Where
    that would be too many lines, as in a sampled design, each column gets a row of scatter plots.
    """
    groups = list(summary.columns[: summary.columns.get_loc("measure")])
    numeric = [name for name in groups if summary[name].dtype.kind in "iuf" and summary[name].notna().all()]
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
