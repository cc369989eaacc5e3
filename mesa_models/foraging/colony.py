"""Where foragers' rows and Q-tables are kept as foragers come and go."""

import copy
from collections import Counter
from functools import cached_property
from math import inf
from numbers import Real
from operator import attrgetter
from typing import Any

import numpy as np

from mesa_models.core.errors import RuleError
from mesa_models.core.parameters import ParameterError
from mesa_models.core.variables import Variable, declared_by, record_type
from mesa_models.foraging.crowd import Crowd, gathered, note_move
from mesa_models.foraging.ground import Ground
from mesa_models.foraging.state import ForagerState
from mesa_models.foraging.world import World

MAX_FORAGERS = 100_000
MAX_VALUES = 250_000_000  # foragers x states x actions: 2 GB
# These follow from the rest, and a copy of a view would no longer be a view.
_WORKED_OUT = ("columns", "values", "order", "crowd", "_world", "variables", "_declarations", "_newborn")


class Colony:
    """A forager keeps its slot in `foragers` for life. Slots and tables are reused after a death.

    Every row has the variables of every class that has joined, and every table the room that the largest needs.
    """

    _newborn: tuple = ()  # the latest row of first values, and what it was made for

    def __init__(self, ground: Ground, capacity: int) -> None:
        self.ground = ground
        self.classes: list[Any] = []  # by `class_index`
        self.foragers = np.zeros(0, record_type(self.variables))
        self.tables = np.zeros((0, 0, 0))
        self.members: dict[int, Any] = {}  # slot -> agent
        # Of the rules under @njit, as the latest tick found them.
        self.keeps_crowd, self.rules_digest = False, ""
        self._table_users: Counter[int] = Counter()
        self._free_slots: list[int] = []
        self._free_tables: list[int] = []
        self._grow(capacity, 0, 0)

    @cached_property
    def variables(self) -> dict[str, Variable]:
        """As the first class to declare each has it."""
        found = declared_by(ForagerState)
        for own, _, _ in self._declarations.values():
            found |= {name: declared for name, declared in own.items() if name not in found}
        return found

    @cached_property
    def _declarations(self) -> dict[type, tuple[dict[str, Variable], Any, tuple]]:
        """For each class: its variables, a getter of all that its rows and tables rest on, and what that gave."""
        found = {}
        for kind in self.classes:
            own = declared_by(kind)
            names = [name for name in own if isinstance(getattr(kind, name), Variable)]
            getter = attrgetter(*names, "n_states", "actions")
            found[kind] = own, getter, getter(kind)
        return found

    @cached_property
    def columns(self) -> dict[str, Any]:
        """Memory views of `foragers` by field, which is the quickest way for Python to reach one value."""
        return {name: self.foragers[name].data for name in self.foragers.dtype.names or ()}

    @cached_property
    def values(self) -> Any:
        """The same of `tables`."""
        return self.tables.data

    @cached_property
    def order(self) -> np.ndarray:
        """The slots of the living, in the order of their places."""
        slots = np.fromiter(self.members, np.uint32, len(self.members))
        return slots[np.argsort(self.foragers["place"][slots], kind="stable")]

    @cached_property
    def crowd(self) -> Crowd:
        return gathered(self.foragers, self.order, self.ground.blocked)

    @property
    def world(self) -> World:
        key = self.keeps_crowd, *map(id, self.ground.own_layers.values())
        if vars(self).get("_world", (None,))[0] != key:
            self._world = key, self.ground.world(self.crowd if self.keeps_crowd else None)
        return self._world[1]

    def forget(self, *names: str) -> None:
        for name in names:
            vars(self).pop(name, None)

    def forget_order(self) -> None:
        self.forget("order", "crowd", "_world")

    def note_move(self, slot: int) -> None:
        if "crowd" in vars(self):
            note_move(self.crowd, slot)

    # Classes

    def variables_of(self, kind: type) -> dict[str, Variable]:
        return self.variables | self._declarations[kind][0]

    def check_classes(self) -> None:
        for kind, (_, getter, was) in self._declarations.items():
            if getter(kind) != was:
                raise ParameterError(
                    f"a variable, n_states or actions was assigned on {kind.__name__} after it had joined this colony; "
                    "set a variable on the agents, as in model.agents.set(name, value), or make a new model"
                )

    def start_again(self, classes: list[Any], parameters: Any) -> None:
        """Make an empty colony one that just these classes have joined, in this order."""
        self.forget(*_WORKED_OUT)
        self.__init__(self.ground, len(self.foragers))  # type: ignore[misc]
        for kind in classes:
            self._admit(kind, parameters)

    def check_ranges(self) -> None:
        """Compiled rules write straight to the rows."""
        rows = self.foragers[self.order]
        for index, kind in enumerate(self.classes):
            for name, declared in self._declarations[kind][0].items():
                if not declared.kept_by_model and (declared.low, declared.high) != (-inf, inf):
                    values = rows[name][rows["class_index"] == index]
                    if len(values) and not declared.low <= values.min() <= values.max() <= declared.high:
                        raise RuleError(f"a rule took {name} out of its range, {declared.low:g} to {declared.high:g}")

    def _admit(self, kind: Any, parameters: Any) -> None:
        own, known = declared_by(kind), self.variables
        for name, declared in own.items():
            declared.first_value(parameters)
            if np.dtype(known.get(name, declared).dtype) != declared.dtype:
                raise ParameterError(f"{kind.__name__}.{name} is of another type in another class of this colony")
        for other, name in ((other, name) for other in (kind, *self.classes) for name in {*own, *known}):
            if isinstance(getattr(other, name, None), Real) and name not in declared_by(other):
                raise ParameterError(f"{other.__name__}.{name} must be a variable, as it is in another class")
        _, n_states, n_actions = self.tables.shape
        shape = len(self.foragers), max(n_states, kind.n_states), max(n_actions, len(kind.actions))
        _check_size(*shape)
        self.check_classes()
        self.classes.append(kind)
        self.forget("variables", "_declarations", "_newborn")
        self._grow(*shape)
        for name in own.keys() - known:
            self.foragers[name] = own[name].first_value(parameters)
            for agent in self.members.values():
                if name in vars(agent):
                    setattr(agent, name, vars(agent).pop(name))

    # Births and deaths

    def add(self, agent: Any, parameters: Any) -> int:
        """Give the agent a row of first values and a blank table, and return its slot."""
        if len(self.members) >= MAX_FORAGERS:
            raise ParameterError(f"a colony may have at most {MAX_FORAGERS:,} foragers")
        kind = type(agent)
        if kind not in self._declarations:
            self._admit(kind, parameters)
        if not self._free_slots:
            self._grow(min(2 * len(self.foragers), MAX_FORAGERS), *self.tables.shape[1:])
        slot, table = self._free_slots.pop(), self._free_tables.pop()
        if self._newborn[:2] != (kind, id(parameters)):
            values = tuple(declared.first_value(parameters) for declared in self.variables_of(kind).values())
            self._newborn = kind, id(parameters), values, parameters
        self.foragers[slot] = self._newborn[2]
        self.columns["table"][slot], self.columns["class_index"][slot] = table, self.classes.index(kind)
        self.members[slot] = agent
        self._table_users[table] = 1
        self.tables[table] = 0
        self.forget_order()
        return slot

    def remove(self, slot: int) -> "Colony":
        """Free the slot. Returns a colony of one, whose slot 0 has a copy of the row and its table."""
        remains = copy.copy(self)
        remains.foragers, remains.tables = self.foragers[[slot]], self.tables[[self.columns["table"][slot]]]
        remains.foragers["table"], remains.classes, remains.members = 0, list(self.classes), {}
        remains._table_users, remains._free_slots, remains._free_tables = Counter(), [], []
        self._release_table(slot)
        del self.members[slot]
        self._free_slots.append(slot)
        self.forget_order()
        return remains

    def table_of(self, slot: int) -> np.ndarray:
        return self.tables[self.columns["table"][slot]]

    def share_table(self, slot: int, owner: int) -> None:
        table = self.columns["table"][owner]
        self._table_users[table] += 1
        self._release_table(slot)
        self.columns["table"][slot] = table

    def _release_table(self, slot: int) -> None:
        table = self.columns["table"][slot]
        self._table_users[table] -= 1
        if not self._table_users[table]:
            self._free_tables.append(table)

    def _grow(self, capacity: int, n_states: int, n_actions: int) -> None:
        _check_size(capacity, n_states, n_actions)
        old_capacity, old_states, old_actions = self.tables.shape
        foragers, tables = np.zeros(capacity, record_type(self.variables)), np.zeros((capacity, n_states, n_actions))
        for name in self.foragers.dtype.names or ():
            foragers[name][:old_capacity] = self.foragers[name]
        tables[:old_capacity, :old_states, :old_actions] = self.tables
        self.foragers, self.tables = foragers, tables
        self.forget("columns", "values", "crowd", "_world")
        for free in (self._free_slots, self._free_tables):
            free[:0] = reversed(range(old_capacity, capacity))

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name not in _WORKED_OUT}


def _check_size(capacity: int, n_states: int, n_actions: int) -> None:
    if capacity * n_states * n_actions > MAX_VALUES:
        raise ParameterError(
            f"foragers times n_states times actions may be at most {MAX_VALUES:,}; "
            f"got {capacity:,} x {n_states:,} x {n_actions}"
        )
