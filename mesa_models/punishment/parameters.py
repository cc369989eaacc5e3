"""The parameters of the steal/punish game, its learners and its populations."""

from math import floor
from typing import Self

from pydantic import model_validator

from mesa_models.core.parameters import ParameterError, Parameters, parameter, refuse_idle_parameters
from mesa_models.punishment.learners import Learner

MAX_PAYOFF = 10**6
MAX_BIAS = 10**12
MAX_POPULATION = 1_000_000
MAX_GENERATIONS = 10**9
MAX_STORED_MATCHES = 10_000_000
SHARE = (0, 1, 0.01)


class GameParameters(Parameters):
    steal_value: float = parameter(5.0, "s: what a theft moves to the thief", 0, MAX_PAYOFF, slider=(0.5, 10, 0.5))
    punish_cost: float = parameter(5.0, "c: what punishing costs the victim", 0, MAX_PAYOFF, slider=(0.1, 10, 0.1))
    punish_damage: float = parameter(15.0, "p: what it costs the thief", 0, MAX_PAYOFF, slider=(0.5, 30, 0.5))
    rounds: int = parameter(5000, "Rounds in a match", 1, 10_000_000)


class FlexibleParameters(GameParameters):
    theta: float = parameter(0.72, "Chance that a flexible thief outlasts a flexible victim", 0, 1, slider=SHARE)


class TheoryParameters(FlexibleParameters):
    epsilon: float = parameter(0.05, "Share of play given to the other strategies", 0, 0.666, slider=(0.01, 0.5, 0.01))


class LearningParameters(GameParameters):
    learning_rate: float = parameter(0.2, "Step size of Q-learning", 0, 1, slider=SHARE)
    discount: float = parameter(0.95, "Weight of the next move's value", 0, 0.9999, slider=(0, 0.99, 0.01))
    inverse_temperature: float = parameter(20.0, "Sharpness of the softmax choice", 0, slider=(0, 100, 1))
    perceived_cost: float | None = parameter(None, "The cost that a victim feels; by default c", 0, MAX_PAYOFF)
    learner_class: type[Learner] = parameter(Learner, "The learners' rules")

    @model_validator(mode="after")
    def _check_learner(self) -> Self:
        refuse_idle_parameters(self.learner_class, type(self))
        return self

    @property
    def felt_cost(self) -> float:
        return self.punish_cost if self.perceived_cost is None else self.perceived_cost


class MatchParameters(LearningParameters):
    steal_bias: float = parameter(0.0, "Extra reward for a theft", -MAX_BIAS, MAX_BIAS, slider=(-12, 12, 1))
    punish_bias: float = parameter(
        0.0,
        "Extra reward for punishing a theft; if negative, for any punishing",
        -MAX_BIAS,
        MAX_BIAS,
        slider=(-12, 12, 1),
    )


class MoranParameters(GameParameters):
    population_size: int = parameter(100, "K: agents in the population", 2, MAX_POPULATION, slider=(2, 400, 2))
    selection_intensity: float = parameter(
        0.001, "w: a parent's weight is exp(w x fitness)", 0, slider=(0, 0.01, 0.0001)
    )
    mutation_rate: float = parameter(0.05, "Chance that a child differs from its parent", 0, 1, slider=SHARE)
    max_generations: int = parameter(10_000, "Length of the run; one birth each", 1, MAX_GENERATIONS)
    generations_per_step: int = parameter(100, "Generations between recorded rows", 1, MAX_GENERATIONS, seeding=False)
    record_agents: bool = parameter(False, "Also record a row for each agent", seeding=False)


class StrategyParameters(MoranParameters, FlexibleParameters):
    pass


class PunishmentParameters(MoranParameters, LearningParameters):
    match_samples: int = parameter(100, "Matches stored for each pairing of biases", 1, 100_000)
    match_seed: int | None = parameter(None, "Seed of those matches; by default drawn from the run's", 0)
    varied_learning: bool = parameter(
        False, "Draw each stored match's learning rate from 0.05-0.25 and inverse temperature from 10-100"
    )
    always_steal_bias: float | None = parameter(None, "By default floor(max(p - s, 0)) + 1", 0, MAX_BIAS)
    never_steal_bias: float | None = parameter(None, "By default -(floor(s) + 1)", -MAX_BIAS, 0)
    always_punish_bias: float | None = parameter(None, "By default floor(max(perceived cost, 10)) + 1", 0, MAX_BIAS)
    never_punish_bias: float | None = parameter(None, "By default -(floor(s / (1 - discount^2)) + 1)", -MAX_BIAS, 0)

    @property
    def steal_biases(self) -> tuple[float, ...]:
        """Flexible, always, never: the least whole numbers that make the last two rigid, unless given."""
        always = floor(max(self.punish_damage - self.steal_value, 0)) + 1
        return (0.0, _or(self.always_steal_bias, always), _or(self.never_steal_bias, -floor(self.steal_value) - 1))

    @property
    def punish_biases(self) -> tuple[float, ...]:
        always = floor(max(self.felt_cost, 10)) + 1
        never = -floor(self.steal_value / (1 - self.discount**2)) - 1
        return 0.0, _or(self.always_punish_bias, always), _or(self.never_punish_bias, never)


class OpenEndedParameters(MoranParameters, LearningParameters):
    population_size: int = parameter(100, "K: agents in the population", 2, 1000)
    mutation_step: float = parameter(1.0, "Standard deviation of a mutation, in each bias", 0, MAX_PAYOFF)
    match_samples: int = parameter(2, "Matches stored for each pairing of genotypes", 1, 1000)

    @model_validator(mode="after")
    def _check_size(self) -> Self:
        if (stored := self.population_size**2 * self.match_samples) > MAX_STORED_MATCHES:
            raise ParameterError(
                f"population_size squared times match_samples may be at most {MAX_STORED_MATCHES:,}; got {stored:,}"
            )
        return self


def _or(given: float | None, default: int) -> float:
    return float(default) if given is None else given
