"""The records that hold a forager and the clock, and the names for what is in them."""

from enum import IntEnum

import numpy as np


class Action(IntEnum):
    """The drops come last, so a colony that cannot drop uses the first three."""

    FOLLOW_HOME = 0
    FOLLOW_TARGET = 1
    WANDER = 2
    DROP_HOME = 3
    DROP_TARGET = 4


class Site(IntEnum):
    """The first two also number the pheromones."""

    HOME = 0
    TARGET = 1
    NONE = 2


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

# Indices are unsigned, which spares compiled code the check for negative ones.
FORAGER = np.dtype(
    [
        ("location", np.uint32),  # index of its cell in the world's arrays
        ("table", np.uint32),  # index of its Q-table, which others may share
        ("state", np.uint32),  # what it sensed last
        ("action", np.uint8),  # what it did last
        ("heading", np.uint8),
        ("since_drop", np.uint8),
        ("carrying", np.bool_),
        ("has_acted", np.bool_),
        ("drop_pending", np.bool_),  # it has dropped pheromone that the field does not show yet
        ("window_role", np.uint8),  # its role when the last window closed
        ("exploration_rate", np.float64),
        ("next_decay", np.int64),  # the tick after which its exploration rate next fades
        ("last_drop", np.int64),
        ("trips", np.int64),
        ("drops", np.int64),
        ("parent_id", np.int64),  # identity of its parent, or 0
        ("born", np.int64),
        ("place", np.int64),  # lower places go first
        ("role_switches", np.int64),
        ("trips_before_window", np.int64),
        ("trip_rate", np.float64),  # over the last complete window
    ],
    align=True,
)

CLOCK = np.dtype(
    [
        ("tick", np.int64),
        ("mid_tick", np.bool_),  # still set if a rule raised an error
        ("learning", np.bool_),
        ("scheduler", np.uint8),
    ],
    align=True,
)
