"""Punishment: Q-learning thieves and victims, and the evolution of their tastes.

The analyses are in the modules `theory`, `dynamics` and `human`.
"""

from mesa_models.punishment import rules
from mesa_models.punishment.agents import Player
from mesa_models.punishment.learners import Learner
from mesa_models.punishment.matches import play_matches
from mesa_models.punishment.models import PunishmentModel, StrategyModel
from mesa_models.punishment.open_ended import OpenEndedModel
from mesa_models.punishment.trace import Match, trace_match

__all__ = [
    "Learner",
    "Match",
    "OpenEndedModel",
    "Player",
    "PunishmentModel",
    "StrategyModel",
    "play_matches",
    "rules",
    "trace_match",
]
