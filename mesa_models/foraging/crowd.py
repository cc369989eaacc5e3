"""Who stands where: a linked list of foragers for each cell, kept only while a rule asks who is near."""

from typing import Any, NamedTuple

import numpy as np
from numba.extending import register_jitable

from mesa_models.core.compiling import Row, kernel, rule
from mesa_models.core.errors import RuleError

NOBODY = -1
LINK = np.dtype([("next", np.int32), ("previous", np.int32), ("location", np.uint32), ("rank", np.int32)])


class Crowd(NamedTuple):
    foragers: np.ndarray  # [slot]
    order: np.ndarray  # [rank]: the slots of the living
    first: np.ndarray  # [location]: a slot, or NOBODY
    links: np.ndarray  # [slot]


def gathered(foragers: np.ndarray, order: np.ndarray, n_locations: int) -> Crowd:
    crowd = Crowd(foragers, order, np.full(n_locations, NOBODY, np.int32), np.zeros(len(foragers), LINK))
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


@register_jitable(error_model="numpy")
def slots_near(world: Any, crowd: Crowd, forager: Row, radius: int) -> np.ndarray:
    """The others within this many king's moves, in their order of turns, which depends on no history."""
    if not radius >= 0:
        raise RuleError("the radius of near() must be 0 or more")
    reach = int(min(radius, world.width + world.height))
    x, y = world.coordinates(forager.location)
    found, count = np.empty(16, np.int64), 0
    for dx in range(min(2 * reach + 1, world.width)):
        for dy in range(min(2 * reach + 1, world.height)):
            slot = crowd.first[world.locate(x - reach + dx, y - reach + dy)]
            while slot != NOBODY:
                if count == len(found):
                    found = _doubled(found)
                found[count] = crowd.links[slot].rank
                count += crowd.foragers[slot].place != forager.place
                slot = crowd.links[slot].next
    _sort(found, count)
    for i in range(count):
        found[i] = crowd.order[found[i]]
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
