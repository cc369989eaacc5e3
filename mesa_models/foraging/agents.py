"""The forager: a Mesa agent that reads and writes its row of the colony's arrays."""

import inspect
from collections.abc import Callable
from functools import lru_cache
from operator import attrgetter
from typing import Any, ClassVar, Literal, Self

import numpy as np
from mesa.discrete_space import Cell, CellAgent

from mesa_models.core.parameters import ParameterError
from mesa_models.core.variables import Variable, declared_by
from mesa_models.foraging import rules
from mesa_models.foraging.base import ColonyModel
from mesa_models.foraging.colony import Colony
from mesa_models.foraging.loops import FORAGER_RULES, Behaviour, python_turn
from mesa_models.foraging.measures import dropped_on_trail, role_of
from mesa_models.foraging.state import N_HEADINGS, ROLE_NAMES, Action, ForagerState, Role

Inheritance = Literal["copy", "shared", "blank"]
MAX_ACTIONS = 32


class _TripRate:
    """Unlike a property, it gives way to an agent's own attribute, or to a variable."""

    gives_way = True

    def __get__(self, forager: Any, owner: type) -> Any:
        return self if forager is None else forager.trip_rate


class Forager(ForagerState, CellAgent):
    """An ant that learns when to drop pheromone and when to follow it.

    Override `arrive`, `sense`, `reward`, `learn`, `choose` or `act` to change a rule. If every
    override is under `@njit`, it runs in the compiled loop, where `self` is the forager's `row`.
    With any other override, `step` included, the model steps its foragers in Python.
    """

    n_states: ClassVar[int] = rules.N_STATES
    actions: ClassVar[tuple[str, ...]] = tuple(action.name.lower() for action in Action)
    fitness: Any = _TripRate()  # by which `Turnover` picks parents

    arrive = rules.arrive
    sense = rules.sense
    reward = rules.reward
    learn = rules.learn
    choose = rules.choose
    act = rules.act

    model: ColonyModel
    _rows: Colony

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        if cls.role is not Forager.role or cls.kind is not Forager.kind:
            raise TypeError("the model counts roles in compiled code; give a measure of your own another name")
        if taken := declared_by(cls).keys() & {"model", "unique_id", "died"}:
            raise TypeError(f"{cls.__name__}.{min(taken)}: that name is taken; give the variable another")

    def __init__(self, model: ColonyModel) -> None:
        """Join the colony on a random home cell, last in the order, knowing nothing."""
        behaviour_of(type(self))
        _homes_in(model)
        self.__dict__.update(_slot=model.colony.add(self, model.parameters), _rows=model.colony)
        self.died: int | None = None
        super().__init__(model)
        columns, slot, tick = model.colony.columns, self._slot, model.tick
        columns["born"][slot] = columns["last_drop"][slot] = tick
        columns["next_decay"][slot], columns["place"][slot] = tick + rules.DECAY_PERIOD, self.unique_id
        columns["first_exploration_rate"][slot] = columns["exploration_rate"][slot]
        self.go_home()
        model.ledger.note_birth(self)

    def go_home(self) -> None:
        """Stand on a random home cell, with a random heading, empty-handed."""
        homes = _homes_in(self.model)
        across, up, heading = self.model.rng.random(3).tolist()
        column = homes[int(across * len(homes))]
        self.location, self.heading, self.carrying = column[int(up * len(column))], int(heading * N_HEADINGS), False

    def _show_move(self) -> None:
        if self.died is None:
            self._rows.note_move(self._slot)
            self.model.show_on_grid(self)

    # A turn in Python

    def step(self) -> None:
        """Take one turn: arrive, sense, learn, choose, act."""
        model = self.model
        if self.died is not None:
            raise RuntimeError(f"forager {self.unique_id} is dead")
        parameters, clock, world = model.parameters, model.clock, model.world
        take_turn, tick = (
            python_turn(_own_behaviour(self), parameters.can_drop, self._rows.rules_digest),
            model.tick + 1,
        )
        take_turn(self._slot, self, None, bool(clock["learning"]), (world, parameters, model.rng))
        if not (parameters.scheduler == "parallel" and clock["mid_tick"]):
            rules.land_drop(self, world, tick)
        rules.fade_exploration(self, parameters, tick)
        self._show_move()  # A rule under @njit writes straight to the row.

    def advance(self) -> None:
        """Called once all have had their turn. Under the parallel scheduler, drops land now."""
        if self.drop_pending:
            rules.land_drop(self, self.model.world, self.model.tick + 1)

    # Births and deaths

    def give_birth(self, inherit: Inheritance = "copy") -> Self:
        """A child with its class, its traits with mutation, and a "copy", "shared" or "blank" table."""
        if inherit not in ("copy", "shared", "blank"):
            raise ParameterError(f"inherit must be one of copy, shared, blank; got {inherit!r}")
        self._check_colleague(self.model.colony)
        child = type(self)(self.model)
        child.parent_id = self.unique_id
        if inherit != "blank":
            child.inherit(self, shared=inherit == "shared")
        for name, declared in self._rows.variables_of(type(self)).items():
            if declared.mutation is not None and isinstance(getattr(type(self), name, None), Variable):
                value = self.first_exploration_rate if name == "exploration_rate" else getattr(self, name)
                setattr(child, name, declared.inherited(value, self.model.parameters, self.model.rng))
        child.first_exploration_rate = child.exploration_rate
        return child

    def remove(self) -> None:
        """Die. The agent keeps a copy of its last state."""
        if self.died is None:
            self.died = self.model.tick
            self.model.ledger.note_death(self, self.died)
            self.__dict__.update(_rows=self._rows.remove(self._slot), _slot=0)
            super().remove()

    def inherit(self, parent: "Forager", *, shared: bool = False) -> None:
        """Take a copy of a living parent's Q-table, or from now on use the very same table."""
        self._check_colleague(parent._rows)
        if self.q_table.shape != parent.q_table.shape:
            raise ParameterError(f"a table of shape {parent.q_table.shape} does not fit one of {self.q_table.shape}")
        if shared:
            self._rows.share_table(self._slot, parent._slot)
        else:
            self.q_table = parent.q_table

    def take_place_of(self, other: "Forager") -> None:
        """Move to the other's place in the order of turns."""
        self._check_colleague(other._rows)
        places = self._rows.columns["place"]
        places[self._slot], places[other._slot] = places[other._slot], places[self._slot]
        self._rows.forget_order()

    def _check_colleague(self, colony: Colony) -> None:
        if colony is not self._rows:
            raise ParameterError("both foragers must be alive, and in the same model")

    # What it shows

    @property
    def row(self) -> Any:
        """Its record, as `@njit` rules see it."""
        return self._rows.foragers[self._slot]

    @property
    def q_table(self) -> np.ndarray:
        """Its values, indexed [state, action]. The view is good until the next birth."""
        return self._rows.table_of(self._slot)[: self.n_states, : len(self.actions)]

    @q_table.setter
    def q_table(self, values: Any) -> None:
        if not np.isfinite(values).all():
            raise ParameterError("q_table must hold finite numbers")
        self.q_table[:] = values

    @property
    def role(self) -> str:
        """dropper, free_rider or undecided."""
        tick = self.model.tick if self.died is None else self.died
        return ROLE_NAMES[role_of(self, tick, self.model.ledger.window)]

    @property
    def kind(self) -> str:
        """Its role, but naive or crafty in place of free_rider."""
        role, ledger = self.role, self.model.ledger
        if role != ROLE_NAMES[Role.FREE_RIDER]:
            return role
        return "crafty" if dropped_on_trail(self, ledger.window, ledger.trail_formed) else "naive"

    @property
    def class_name(self) -> str:
        """A column that tells the classes of a mixed colony apart."""
        return type(self).__name__

    @property
    def coordinate(self) -> tuple[int, int]:
        """Its (x, y). Unlike `cell`, this does not build the Mesa grid."""
        return self._rows.ground.bare_world.coordinates(self.location)

    @property
    def cell(self) -> Cell | None:
        return self.model.grid[self.coordinate] if self.died is None else None

    @cell.setter
    def cell(self, cell: Cell | None) -> None:
        if cell is not None:
            self.location = self.model.world.locate(*cell.coordinate)
        elif self.died is None:
            raise ParameterError("a living forager is always on a cell; call remove() to take it away")
        self.model.show_on_grid(self)

    @property
    def pos(self) -> None:
        """Mesa's older spaces use this. A forager has a `cell`."""

    @pos.setter
    def pos(self, value: None) -> None:
        if value is not None:
            raise ParameterError("a forager has no pos; assign its cell")

    def __repr__(self) -> str:
        return f"<{type(self).__name__} {self.unique_id}: {self.kind} at {self.coordinate}, {self.trips} trips>"


