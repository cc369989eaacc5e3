"""Where foragers' rows and Q-tables are kept as foragers come and go."""

from collections import Counter
from functools import cached_property
from typing import Any

import numpy as np

from mesa_models.core.parameters import ParameterError
from mesa_models.foraging.state import FORAGER, Action

MAX_FORAGERS = 100_000
MAX_TABLE_ROWS = 50_000_000  # foragers x states: 2 GB of Q-values


class Colony:
    """A forager keeps its slot in `foragers` for life. Slots and tables are reused after a death."""

    def __init__(self, capacity: int, n_states: int) -> None:
        self.foragers = np.zeros(0, FORAGER)
        self.tables = np.zeros((0, n_states, len(Action)))
        self.members: dict[int, Any] = {}  # slot -> agent
        self._table_users: Counter[int] = Counter()
        self._free_slots: list[int] = []
        self._free_tables: list[int] = []
        self._grow(capacity, n_states)

    @cached_property
    def columns(self) -> dict[str, Any]:
        """Memory views of `foragers` by field, which is the quickest way for Python to reach one value."""
        return {name: self.foragers[name].data for name in FORAGER.names or ()}

    @cached_property
    def order(self) -> np.ndarray:
        """The slots of the living, in the order of their places."""
        slots = np.fromiter(self.members, np.uint32, len(self.members))
        return slots[np.argsort(self.foragers["place"][slots], kind="stable")]

    def make_room(self, n_states: int) -> None:
        """Make sure that one more forager with this many states fits."""
        if len(self.members) >= MAX_FORAGERS:
            raise ParameterError(f"a colony may have at most {MAX_FORAGERS:,} foragers")
        capacity = len(self.foragers)
        if not self._free_slots or n_states > self.tables.shape[1]:
            wanted = capacity if self._free_slots else min(2 * capacity, MAX_FORAGERS)
            self._grow(wanted, max(n_states, self.tables.shape[1]))

    def add(self, agent: Any) -> int:
        """Give the agent a blank row and table, after `make_room`, and return its slot."""
        slot, table = self._free_slots.pop(), self._free_tables.pop()
        self.members[slot] = agent
        self.foragers[slot] = 0
        self.columns["table"][slot] = table
        self._table_users[table] = 1
        self.tables[table] = 0
        self.forget_order()
        return slot

    def remove(self, slot: int) -> "Colony":
        """Free the slot. Returns a colony of one, whose slot 0 has a copy of the row and its table."""
        remains = Colony(1, self.tables.shape[1])
        remains.foragers[0] = self.foragers[slot]
        remains.tables[0] = self.table_of(slot)
        remains.columns["table"][0] = 0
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

    def forget_order(self) -> None:
        vars(self).pop("order", None)

    def _release_table(self, slot: int) -> None:
        table = self.columns["table"][slot]
        self._table_users[table] -= 1
        if not self._table_users[table]:
            self._free_tables.append(table)

    def _grow(self, capacity: int, n_states: int) -> None:
        if capacity * n_states > MAX_TABLE_ROWS:
            raise ParameterError(
                f"n_states times the number of foragers may be at most {MAX_TABLE_ROWS:,}; "
                f"got {n_states:,} x {capacity:,}"
            )
        old_capacity, old_states, _ = self.tables.shape
        foragers, tables = np.zeros(capacity, FORAGER), np.zeros((capacity, n_states, len(Action)))
        foragers[:old_capacity], tables[:old_capacity, :old_states] = self.foragers, self.tables
        self.foragers, self.tables = foragers, tables
        vars(self).pop("columns", None)
        for free in (self._free_slots, self._free_tables):
            free[:0] = reversed(range(old_capacity, capacity))

    def __getstate__(self) -> dict[str, Any]:
        # A copy of a view would no longer be a view.
        return {name: value for name, value in vars(self).items() if name != "columns"}
