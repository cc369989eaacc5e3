"""Things that happen to a colony. An event's text is the Python that makes it."""

from copy import copy
from dataclasses import dataclass, fields
from inspect import signature
from math import floor, isfinite
from numbers import Real
from typing import Any, Literal, Self

from scipy.special import softmax

from mesa_models.core.errors import RuleError
from mesa_models.core.parameters import ParameterError, Parameters, label, parameter
from mesa_models.foraging.agents import Forager, Inheritance
from mesa_models.foraging.base import ColonyModel
from mesa_models.foraging.colony import MAX_FORAGERS
from mesa_models.foraging.terrain import Terrain

Who = Literal["dropper", "free_rider", "undecided", "any"]


class _Arguments(Parameters):
    """What each argument of an event may be."""

    at: int | None = parameter(None, "Ticks that run before it fires", 0)
    role: Who = "any"
    parent_role: Who = "any"
    count: int | None = parameter(None, "Foragers that it affects", 0, MAX_FORAGERS)
    fraction: float | None = parameter(None, "Share of the role that it affects", 0, 1)
    inherit: Inheritance = "copy"
    dx: int = 0
    dy: int = 0


@dataclass(frozen=True)
class Event:
    """Fires after `at` ticks have run. `model.apply(event)` needs no `at`, and fires it now."""

    at: int | None = None

    def __post_init__(self) -> None:
        given = {name: value for name, value in vars(self).items() if name in _Arguments.model_fields}
        checked = _Arguments.check(given)
        for name in given:
            object.__setattr__(self, name, getattr(checked, name))

    def fire(self, model: ColonyModel) -> tuple[int, int]:
        """Change the model, and return the number of foragers asked for and the number affected."""
        raise NotImplementedError

    def next_tick(self) -> int | None:
        """When it fires again, if it does."""
        return None

    def timed(self, at: int) -> Self:
        twin = copy(self)  # `replace` would lose what a subclass's own constructor has stored.
        object.__setattr__(twin, "at", at)
        return twin

    def __str__(self) -> str:
        names = [field.name for field in fields(self)]
        if vars(self).keys() - names:
            names += [name for name in signature(type(self)).parameters if name in vars(self).keys() - names]
        values = ((name, label(getattr(self, name))) for name in names)
        return f"{type(self).__name__}({', '.join(f'{n}={v!r}' for n, v in values if v is not None)})"


def with_role(model: ColonyModel, role: Who) -> list[Forager]:
    return [forager for forager in model.foragers if role in ("any", forager.role)]


def _draw(model: ColonyModel, pool: list[Forager], count: int) -> list[Forager]:
    """Up to `count` different foragers. Drawing nobody leaves the generator, and so the run, as it was."""
    return [pool[i] for i in model.rng.random(len(pool)).argsort()[:count]] if count else []


def _bear(model: ColonyModel, parents: list[Forager], count: int, inherit: Inheritance) -> list[Forager]:
    if not parents or not count:
        return []
    if model.population + count > MAX_FORAGERS:
        raise ParameterError(f"count would take the colony past {MAX_FORAGERS:,} foragers; got {count}")
    draws = model.rng.random(1).repeat(count) if inherit == "shared" else model.rng.random(count)
    return [parents[int(draw * len(parents))].give_birth(inherit) for draw in draws]


def _replace(victims: list[Forager], children: list[Forager]) -> None:
    for victim, child in zip(victims, children, strict=True):
        child.take_place_of(victim)
        victim.remove()


@dataclass(frozen=True)
class Death(Event):
    """Removes `count` foragers of a role, or a `fraction` of them, rounded down."""

    role: Who = "any"
    count: int | None = None
    fraction: float | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if (self.count is None) == (self.fraction is None):
            raise ParameterError("Death needs either a count or a fraction")

    def fire(self, model: ColonyModel) -> tuple[int, int]:
        pool = with_role(model, self.role)
        # Rounding first keeps 0.29 of 100 from being 28.
        asked = self.count or floor(round((self.fraction or 0) * len(pool), 9))
        victims = _draw(model, pool, asked)
        for victim in victims:
            victim.remove()
        return asked, len(victims)


