"""The forager: a Mesa agent that reads and writes its row of the colony's arrays."""

from collections.abc import Callable
from operator import index
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
from mesa.discrete_space import Cell, CellAgent
from numba.extending import is_jitted

from mesa_models.core.compiling import can_compile
from mesa_models.core.parameters import ParameterError, Parameters
from mesa_models.foraging import rules
from mesa_models.foraging.loop import BUILT_IN_RULES, RULE_NAMES
from mesa_models.foraging.measures import dropped_on_trail, role_of
from mesa_models.foraging.state import N_HEADINGS, ROLE_NAMES, Action, Role, Scheduler
from mesa_models.foraging.world import SITE_SIZE

if TYPE_CHECKING:
    from mesa_models.foraging.model import ForagingModel


class _Field:
    """An attribute that lives in the forager's row. An index must stay `below` its limit."""

    def __init__(self, below: Callable[["Forager"], int] | None = None) -> None:
        self.below = below

    def __set_name__(self, owner: type, name: str) -> None:
        self.name = name

    def __get__(self, forager: "Forager | None", owner: type) -> Any:
        return self if forager is None else forager._colony.columns[self.name].item(forager._slot)

    def __set__(self, forager: "Forager", value: Any) -> None:
        if self.below and not 0 <= index(value) < self.below(forager):
            raise ParameterError(f"{self.name} must be from 0 to {self.below(forager) - 1}; got {value!r}")
        forager._colony.columns[self.name][forager._slot] = value


class Forager(CellAgent):
    """An ant that learns when to drop pheromone and when to follow it.

    Override `arrive`, `sense`, `reward`, `learn`, `choose` or `act` to change a rule. If every
    override is under `@njit`, it runs in the compiled loop, where `self` is the forager's `row`.
    With any other override, `step` included, the model steps its foragers in Python.
    """

    n_states: ClassVar[int] = rules.N_STATES

    arrive = rules.arrive
    sense = rules.sense
    reward = rules.reward
    learn = rules.learn
    choose = rules.choose
    act = rules.act

    location = _Field(below=lambda forager: len(forager.model.world.sites))
    state = _Field(below=lambda forager: forager.n_states)
    action = _Field(below=lambda _: len(Action))
    heading = _Field(below=lambda _: N_HEADINGS)
    since_drop = _Field(below=lambda _: rules.LONGEST_MEMORY + 1)
    carrying = _Field()
    has_acted = _Field()
    drop_pending = _Field()
    exploration_rate = _Field()
    next_decay = _Field()
    last_drop = _Field()
    trips = _Field()
    drops = _Field()
    parent_id = _Field()
    born = _Field()
    role_switches = _Field()
    trips_before_window = _Field()
    trip_rate = _Field()

    def __init__(self, model: "ForagingModel") -> None:
        """Join the colony on a random home cell, last in the order, knowing nothing."""
        self._colony = model.colony
        self._colony.make_room(states_of(type(self)))
        self._slot = self._colony.add(self)
        self.died: int | None = None
        super().__init__(model)
        home_x, home_y = model.home
        dx, dy, heading = model.rng.random(3).tolist()
        self.location = model.world.locate(home_x + int(dx * SITE_SIZE), home_y + int(dy * SITE_SIZE))
        self.heading = int(heading * N_HEADINGS)
        self.exploration_rate = model.parameters.initial_exploration_rate
        self.born = self.last_drop = model.tick
        self.next_decay = model.tick + rules.DECAY_PERIOD
        self.trip_rate = np.nan
        self._colony.columns["place"][self._slot] = self.unique_id
        model.ledger.note_birth(self)
        model.show_on_grid(self)

    def step(self) -> None:
        """Take one turn: arrive, sense, learn, choose, act."""
        model, clock = self.model, self.model.clock
        if self.died is not None:
            raise RuntimeError(f"forager {self.unique_id} is dead")
        values_in = rules.all_values if model.parameters.can_drop else rules.moving_values
        tick = model.tick + 1
        rules.take_turn(
            self, self.q_table, self.n_states, model.world, model.parameters, tick, model.learning, model.rng,
            values_in, *_OWN_RULES,
        )  # fmt: skip
        if not (clock["scheduler"] == Scheduler.PARALLEL and clock["mid_tick"]):
            rules.land_drop(self, model.world, tick)
        model.show_on_grid(self)

    def advance(self) -> None:
        """Called once all have had their turn. Under the parallel scheduler, drops land now."""
        rules.land_drop(self, self.model.world, self.model.tick + 1)

    def remove(self) -> None:
        """Die. The agent keeps a copy of its last state."""
        if self.died is None:
            self.died = self.model.tick
            self.model.ledger.note_death(self, self.died)
            self._colony, self._slot = self._colony.remove(self._slot), 0
            super().remove()

    def inherit(self, parent: "Forager", *, shared: bool = False) -> None:
        """Take a copy of a living parent's Q-table, or from now on use the very same table."""
        self._check_colleague(parent)
        if shared:
            self._colony.share_table(self._slot, parent._slot)
        else:
            self.q_table = parent.q_table

    def take_place_of(self, other: "Forager") -> None:
        """Move to the other's place in the order of turns."""
        self._check_colleague(other)
        places = self._colony.columns["place"]
        places[[self._slot, other._slot]] = places[[other._slot, self._slot]]
        self._colony.forget_order()

    def _check_colleague(self, other: "Forager") -> None:
        if other._colony is not self._colony:
            raise ParameterError("both foragers must be alive, and in the same model")

    @property
    def row(self) -> Any:
        """Its record, as `@njit` rules see it."""
        return self._colony.foragers[self._slot]

    @property
    def q_table(self) -> np.ndarray:
        """Its values, indexed [state, action]. The view is good until the next birth."""
        return self._colony.table_of(self._slot)[: self.n_states]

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
    def coordinate(self) -> tuple[int, int]:
        """Its (x, y). Unlike `cell`, this does not build the Mesa grid."""
        return self.model.world.coordinates(self.location)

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

    def __repr__(self) -> str:
        return (
            f"<{type(self).__name__} {self.unique_id}: {self.kind} at {self.coordinate}, {self.trips} trips>"
        )


