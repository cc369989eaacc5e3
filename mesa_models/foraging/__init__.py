"""Foraging: Q-learning ants lay pheromone trails, and some learn to free-ride."""

from mesa_models.foraging import rules
from mesa_models.foraging.agents import Forager
from mesa_models.foraging.checkpoint import CheckpointError
from mesa_models.foraging.events import Birth, Death, Event, Freeze, MoveTarget, Replace, SetParameter, Turnover
from mesa_models.foraging.maps import MAPS
from mesa_models.foraging.model import ForagingModel
from mesa_models.foraging.parameters import READINGS
from mesa_models.foraging.state import Action, Site
from mesa_models.foraging.terrain import Terrain
from mesa_models.foraging.timeline import Timeline

__all__ = [
    "MAPS",
    "READINGS",
    "Action",
    "Birth",
    "CheckpointError",
    "Death",
    "Event",
    "Forager",
    "ForagingModel",
    "Freeze",
    "MoveTarget",
    "Replace",
    "SetParameter",
    "Site",
    "Terrain",
    "Timeline",
    "Turnover",
    "rules",
]