@dataclass(frozen=True)
class Birth(Event):
    """Adds children of random parents. They `inherit` a copy of a table, one shared table, or a blank one."""

    parent_role: Who = "any"
    count: int = 1
    inherit: Inheritance = "copy"

    def fire(self, model: ColonyModel) -> tuple[int, int]:
        return self.count, len(_bear(model, with_role(model, self.parent_role), self.count, self.inherit))


@dataclass(frozen=True)
class Replace(Event):
    """Puts children in the places of foragers who die. Without a parent, nobody is replaced."""

    role: Who = "any"
    parent_role: Who = "any"
    count: int = 1
    inherit: Inheritance = "copy"

    def fire(self, model: ColonyModel) -> tuple[int, int]:
        parents = with_role(model, self.parent_role)
        victims = _draw(model, with_role(model, self.role), self.count if parents else 0)
        _replace(victims, _bear(model, parents, len(victims), self.inherit))
        return self.count, len(victims)


@dataclass(frozen=True)
class Turnover(Event):
    """A Moran process: from `at`, and `every` so many ticks, `count` random foragers are replaced by children.

    Each child's parent is drawn in proportion to exp(`selection_intensity` x its `fitness`), from those who have
    lived a whole window. The child has its class, its traits with mutation, and a table as `inherit` says.
    """

    every: int = 1000
    count: int = 1
    selection_intensity: float = 0.01
    inherit: Inheritance = "copy"

    def __post_init__(self) -> None:
        super().__post_init__()
        checked = _TurnoverArguments.check({name: getattr(self, name) for name in _TurnoverArguments.model_fields})
        vars(self).update(checked.as_dict())

    def fire(self, model: ColonyModel) -> tuple[int, int]:
        adults = [forager for forager in model.foragers if model.tick - forager.born >= model.parameters.window]
        return self.count, self.replace(model, _draw(model, model.foragers, self.count if adults else 0), adults)

    def replace(self, model: ColonyModel, victims: list[Forager], adults: list[Forager]) -> int:
        """Put children of these adults in the victims' places, and return how many."""
        if not (victims and adults):
            return 0
        chances = softmax([self.selection_intensity * _fitness_of(adult) for adult in adults])
        parents = model.rng.choice(len(adults), len(victims), p=chances)
        _replace(victims, [adults[parent].give_birth(self.inherit) for parent in parents])
        return len(victims)

    def next_tick(self) -> int:
        return (self.at or 0) + self.every


class _TurnoverArguments(Parameters):
    every: int = parameter(1, "Ticks between replacements", 1)
    selection_intensity: float = parameter(0.0, "Weight of fitness in the choice of parents")


def _fitness_of(forager: Forager) -> float:
    fitness = forager.fitness
    if not (isinstance(fitness, Real) and isfinite(fitness)):
        hint = "; put @property above it" if callable(fitness) else ""
        raise RuleError(f"{type(forager).__name__}.fitness must be a finite number; got {fitness!r}{hint}")
    return float(fitness)


@dataclass(frozen=True)
class Freeze(Event):
    """Stops learning, and nothing else."""

    def fire(self, model: ColonyModel) -> tuple[int, int]:
        model.clock["learning"] = False
        return model.population, model.population


@dataclass(frozen=True)
class MoveTarget(Event):
    """Puts the target at a new offset from the home, and wipes both pheromones."""

    dx: int = -6
    dy: int = 6

    def fire(self, model: ColonyModel) -> tuple[int, int]:
        model.change(target_dx=self.dx, target_dy=self.dy)
        model.pheromone[:] = 0
        return model.population, model.population


@dataclass(frozen=True)
class SetParameter(Event):
    """Changes a rate, a reward, the scheduler or the terrain. A new exploration rate restarts every forager's."""

    name: str = ""
    value: Any = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.name == "exploration_rate":
            object.__setattr__(self, "name", "initial_exploration_rate")
        if self.name == "terrain":  # as text, so that the event's own text is whole
            object.__setattr__(self, "value", getattr(Terrain.of(self.value), "text", None))

    def fire(self, model: ColonyModel) -> tuple[int, int]:
        model.change(**{self.name: self.value})
        return model.population, model.population
