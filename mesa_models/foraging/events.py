"""Things that happen to a colony. An event's text is the Python that makes it."""

import ast
from copy import copy
from dataclasses import dataclass, fields
from inspect import signature
from math import floor
from typing import TYPE_CHECKING, Any, Literal, Self

from mesa_models.core.parameters import ParameterError, Parameters, label, parameter, unknown
from mesa_models.core.reading import straight_quotes
from mesa_models.foraging.colony import MAX_FORAGERS

if TYPE_CHECKING:
    from mesa_models.foraging.agents import Forager
    from mesa_models.foraging.model import ForagingModel

Who = Literal["dropper", "free_rider", "undecided", "any"]
Inheritance = Literal["copy", "shared", "blank"]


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

    def fire(self, model: "ForagingModel") -> tuple[int, int]:
        """Change the model, and return the number of foragers asked for and the number affected."""
        raise NotImplementedError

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


def with_role(model: "ForagingModel", role: Who) -> list["Forager"]:
    return [forager for forager in model.foragers if role in ("any", forager.role)]


def _draw(model: "ForagingModel", pool: list["Forager"], count: int) -> list["Forager"]:
    """Up to `count` different foragers. Drawing nobody leaves the generator, and so the run, as it was."""
    return [pool[i] for i in model.rng.random(len(pool)).argsort()[:count]] if count else []


def _bear(model: "ForagingModel", parents: list["Forager"], count: int, inherit: Inheritance) -> list["Forager"]:
    if not parents or not count:
        return []
    if model.population + count > MAX_FORAGERS:
        raise ParameterError(f"count would take the colony past {MAX_FORAGERS:,} foragers; got {count}")
    draws = model.rng.random(1).repeat(count) if inherit == "shared" else model.rng.random(count)
    children = []
    for draw in draws:
        parent = parents[int(draw * len(parents))]
        child = type(parent)(model)
        child.parent_id = parent.unique_id
        if inherit != "blank":
            child.inherit(parent, shared=inherit == "shared")
        children.append(child)
    return children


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

    def fire(self, model: "ForagingModel") -> tuple[int, int]:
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

    def fire(self, model: "ForagingModel") -> tuple[int, int]:
        return self.count, len(_bear(model, with_role(model, self.parent_role), self.count, self.inherit))


@dataclass(frozen=True)
class Replace(Event):
    """Puts children in the places of foragers who die. Without a parent, nobody is replaced."""

    role: Who = "any"
    parent_role: Who = "any"
    count: int = 1
    inherit: Inheritance = "copy"

    def fire(self, model: "ForagingModel") -> tuple[int, int]:
        parents = with_role(model, self.parent_role)
        victims = _draw(model, with_role(model, self.role), self.count if parents else 0)
        for victim, child in zip(victims, _bear(model, parents, len(victims), self.inherit), strict=True):
            child.take_place_of(victim)
            victim.remove()
        return self.count, len(victims)


@dataclass(frozen=True)
class Freeze(Event):
    """Stops learning, and nothing else."""

    def fire(self, model: "ForagingModel") -> tuple[int, int]:
        model.clock["learning"] = False
        return model.population, model.population


@dataclass(frozen=True)
class MoveTarget(Event):
    """Puts the target at a new offset from the home, and wipes both pheromones."""

    dx: int = -6
    dy: int = 6

    def fire(self, model: "ForagingModel") -> tuple[int, int]:
        model.change(target_dx=self.dx, target_dy=self.dy)
        model.pheromone[:] = 0
        return model.population, model.population


@dataclass(frozen=True)
class SetParameter(Event):
    """Changes a rate, a reward or the scheduler. A new exploration rate restarts every forager's."""

    name: str = ""
    value: Any = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.name == "exploration_rate":
            object.__setattr__(self, "name", "initial_exploration_rate")

    def fire(self, model: "ForagingModel") -> tuple[int, int]:
        model.change(**{self.name: self.value})
        if self.name == "initial_exploration_rate":
            for forager in model.foragers:
                forager.exploration_rate = model.parameters.initial_exploration_rate
        return model.population, model.population


@dataclass(frozen=True, init=False, repr=False)
class Timeline:
    """Several events as one value. It is not iterable, so that no sweep takes it apart."""

    events: tuple[Event, ...]

    def __init__(self, *events: Event) -> None:
        for event in events:
            if not isinstance(event, Event) or event.at is None:
                raise ParameterError(f"events must be events with a tick, such as Freeze(at=100); got {event!r}")
        # Sorting is stable: events that share a tick keep the order given.
        object.__setattr__(self, "events", tuple(sorted(events, key=lambda event: event.at or 0)))

    @classmethod
    def of(cls, value: Any) -> "Timeline":
        """The timeline of None, an event, a list of events, or the text of any of these."""
        if isinstance(value, Timeline):
            return value
        if isinstance(value, str):
            return cls() if value.strip().lower() in ("", "none") else cls.of(_parse(value))
        if isinstance(value, list | tuple):
            return cls(*(event for part in value for event in cls.of(part).events))
        return cls() if value is None else cls(value)

    def __repr__(self) -> str:
        return f"Timeline({', '.join(map(str, self.events))})"

    def __str__(self) -> str:
        return repr(self) if len(self.events) > 1 else str(self.events[0]) if self.events else "none"


def _kinds(base: type[Event] = Event) -> dict[str, type]:
    found: dict[str, type] = {}
    for kind in base.__subclasses__():
        found |= {kind.__name__.lower(): kind} | _kinds(kind)
    return found


def _parse(text: str) -> Any:
    """Read events from their text. Nothing is run: only their names and literal values are understood."""
    kinds = _kinds() | {"timeline": Timeline}

    def build(node: Any) -> Any:
        if isinstance(node, ast.List | ast.Tuple):
            return [build(item) for item in node.elts]
        if not (isinstance(node, ast.Call) and isinstance(node.func, ast.Name)):
            return ast.literal_eval(node)
        if node.func.id.lower() not in kinds:
            raise unknown("event", node.func.id, (kind.__name__ for kind in kinds.values()))
        return kinds[node.func.id.lower()](
            *map(build, node.args), **{str(k.arg): build(k.value) for k in node.keywords}
        )

    try:
        return build(ast.parse(straight_quotes(text).strip(), mode="eval").body)
    except ParameterError:
        raise
    except (SyntaxError, TypeError, ValueError, RecursionError, MemoryError) as error:
        cause = f" ({error})" if isinstance(error, TypeError) else ""
        raise ParameterError(
            f"events must read like Death(at=50000, role='dropper', count=20); got {text!r}{cause}"
        ) from None
