"""The torus, its two sites, and how pheromone spreads over it."""

from typing import NamedTuple

import numpy as np

from mesa_models.core.compiling import rule
from mesa_models.foraging.state import HEADINGS, Site

SITE_SIZE = 3
SATURATED = np.float32(1)
FAINTEST = np.float32(0.001)
NOTHING = np.float32(0)
# Lines that start on a boundary of this many floats make `spread` a third faster.
VECTOR = 16
STRIP = 2048  # cells updated together, rounded up to whole lines


class World(NamedTuple):
    """The grid, flattened into locations line by line, inside a border that mirrors its far side."""

    pheromone: np.ndarray  # [site, location]
    sites: np.ndarray  # [location]
    neighbours: np.ndarray  # [location, heading]: where one step leads, never onto the border
    scratch: np.ndarray
    width: int
    height: int
    stride: int  # locations from one x to the next

    def locate(self, x: int, y: int) -> int:
        return (x % self.width + 1) * self.stride + y % self.height + 1

    def coordinates(self, location: int) -> tuple[int, int]:
        return location // self.stride - 1, location % self.stride - 1

    def as_grid(self, values: np.ndarray) -> np.ndarray:
        """A view of an array over locations, indexed [..., x, y]."""
        return values.reshape(*values.shape[:-1], -1, self.stride)[..., 1:-1, 1 : self.height + 1]

    def place_site(self, site: Site, x: int, y: int) -> None:
        """Move a site, so that its lowest corner is at (x, y)."""
        self.sites[self.sites == site] = Site.NONE
        self.sites[[self.locate(x + dx, y + dy) for dx, dy in np.ndindex(SITE_SIZE, SITE_SIZE)]] = site

    def essence(self) -> tuple[np.ndarray, np.ndarray]:
        """The pheromone and the sites as grids: all that `restored_world` needs."""
        return self.as_grid(self.pheromone), self.as_grid(self.sites)


def restored_world(pheromone: np.ndarray, sites: np.ndarray) -> World:
    world = empty_world(*sites.shape)
    for ours, given in zip(world.essence(), (pheromone, sites), strict=True):
        ours[:] = given
    return world


def empty_world(width: int, height: int) -> World:
    stride = -(-(height + 2) // VECTOR) * VECTOR
    size = (width + 2) * stride
    sites = np.full(size, Site.NONE, np.uint8)
    neighbours = np.empty((size, len(HEADINGS)), np.uint32)
    scratch = _aligned_pair(-(-STRIP // stride) * stride + VECTOR)
    world = World(_aligned_pair(size), sites, neighbours, scratch, width, height, stride)
    x, y = np.arange(-1, width + 1)[:, None], np.arange(-1, stride - 1)
    for heading, (dx, dy) in enumerate(HEADINGS):
        neighbours[:, heading] = np.ravel(world.locate(x + dx, y + dy))  # type: ignore[arg-type]
    return world


def _aligned_pair(size: int) -> np.ndarray:
    memory = np.zeros(2 * size + VECTOR, np.float32)
    start = -(memory.ctypes.data // memory.itemsize) % VECTOR
    return memory[start : start + 2 * size].reshape(2, size)


def site_distance(dx: int, dy: int, width: int, height: int) -> int:
    """King's moves between the nearest cells of two sites at this offset; 0 if they overlap."""
    return max(0, *(min(d % size, -d % size) - SITE_SIZE + 1 for d, size in ((dx, width), (dy, height))))


@rule
def spread(world: World, evaporation_rate: float, dispersion_rate: float) -> None:
    """new = evaporation (old + dispersion (mean of the 8 neighbours - old)), then capped and floored."""
    block_share = evaporation_rate * dispersion_rate / 8
    # A cell is part of its own 3x3 block, so that much comes off its own share.
    own, block = np.float32(evaporation_rate * (1 - dispersion_rate) - block_share), np.float32(block_share)
    stride, strip = world.stride, world.scratch.shape[1] - VECTOR
    inner = world.pheromone.shape[1] - 2 * stride
    for site in range(2):
        _mirror_border(world.pheromone[site], stride, world.height)
    # Strips keep the work in the cache. Each is summed before the one before it, which it borders, is overwritten.
    strips = -(-inner // strip)
    for turn in range(2 * strips + 1):
        if turn < 2 * strips:
            site, start = int(turn >= strips), strip * (turn - strips * (turn >= strips))
            _sum_across(world.pheromone[site, start:], stride, world.scratch[turn % 2], min(strip, inner - start))
        if turn > 0:
            site, start = int(turn > strips), strip * (turn - 1 - strips * (turn > strips))
            field = world.pheromone[site, start + stride :]
            _blend(field, world.scratch[(turn - 1) % 2], own, block, min(strip, inner - start))


# These two loops run from zero over slices of their own, which is what lets them be vectorised.


@rule
def _sum_across(field: np.ndarray, stride: int, triples: np.ndarray, length: int) -> None:
    """Each cell from the second line of `field`, plus its neighbours in x, into `triples` from index 1."""
    middle, right, triples = field[stride:], field[2 * stride :], triples[1:]
    for i in range(length):
        triples[i] = (field[i] + right[i]) + middle[i]


@rule
def _blend(field: np.ndarray, below: np.ndarray, own: np.float32, block: np.float32, length: int) -> None:
    level, above = below[1:], below[2:]
    for i in range(length):
        amount = own * field[i] + block * (level[i] + (below[i] + above[i]))
        amount = SATURATED if amount > SATURATED else amount
        field[i] = amount if amount >= FAINTEST else NOTHING


@rule
def _mirror_border(field: np.ndarray, stride: int, height: int) -> None:
    last_line = len(field) - stride
    for start in range(stride, last_line, stride):
        field[np.uint32(start)] = field[np.uint32(start + height)]
        field[np.uint32(start + height + 1)] = field[np.uint32(start + 1)]
    first, last, beyond = field[stride:], field[last_line - stride :], field[last_line:]
    for i in range(stride):
        field[i], beyond[i] = last[i], first[i]