def _homes_in(model: ColonyModel) -> list[list[int]]:
    model.colony.ground.survey()
    if not model.colony.ground.homes:
        raise ParameterError("the world has no home cell for a forager to start on")
    return model.colony.ground.homes


def behaviour_of(kind: type[Forager]) -> Behaviour:
    n_states, actions = kind.n_states, kind.actions
    if not (isinstance(n_states, int | np.integer) and n_states >= 1):
        raise ParameterError(f"{kind.__name__}.n_states must be a whole number from 1; got {n_states!r}")
    if actions is not Forager.actions and not (
        isinstance(actions, tuple | list)
        and tuple(actions[: len(Action)]) == Forager.actions
        and len(set(actions)) == len(actions) <= MAX_ACTIONS
        and all(isinstance(action, str) for action in actions)
    ):
        raise ParameterError(
            f'{kind.__name__}.actions must be as in (*Forager.actions, "mine"), with at most {MAX_ACTIONS} names, '
            f"all different; got {actions!r}"
        )
    return Behaviour(FORAGER_RULES.of(kind), int(n_states), len(actions))


def _own_behaviour(forager: Forager) -> Behaviour:
    kind: Any = type(forager)
    behaviour, own = Behaviour(FORAGER_RULES.of(kind), kind.n_states, len(kind.actions)), vars(forager)
    if _METHODS.isdisjoint(own):
        return behaviour
    given = zip(FORAGER_RULES.built_in, behaviour.rules, strict=True)
    return behaviour._replace(rules=tuple(_as_method(own[name]) if name in own else rule for name, rule in given))


