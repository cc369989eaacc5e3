"""How selfishness and punishment arise among reinforcement learners, as Mesa models."""

from mesa_models.core.errors import RuleError
from mesa_models.core.parameters import ParameterError, parameter
from mesa_models.core.sealing import seal
from mesa_models.core.variables import trait, variable
from mesa_models.foraging import ForagingModel
from mesa_models.punishment import OpenEndedModel, PunishmentModel, StrategyModel, play_matches, trace_match
from mesa_models.sweeps import SweepError, compare, load, rerun, summarise, sweep

__version__ = "0.2.0"

seal("mesa_models.core.learning", "mesa_models.core.model", "mesa_models.foraging.", "mesa_models.punishment.")

__all__ = [
    "ForagingModel",
    "OpenEndedModel",
    "ParameterError",
    "PunishmentModel",
    "RuleError",
    "StrategyModel",
    "SweepError",
    "compare",
    "load",
    "parameter",
    "play_matches",
    "rerun",
    "summarise",
    "sweep",
    "trace_match",
    "trait",
    "variable",
]
