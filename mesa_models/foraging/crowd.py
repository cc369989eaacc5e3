"""Who stands where: a linked list of foragers for each cell, brought up to date when a rule asks who is near."""

from typing import Any, NamedTuple

import numpy as np
from numba.extending import register_jitable

from mesa_models.core.compiling import Row, kernel, rule
from mesa_models.core.errors import RuleError

NOBODY = -1
LINK = np.dtype([("next", np.int32), ("previous", np.int32), ("location", np.uint32), ("rank", np.int32)])


COUNTS = np.dtype([("turns", np.int64), ("shown", np.int64)])


class Crowd(NamedTuple):
    foragers: np.ndarray  # [slot]
    order: np.ndarray  # [rank]: the slots of the living
    first: np.ndarray  # [location]: a slot, or NOBODY
    links: np.ndarray  # [slot]
    # Logs of slots, with room for everyone. One that has overflowed stands for everyone.
    turns: np.ndarray  # who may have moved since the lists were right
    shown: np.ndarray  # whom the rules of this turn have been given, and so may have written to
    counts: Row


def gathered(foragers: np.ndarray, order: np.ndarray, n_locations: int) -> Crowd:
    first, links = np.full(n_locations, NOBODY, np.int32), np.zeros(len(foragers), LINK)
    turns, shown = np.zeros((2, len(order) + 1), np.uint32)
    crowd = Crowd(foragers, order, first, links, turns, shown, np.zeros(1, COUNTS)[0])
    _link_all(crowd)
    return crowd


@kernel
def _link_all(crowd: Crowd) -> None:
    for rank, slot in enumerate(crowd.order):
        if crowd.foragers[slot].location >= len(crowd.first):
            raise RuleError("a forager's row holds a location that is out of range")
        crowd.links[slot].rank = rank
        _link(crowd, slot)


@rule
def _link(crowd: Crowd, slot: int) -> None:
    link, location = crowd.links[slot], crowd.foragers[slot]["location"]
    link["next"], link["previous"], link["location"] = crowd.first[location], NOBODY, location
    if link["next"] != NOBODY:
        crowd.links[link["next"]]["previous"] = slot
    crowd.first[location] = slot


@rule
def note_move(crowd: Crowd, slot: int) -> None:
    link = crowd.links[slot]
    if link["location"] != crowd.foragers[slot]["location"]:
        if link["previous"] == NOBODY:
            crowd.first[link["location"]] = link["next"]
        else:
            crowd.links[link["previous"]]["next"] = link["next"]
        if link["next"] != NOBODY:
            crowd.links[link["next"]]["previous"] = link["previous"]
        _link(crowd, slot)


@rule
def note_turn(crowd: Crowd, slot: int) -> None:
    crowd.turns[np.uint64(min(crowd.counts["turns"], len(crowd.order)))] = slot
    crowd.counts["turns"] += 1


@rule
def n_logged(crowd: Crowd, count: int) -> int:
    return min(count, len(crowd.order))


@rule
def logged(crowd: Crowd, log: np.ndarray, count: int, index: int) -> int:
    return log[index] if count <= len(crowd.order) else crowd.order[index]


@rule
def _catch_up(crowd: Crowd) -> None:
    count = crowd.counts.turns
    for index in range(n_logged(crowd, count)):
        slot = logged(crowd, crowd.turns, count, index)
        if crowd.foragers[slot].location >= len(crowd.first):
            raise RuleError("act() must leave the forager on the grid")
        note_move(crowd, slot)
    if count:  # The present turn is not over.
        crowd.turns[0], crowd.counts.turns = crowd.turns[min(count - 1, len(crowd.order))], 1


@register_jitable(error_model="numpy")
def slots_near(world: Any, crowd: Crowd, forager: Row, radius: int) -> np.ndarray:
    """The others within this many king's moves, in their order of turns, which depends on no history."""
    if not radius >= 0:
        raise RuleError("the radius of near() must be 0 or more")
    _catch_up(crowd)
    reach = int(min(radius, world.width + world.height))
    x, y = world.coordinates(forager.location)
    x, lowest = (x - reach) % world.width, (y - reach) % world.height
    found, count = np.empty(64, np.int64), 0
    for _ in range(min(2 * reach + 1, world.width)):
        y = lowest
        for _ in range(min(2 * reach + 1, world.height)):
            slot = crowd.first[(x + 1) * world.stride + y + 1]
            while slot != NOBODY:
                if count == len(found):
                    found = _doubled(found)
                found[count] = crowd.links[slot].rank
                count += crowd.foragers[slot].place != forager.place
                slot = crowd.links[slot].next
            y = y + 1 if y + 1 < world.height else 0
        x = x + 1 if x + 1 < world.width else 0
    _sort(found, count)
    for i in range(count):
        found[i] = crowd.shown[min(crowd.counts.shown + i, len(crowd.order))] = crowd.order[found[i]]
    crowd.counts.shown += count
    return found[:count]


@register_jitable
def _doubled(values: np.ndarray) -> np.ndarray:
    more = np.empty(2 * len(values), np.int64)
    for i in range(len(values)):
        more[i] = values[i]
    return more


@rule
def _sort(values: np.ndarray, count: int) -> None:
    """Shell's sort, since Numba's own takes seconds to compile."""
    gap = 1
    while gap < count // 9:
        gap = 3 * gap + 1
    while gap:
        for start in range(gap, count):
            i, value = start, values[start]
            while i >= gap and values[i - gap] > value:
                values[i] = values[i - gap]
                i -= gap
            values[i] = value
        gap //= 3
