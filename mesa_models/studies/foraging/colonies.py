"""The runs that the foraging studies share, and how they are drawn."""

from collections.abc import Mapping
from math import nan
from statistics import fmean
from typing import Any

import pandas as pd
from matplotlib.axes import Axes

from mesa_models.core.intervals import Estimate, estimate
from mesa_models.foraging import READINGS, Death, Event, Forager, ForagingModel, Timeline
from mesa_models.foraging.measures import RECOVERED
from mesa_models.foraging.state import Role
from mesa_models.plots import foraging as plots
from mesa_models.plots import style
from mesa_models.studies.lab import Lab
from mesa_models.sweeps import rerun, summarise

EVENT_TICK = 50_000
# It changes nothing, but has an aftermath to set beside those of real events.
NO_EVENT = Death(EVENT_TICK, count=0)
LITERAL = READINGS["literal"]
ORIGINAL_CODE: dict[str, Any] = {"discount": 0.95, "initial_exploration_rate": 0.4}
TRIP_RATE = "trips per forager per 1,000 ticks"

Runs = Mapping[str, pd.DataFrame]  # by the name of a condition


class Observed(ForagingModel):
    """Adds, in the last row, the measures that only the studies need."""

    columns = (*ForagingModel.columns, "converted", "children_riding", "children_lead")

    @property
    def converted(self) -> float:
        """The share of the free-riders that survived the event who have become droppers."""
        if not self.finished:
            return nan
        then = self.ledger.roles_at(EVENT_TICK)
        return mean_or_nan([f.role == "dropper" for f in self.foragers if then.get(f.unique_id) == Role.FREE_RIDER])

    @property
    def children_riding(self) -> float:
        return mean_or_nan([child.role == "free_rider" for child in self._at_end() if child.born])

    @property
    def children_lead(self) -> float:
        """The children's trip rate, less that of the older droppers."""
        elders = [f.trip_rate for f in self._at_end() if not f.born and f.role == "dropper"]
        return mean_or_nan([child.trip_rate for child in self._at_end() if child.born]) - mean_or_nan(elders)

    def _at_end(self) -> list[Forager]:
        return self.foragers if self.finished else []


def mean_or_nan(values: list[Any]) -> float:
    return fmean(values) if values else nan


def colonies(lab: Lab, event: Event | Timeline = NO_EVENT, **parameters: Any) -> pd.DataFrame:
    """Every step of 50 colonies. Those with the same parameters are the same colonies up to the event."""
    changed = Observed.Parameters.check(parameters).changed()
    runs = lab.sweep(Observed, {"events": event}, lab.size(50, 4), "steps", **changed)
    # Without a trail there is nothing to ride on.
    return runs.assign(riders_on_trail=runs["free_riders"] * runs["trail"], perturbed=runs["dip"] > 1 - RECOVERED)


def established(runs: pd.DataFrame) -> pd.DataFrame:
    """The colonies that had a trail and a free-rider when the event fired."""
    met = runs[(runs["tick"] == EVENT_TICK) & runs["trail"] & (runs["free_riders"] > 0)]
    return runs[runs["replicate"].isin(met["replicate"])]


def left_out(runs: pd.DataFrame) -> str:
    total = runs["replicate"].nunique()
    missing = total - established(runs)["replicate"].nunique()
    return f"{missing} of {total} colonies had no trail or no free-rider at tick {EVENT_TICK:,}, and are left out."


def last(runs: pd.DataFrame) -> pd.DataFrame:
    return runs[runs["finished"]]


def final(runs: pd.DataFrame, measure: str) -> Estimate:
    return estimate(last(runs)[measure])


def tidy(
    conditions: Mapping[Any, pd.DataFrame], measures: list[str], name: str = "condition", by: tuple = ()
) -> pd.DataFrame:
    """A summary of each condition: of its last step, unless `by` has the tick."""
    parts = {key: summarise(runs if by else last(runs), measures, by) for key, runs in conditions.items()}
    return pd.concat(parts, names=[name]).reset_index(name).reset_index(drop=True)


def draw_courses(ax: Axes, conditions: Runs, measure: str, ylabel: str) -> None:
    for look, (name, runs) in enumerate(conditions.items()):
        style.band(ax, summarise(runs, measure, "tick"), "tick", name, look)
    ax.set(ylabel=ylabel, ylim=(0, None))
    style.time_axis(ax, "tick")


def draw_final(ax: Axes, conditions: Runs, measure: str, xlabel: str) -> None:
    style.dots(ax, tidy(conditions, [measure]), "condition")
    ax.set_xlabel(xlabel)


def example(runs: pd.DataFrame) -> ForagingModel:
    """The first established colony, or failing that the first of all, run again."""
    return rerun(Observed, pd.concat([established(runs), runs]).iloc[0])


def draw_example(rate_ax: Axes, raster_ax: Axes, runs: pd.DataFrame, title: str) -> ForagingModel:
    """One colony's trip rate, above its foragers' roles."""
    model = example(runs)
    model.ledger.aftermaths = [aftermath for aftermath in model.ledger.aftermaths if aftermath.asked]
    plots.plot_trip_rate(model, rate_ax)
    plots.plot_roles(model, raster_ax)
    rate_ax.set(title=title, xlim=raster_ax.get_xlim())
    return model