def states_of(forager_class: type[Forager]) -> int:
    n_states = forager_class.n_states
    if not (isinstance(n_states, int | np.integer) and n_states >= 1):
        raise ParameterError(
            f"{forager_class.__name__}.n_states must be a whole number from 1; got {n_states!r}"
        )
    return int(n_states)


def _own_rule(name: str) -> Callable[..., Any]:
    """A function that applies whichever rule of that name a forager has."""

    def apply(forager: Forager, *arguments: Any) -> Any:
        method = getattr(forager, name)
        if is_jitted(function := getattr(method, "__func__", None)):
            return function(
                forager.row, *(a.as_record if isinstance(a, Parameters) else a for a in arguments)
            )
        return method(*arguments)

    return apply


_OWN_RULES = tuple(map(_own_rule, RULE_NAMES))
# What the compiled loop bypasses, so an override of any of these needs Python.
_BYPASSED = {
    name: part
    for name, part in vars(Forager).items()
    if name in ("step", "advance", "q_table") or type(part) is _Field
}
_PARTS = frozenset([*_BYPASSED, *RULE_NAMES, "n_states"])


def compiled_rules(model: "ForagingModel") -> tuple[tuple[Callable, ...], int] | None:
    """The rules and number of states that all foragers share, or None if they must step in Python."""
    classes = [kind for kind, agents in model.agents_by_type.items() if len(agents)] or [Forager]
    if any(getattr(kind, name, None) is not part for kind in classes for name, part in _BYPASSED.items()):
        return None
    variants = {(tuple(getattr(kind, name) for name in RULE_NAMES), states_of(kind)) for kind in classes}
    if len(variants) > 1 or not all(map(_PARTS.isdisjoint, map(vars, model.colony.members.values()))):
        return None
    forager_rules, n_states = variants.pop()
    fits = n_states <= model.colony.tables.shape[1]
    return (forager_rules, n_states) if fits and can_compile(forager_rules, BUILT_IN_RULES) else None
