"""How the foraging studies draw their colonies."""

from collections.abc import Iterable, Mapping
from typing import Any

import pandas as pd
from matplotlib.axes import Axes

from mesa_models.foraging import ForagingModel
from mesa_models.plots import foraging as plots
from mesa_models.plots import style
from mesa_models.studies.foraging.colonies import Colonies, tidy

TRIP_RATE = "trips per forager\nper 1,000 ticks"
LABELS = {
    "trip_rate": TRIP_RATE,
    "droppers_trip_rate": "trips per dropper\nper 1,000 ticks",
    "trail": "share of colonies with a trail",
    "free_riders": "free-riders",
    "riders_on_trail": "free-riders on a trail",
}


def draw_courses(ax: Axes, table: pd.DataFrame, measure: str) -> None:
    """A line for each condition in a `tidy` table over time."""
    for look, (name, rows) in enumerate(table[table["measure"] == measure].groupby("condition", sort=False)):
        style.band(ax, rows, "tick", str(name), look)
    ax.set(ylabel=LABELS[measure], ylim=(0, None))
    style.time_axis(ax, "tick")


def draw_final(ax: Axes, runs: Mapping[str, Colonies], measure: str, xlabel: str) -> None:
    style.dots(ax, tidy(runs, [measure]), "condition")
    ax.set_xlabel(xlabel)


def draw_example(rate_ax: Axes | None, raster_ax: Axes, title: str, colonies: Colonies, *by: str) -> Any:
    """The median colony's trip rate, and its foragers' roles. Returns that colony, if there is one."""
    (rate_ax or raster_ax).set_title(title, size=11)
    if not len(colonies):
        raster_ax.text(0.5, 0.5, "no such colony", ha="center", transform=raster_ax.transAxes)
        return None
    model: ForagingModel = colonies.median(*by)
    model.run_model()
    model.ledger.aftermaths = [aftermath for aftermath in model.ledger.aftermaths if aftermath.asked]
    plots.plot_roles(model, raster_ax)
    raster_ax.legend([]).remove()
    if rate_ax:
        plots.plot_trip_rate(model, rate_ax)
        rate_ax.set_xlim(raster_ax.get_xlim())
    return model


def role_legend(figure: style.Plot) -> None:
    figure.legend(handles=style.patches(style.ROLE_COLOURS), loc="outside lower right", ncols=3, frameon=False)


def share_y(axes: Iterable[Axes]) -> None:
    """Give panels that are to be compared one scale, from zero."""
    axes = list(axes)
    top = max(ax.get_ylim()[1] for ax in axes)
    for ax in axes:
        ax.set_ylim(0, top)
