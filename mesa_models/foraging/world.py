"""The world as a rule sees it."""

from collections import namedtuple
from functools import cache
from typing import Any

import numpy as np

from mesa_models.core.compiling import Row, kernel
from mesa_models.core.numba_internals import share_methods
from mesa_models.core.selection import selection
from mesa_models.foraging.crowd import Crowd, slots_near
from mesa_models.foraging.state import N_HEADINGS


class World:
    """A named tuple of arrays over locations, with one more for each layer of the user's.

    A location is a whole number that stands for a cell. Not every number does, so get one from a forager, from
    `locate` or from `neighbour`.
    """

    __slots__ = ()

    pheromone: np.ndarray  # [site, location]
    sites: np.ndarray  # [location]
    # [location, 1 + heading]: where one step leads, or `blocked`. The ring of headings is repeated at both ends.
    ahead: np.ndarray
    blocked: int  # a location that is no cell, and smells less than any
    cells: np.ndarray  # the location of every cell
    width: int
    height: int
    stride: int
    clock: Row
    crowd: Crowd | None

    def __setattr__(self, name: str, value: Any) -> None:
        if value is not getattr(self, name, None):  # as it is after `world.food *= 2`
            raise AttributeError(f"write into the world's arrays, as in world.{name}[:] = values")

    @property
    def tick(self) -> int:
        """The ticks that have been completed."""
        return int(self.clock["tick"])

    def locate(self, x: Any, y: Any) -> Any:
        """The location of the cell at (x, y), which wrap."""
        return (x % self.width + 1) * self.stride + y % self.height + 1

    def coordinates(self, location: Any) -> tuple[Any, Any]:
        """The (x, y) of a location."""
        return location // self.stride - 1, location % self.stride - 1

    def neighbour(self, location: int, heading: int) -> int:
        """Where one step from there leads; the same location if a wall is in the way."""
        if not 0 <= location < self.blocked:
            raise IndexError("that location is not in the world")
        found = int(self.ahead[location, 1 + heading % N_HEADINGS])
        return int(location) if found == self.blocked else found

    def near(self, forager: Any, radius: int = 1) -> Any:
        """The other foragers within this many king's moves, walls or no walls, in their order of turns."""
        colony = forager._rows
        slots = _slots_near(colony.ground.bare_world, colony.crowd, forager.row, radius) if forager.died is None else ()
        return [colony.members[slot] for slot in slots]


FIELDS = tuple(World.__annotations__)


def _near_records(self: World, forager: Row, radius: int = 1) -> Any:
    return selection(self.crowd.foragers, slots_near(self, self.crowd, forager, radius))  # type: ignore[union-attr]


@kernel
def _slots_near(world: World, crowd: Crowd, forager: Row, radius: int) -> np.ndarray:
    return slots_near(world, crowd, forager, radius)


share_methods(World, near=_near_records)


class BareWorld(namedtuple("BareWorld", FIELDS), World):  # type: ignore[misc]
    """One with no layers. It has a name in this module, so that code compiled for it can be kept on disk."""

    __slots__ = ()


@cache
def world_class(layers: tuple[str, ...]) -> type:
    if not layers:
        return BareWorld
    return type("World", (namedtuple("World", FIELDS + layers), World), {"__slots__": ()})
