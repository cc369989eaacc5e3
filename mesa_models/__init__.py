"""How selfishness and punishment arise among reinforcement learners, as Mesa models."""

from mesa_models.core.compiling import RuleError
from mesa_models.core.parameters import ParameterError, parameter
from mesa_models.foraging import ForagingModel
from mesa_models.punishment import OpenEndedModel, PunishmentModel, StrategyModel, play_matches, trace_match
from mesa_models.sweeps import SweepError, load, rerun, summarise, sweep

__version__ = "0.1.0"

__all__ = [
    "ForagingModel",
    "OpenEndedModel",
    "ParameterError",
    "PunishmentModel",
    "RuleError",
    "StrategyModel",
    "SweepError",
    "load",
    "parameter",
    "play_matches",
    "rerun",
    "summarise",
    "sweep",
    "trace_match",
]
