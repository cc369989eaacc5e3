"""Foraging: Q-learning ants lay pheromone trails, and some learn to free-ride."""

from mesa_models.foraging import rules
from mesa_models.foraging.agents import Forager
from mesa_models.foraging.checkpoint import CheckpointError
from mesa_models.foraging.events import Birth, Death, Event, Freeze, MoveTarget, Replace, SetParameter, Timeline
from mesa_models.foraging.model import ForagingModel
from mesa_models.foraging.parameters import READINGS
from mesa_models.foraging.state import Action, Site

__all__ = [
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
    "Timeline",
    "rules",
]
