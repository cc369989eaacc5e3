"""Plots. Each takes a model or a result table and returns a matplotlib figure, or draws on the `ax` given."""

from mesa_models.plots.foraging import plot_policy, plot_roles, plot_world
from mesa_models.plots.pictures import save_gif
from mesa_models.plots.punishment import plot_ess, plot_trace
from mesa_models.plots.sweeps import plot_sensitivity, plot_summary

__all__ = [
    "plot_ess",
    "plot_policy",
    "plot_roles",
    "plot_sensitivity",
    "plot_summary",
    "plot_trace",
    "plot_world",
    "save_gif",
]
