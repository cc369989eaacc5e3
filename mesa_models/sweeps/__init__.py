"""Sweeps: designs, running, the result store and summaries. Nothing here knows a particular model."""

from mesa_models.sweeps.comparison import compare
from mesa_models.sweeps.designs import grid, latin_hypercube, sobol_sample
from mesa_models.sweeps.parts import FolderError
from mesa_models.sweeps.replay import rerun
from mesa_models.sweeps.running import SweepError, sweep
from mesa_models.sweeps.sensitivity import sobol_indices
from mesa_models.sweeps.store import load
from mesa_models.sweeps.summary import summarise

__all__ = [
    "FolderError",
    "SweepError",
    "compare",
    "grid",
    "latin_hypercube",
    "load",
    "rerun",
    "sobol_indices",
    "sobol_sample",
    "summarise",
    "sweep",
]