@lru_cache(maxsize=64)
def _as_method(function: Callable) -> Callable:
    """A function that is set on one agent takes no self."""

    def method(self: Forager, *arguments: Any) -> Any:
        return function(*arguments)

    signature, first = inspect.signature(function), inspect.Parameter("_self", inspect.Parameter.POSITIONAL_ONLY)
    vars(method)["__signature__"] = signature.replace(parameters=[first, *signature.parameters.values()])
    return method


# What the compiled loop bypasses, so an override of any of these needs Python.
_BYPASSED = {name: getattr(Forager, name) for name in ("step", "advance", "q_table")}
_METHODS = frozenset([*_BYPASSED, *FORAGER_RULES.built_in])

_NOT_FOR_AGENTS = _METHODS | {"n_states", "actions"}
# All that decides how a class's foragers step, as one tuple.
parts_of = attrgetter(*_METHODS, "n_states", *declared_by(ForagerState))


def reason_for_python(kind: type[Forager]) -> str | None:
    """Why foragers of this class cannot step in the compiled loop, if they cannot."""
    if name := FORAGER_RULES.first_in_python(kind):
        return f"{kind.__name__}.{name} is not under @njit"
    overridden = [name for name, stock in _BYPASSED.items() if getattr(kind, name) is not stock]
    overridden += [name for name in declared_by(ForagerState) if not isinstance(getattr(kind, name), Variable)]
    return f"{kind.__name__} overrides {overridden[0]}" if overridden else None


def reason_in_an_agent(colony: Colony) -> str | None:
    if all(map(_NOT_FOR_AGENTS.isdisjoint, map(vars, colony.members.values()))):
        return None
    names = {name for agent in colony.members.values() for name in _NOT_FOR_AGENTS.intersection(vars(agent))}
    if names - _METHODS:
        raise ParameterError(f"{min(names - _METHODS)} cannot be set on one agent; set it on a class")
    return f"{min(names)} is set on an agent"
