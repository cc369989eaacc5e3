"""Plots of one colony."""

import numpy as np
import pandas as pd
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from mesa_models.core.parameters import ParameterError
from mesa_models.foraging import Forager, ForagingModel, rules
from mesa_models.foraging.measures import DEAD
from mesa_models.foraging.state import LONGEST_MEMORY, ROLE_NAMES
from mesa_models.plots import pictures, style

MAX_COLUMNS = 1000  # of a raster
MARKERS = {"undecided": "s", "dropper": "o", "free_rider": "D"}


def plot_world(model: ForagingModel, ax: Axes | None = None, *, legend: bool = True) -> Figure:
    """The pheromones, the sites and walls, and the foragers by role."""
    ax = style.axes_for(ax, (5, 6.1))
    ax.imshow(pictures.world_pixels(model), extent=(-0.5, model.width - 0.5, -0.5, model.height - 0.5))
    points, roles = (pictures.forager_points(model), np.array([forager.role for forager in model.foragers], str))
    size = max(24 * (30 / max(model.width, model.height)) ** 2, 2)
    for role, colour in style.ROLE_COLOURS.items():
        x, y = points[roles == role].T
        ax.scatter(x, y, size, colour, marker=MARKERS[role], edgecolors="white", linewidths=0.4)
    ax.set(xlabel="x", ylabel="y", title=f"tick {model.tick:,}")
    ax.spines[:].set_visible(True)
    if legend:
        style.legend(ax, handles=world_keys(model), below=4, ncols=2)
    return style.figure_of(ax)


def world_keys(model: ForagingModel) -> list[Artist]:
    """The entries of the world's legend."""
    roles = [
        Line2D([], [], color=colour, marker=MARKERS[role], linestyle="", label=style.words(role))
        for role, colour in style.ROLE_COLOURS.items()
    ]
    return roles + style.patches(pictures.world_colours(model))


def plot_roles(source: ForagingModel | pd.DataFrame, ax: Axes | None = None) -> Figure:
    """Each forager's role over time. A model's raster comes with its trip rate, unless `ax` is given.

    A table must be one run of `sweep(..., record="agents")`.
    """
    if isinstance(source, pd.DataFrame):
        if not {"tick", "agent_id", "role"} <= set(source) or source.duplicated(["tick", "agent_id"]).any():
            raise ParameterError('the table must be one run of a sweep with record="agents"')
        codes = source.assign(role=source["role"].map(ROLE_NAMES.index))
        wide = codes.pivot(index="agent_id", columns="tick", values="role").fillna(DEAD).astype(int)
        ticks = np.linspace(wide.columns[0], wide.columns[-1], MAX_COLUMNS)
        ax = style.axes_for(ax, (7, 3.8))
        draw_raster(ax, wide.to_numpy()[:, wide.columns.searchsorted(ticks, "right") - 1], ticks)
        return style.figure_of(ax)
    if ax is None:
        _, (above, ax) = style.panels(2, 1, (7, 2.7), sharex=True, height_ratios=(1, 2))
        plot_trip_rate(source, above)
        above.set_xlabel("")
    ticks = np.linspace(0, max(source.tick, 1), MAX_COLUMNS)
    draw_raster(ax, source.ledger.role_raster(ticks)[1], ticks)
    mark_events(source, ax)
    return style.figure_of(ax)


def plot_trip_rate(model: ForagingModel, ax: Axes) -> None:
    rates = model.ledger.trip_rates
    ax.plot(model.window * np.arange(1, len(rates) + 1), rates, color=style.BLACK)
    ax.set(ylabel="trips per forager\nper 1,000 ticks", ylim=(0, None))
    style.time_axis(ax, "tick")
    mark_events(model, ax)


def mark_events(model: ForagingModel, ax: Axes) -> None:
    for aftermath in model.ledger.aftermaths:
        ax.axvline(aftermath.tick, color=style.RED, linestyle="--", linewidth=1)


def draw_raster(ax: Axes, roles: np.ndarray, ticks: np.ndarray) -> None:
    extent = (ticks[0], ticks[-1], len(roles) + 0.5, 0.5)
    ax.imshow(pictures.ROLE_PIXELS[roles], extent=extent, aspect="auto", interpolation="nearest")
    ax.set_ylabel("forager")
    style.time_axis(ax, "tick")
    style.legend(ax, style.ROLE_COLOURS, below=4)


def policy_grid(forager: Forager) -> tuple[np.ndarray, bool]:
    """Its best actions, and whether they are laid out as [since_drop, pheromone levels] or just in rows of 16."""
    best = pictures.best_actions(forager)
    if type(forager).sense is rules.sense and len(best) == rules.N_STATES:
        return best.reshape(-1, LONGEST_MEMORY + 1).T[1:], True  # since_drop is never sensed as 0
    return np.pad(best, (0, -len(best) % 16), constant_values=-1).reshape(-1, 16), False


def plot_policy(forager: Forager, ax: Axes | None = None) -> Figure:
    """The action that one forager rates best in each state."""
    ax = style.axes_for(ax, (7, 3.8))
    grid, built_in = policy_grid(forager)
    colours = pictures.action_colours(forager)
    ax.imshow(pictures.pixels(list(colours.values()))[grid], aspect="auto", interpolation="nearest")
    if built_in:
        ax.set_xticks(range(16), [f"{home}\n{target}" for home, target in np.ndindex(4, 4)])
        ax.set_yticks(range(5), ["1", "2", "3", "4", "5+"])
        ax.set(xlabel="level of home pheromone (above) and of target pheromone (below)", ylabel="ticks since a drop")
        ax.vlines([3.5, 7.5, 11.5], -0.5, 4.5, color="white", linewidth=3)
    else:
        ax.set(xlabel="state % 16", ylabel="state // 16")
    ax.set_title(f"Policy of forager {forager.unique_id} ({style.words(forager.role)})")
    style.legend(ax, colours, below=5.5)
    return style.figure_of(ax)
