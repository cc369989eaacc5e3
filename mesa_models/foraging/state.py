"""A forager's variables, the clock, and the names for what is in them."""

from enum import IntEnum
from math import inf, nan
from typing import Any

import numpy as np

from mesa_models.core.parameters import ParameterError
from mesa_models.core.variables import HasVariables, Variable, variable


class Action(IntEnum):
    """A class's own actions follow these."""

    FOLLOW_HOME = 0
    FOLLOW_TARGET = 1
    WANDER = 2
    DROP_HOME = 3
    DROP_TARGET = 4


class Site(IntEnum):
    """What a cell is. The first two also number the pheromones."""

    HOME = 0
    TARGET = 1
    NONE = 2
    WALL = 3


class Role(IntEnum):
    UNDECIDED = 0
    DROPPER = 1
    FREE_RIDER = 2


class Scheduler(IntEnum):
    SEQUENTIAL = 0
    RANDOM = 1
    PARALLEL = 2


ROLE_NAMES = tuple(role.name.lower() for role in Role)

# (dx, dy) of each heading, clockwise from north.
HEADINGS = ((0, 1), (1, 1), (1, 0), (1, -1), (0, -1), (-1, -1), (-1, 0), (-1, 1))
N_HEADINGS = len(HEADINGS)
LONGEST_MEMORY = 5
_WALL = int(Site.WALL)


class _Location(Variable):
    def __set__(self, forager: Any, location: Any) -> None:
        sites = forager._rows.ground.sites
        if not (isinstance(location, int | np.integer) and 0 <= location < len(sites) and sites[location] < _WALL):
            raise ParameterError(f"location must be a cell that is no wall; got {location!r}")
        forager._rows.columns["location"][forager._slot] = location
        forager._show_move()


class _Bookkeeping(Variable):
    def __set__(self, forager: Any, value: Any) -> None:
        raise ParameterError(f"{self.name} is the colony's to assign; see inherit and take_place_of")


def _kept(dtype: Any, default: float = 0, high: Any = inf, kind: type[Variable] = Variable) -> Any:
    return kind(default, -inf if high is inf else 0, high, dtype=dtype, kept_by_model=True)


class ForagerState(HasVariables):
    """What a turn uses comes first, to share a cache line. Indices are unsigned, which spares a check for each."""

    location: int = _kept(np.uint32, kind=_Location)
    table: int = _kept(np.uint32, kind=_Bookkeeping)  # index of its Q-table, which others may share
    state: int = _kept(np.uint32, high=lambda forager: forager.n_states - 1)  # what it sensed last
    action: int = _kept(np.uint8, high=lambda forager: len(forager.actions) - 1)  # what it did last
    heading: int = _kept(np.uint8, high=N_HEADINGS - 1)
    since_drop: int = _kept(np.uint8, high=LONGEST_MEMORY)
    carrying: bool = _kept(np.bool_)
    has_acted: bool = _kept(np.bool_)
    drop_pending: bool = _kept(np.bool_)  # it has dropped pheromone that the field does not show yet
    drop_site: int = _kept(np.uint8, Site.NONE.value, Site.NONE.value)  # which; if none, its action says
    window_role: int = _kept(np.uint8)  # its role when the last window closed
    class_index: int = _kept(np.uint32, kind=_Bookkeeping)  # among the colony's classes
    learning_rate: float = variable("learning_rate", low=0, high=1)
    discount: float = variable("discount", low=0, high=1)
    exploration_rate: float = variable("initial_exploration_rate", low=0, high=1)
    next_decay: int = _kept(np.int64)  # the tick after which its exploration rate next fades
    trips: int = _kept(np.int64)
    drops: int = _kept(np.int64)
    target_drops: int = _kept(np.int64)  # how many of those were of the target's pheromone
    last_drop: int = _kept(np.int64)
    first_exploration_rate: float = _kept(np.float64)  # before it faded, which is what a child may inherit
    parent_id: int = _kept(np.int64)  # identity of its parent, or 0
    born: int = _kept(np.int64)
    place: int = _kept(np.int64, kind=_Bookkeeping)  # lower places go first
    role_switches: int = _kept(np.int64)
    trips_before_window: int = _kept(np.int64)
    trip_rate: float = _kept(np.float64, nan)  # over the last complete window


CLOCK = np.dtype(
    [
        ("tick", np.int64),
        ("mid_tick", np.bool_),  # still set if a rule raised an error
        ("learning", np.bool_),
        ("scheduler", np.uint8),
    ],
    align=True,
)
