"""The forager: a Mesa agent that reads and writes its row of the colony's arrays."""

from collections.abc import Callable, Sequence
from functools import lru_cache
from operator import attrgetter
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
from mesa.discrete_space import Cell, CellAgent
from numba.extending import is_jitted

from mesa_models.core.compiling import can_compile
from mesa_models.core.parameters import ParameterError, Parameters
from mesa_models.foraging import rules
from mesa_models.foraging.loop import BUILT_IN_RULES, RULE_NAMES
from mesa_models.foraging.measures import dropped_on_trail, role_of
from mesa_models.foraging.state import FORAGER, N_HEADINGS, ROLE_NAMES, Action, Role
from mesa_models.foraging.world import SITE_SIZE

if TYPE_CHECKING:
    from mesa_models.foraging.model import ForagingModel


def _field(name: str, below: int | Callable[["Forager"], int] | None = None) -> Any:
    """An attribute that lives in the forager's row. An index must stay `below` its limit."""

    def read(forager: "Forager") -> Any:
        return forager._colony.columns[name][forager._slot]

    def write(forager: "Forager", value: Any) -> None:
        forager._colony.columns[name][forager._slot] = value

    def write_index(forager: "Forager", value: int) -> None:
        limit: Any = below(forager) if callable(below) else below
        if not 0 <= value < limit:
            raise ParameterError(f"{name} must be from 0 to {limit - 1}; got {value!r}")
        forager._colony.columns[name][forager._slot] = value

    return property(read, write if below is None else write_index)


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

    location = _field("location", below=lambda forager: len(forager.model.world.sites))
    state = _field("state", below=lambda forager: forager.n_states)
    action = _field("action", below=len(Action))
    heading = _field("heading", below=N_HEADINGS)
    since_drop = _field("since_drop", below=rules.LONGEST_MEMORY + 1)
    carrying = _field("carrying")
    has_acted = _field("has_acted")
    drop_pending = _field("drop_pending")
    exploration_rate = _field("exploration_rate")
    next_decay = _field("next_decay")
    last_drop = _field("last_drop")
    trips = _field("trips")
    drops = _field("drops")
    parent_id = _field("parent_id")
    born = _field("born")
    role_switches = _field("role_switches")
    trips_before_window = _field("trips_before_window")
    trip_rate = _field("trip_rate")

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        if cls.role is not Forager.role or cls.kind is not Forager.kind:
            raise TypeError("the model counts roles in compiled code; give a measure of your own another name")
        for name in FORAGER.names or ():
            if isinstance(vars(cls).get(name), int | float):
                raise TypeError(f"{cls.__name__}.{name} would be overwritten at birth; set self.{name} in __init__")

    def __init__(self, model: "ForagingModel") -> None:
        """Join the colony on a random home cell, last in the order, knowing nothing."""
        self._colony = model.colony
        self._colony.make_room(states_of(type(self)))
        self._slot = self._colony.add(self)
        self.died: int | None = None
        super().__init__(model)
        self.go_home()
        self.exploration_rate = model.parameters.initial_exploration_rate
        self.born = self.last_drop = model.tick
        self.next_decay = model.tick + rules.DECAY_PERIOD
        self.trip_rate = np.nan
        self._colony.columns["place"][self._slot] = self.unique_id
        model.ledger.note_birth(self)

    def go_home(self) -> None:
        """Stand on a random home cell, with a random heading, empty-handed."""
        model = self.model
        home_x, home_y = model.home
        dx, dy, heading = model.rng.random(3).tolist()
        self.location = model.world.locate(home_x + int(dx * SITE_SIZE), home_y + int(dy * SITE_SIZE))
        self.heading, self.carrying = int(heading * N_HEADINGS), False
        model.show_on_grid(self)

    def step(self) -> None:
        """Take one turn: arrive, sense, learn, choose, act."""
        model = self.model
        if self.died is not None:
            raise RuntimeError(f"forager {self.unique_id} is dead")
        values_in = rules.all_values if model.parameters.can_drop else rules.moving_values
        tick = model.tick + 1
        rules.take_turn(
            self, self.q_table, self.n_states, model.world, model.parameters, tick, model.learning, model.rng,
            values_in, *_rules_of(self),
        )  # fmt: skip
        if not (model.parameters.scheduler == "parallel" and model.clock["mid_tick"]):
            rules.land_drop(self, model.world, tick)
        model.show_on_grid(self)

    def advance(self) -> None:
        """Called once all have had their turn. Under the parallel scheduler, drops land now."""
        if self.drop_pending:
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
        places[self._slot], places[other._slot] = places[other._slot], places[self._slot]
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
        return f"<{type(self).__name__} {self.unique_id}: {self.kind} at {self.coordinate}, {self.trips} trips>"


def states_of(forager_class: type[Forager]) -> int:
    n_states = forager_class.n_states
    if not (isinstance(n_states, int | np.integer) and n_states >= 1):
        raise ParameterError(f"{forager_class.__name__}.n_states must be a whole number from 1; got {n_states!r}")
    return int(n_states)


@lru_cache(maxsize=64)
def _for_python(given: tuple[Callable, ...]) -> tuple[Callable, ...]:
    """The rules, made to take the agent: those under `@njit` need records."""

    def on_records(jitted: Callable) -> Callable:
        return lambda forager, *rest: jitted(
            forager.row, *(a.as_record if isinstance(a, Parameters) else a for a in rest)
        )

    return tuple(on_records(rule) if is_jitted(rule) else rule for rule in given)


def _rules_of(forager: Forager) -> Sequence[Callable]:
    found = _for_python(_get_rules(type(forager)))
    if _PARTS.isdisjoint(own := vars(forager)):
        return found
    # A function that is set on one agent is not a method, and takes no self.
    return [
        (lambda _, *rest, given=own[name]: given(*rest)) if name in own else rule
        for name, rule in zip(RULE_NAMES, found, strict=True)
    ]


_get_rules = attrgetter(*RULE_NAMES)
# What the compiled loop bypasses, so an override of any of these needs Python.
_BYPASSED = ("step", "advance", "q_table", *(name for name in FORAGER.names or () if hasattr(Forager, name)))
_get_bypassed = attrgetter(*_BYPASSED)
_STOCK_BYPASSED = _get_bypassed(Forager)
_PARTS = frozenset([*_BYPASSED, *RULE_NAMES, "n_states"])


def compiled_rules(model: "ForagingModel") -> tuple[tuple[Callable, ...], int] | None:
    """The rules and number of states that all foragers share, or None if they must step in Python."""
    classes = [kind for kind, agents in model.agents_by_type.items() if len(agents)] or [Forager]
    if any(_get_bypassed(kind) != _STOCK_BYPASSED for kind in classes):
        return None
    variants = {(_get_rules(kind), states_of(kind)) for kind in classes}
    if len(variants) > 1 or not all(map(_PARTS.isdisjoint, map(vars, model.colony.members.values()))):
        return None
    forager_rules, n_states = variants.pop()
    fits = n_states <= model.colony.tables.shape[1]
    return (forager_rules, n_states) if fits and can_compile(forager_rules, BUILT_IN_RULES) else None
