"""How pheromone spreads and fades."""

from typing import Any, NamedTuple

import numpy as np

from mesa_models.core.bits import is_blank
from mesa_models.core.compiling import rule

SATURATED = np.float32(1)
FAINTEST = np.float32(0.001)
NOTHING = np.float32(0)
# Lines that start on a boundary of this many floats make `spread` a third faster.
VECTOR = 16
GLANCE = 2 * VECTOR  # cells looked at together, for any pheromone
STRIP = 2048  # cells updated together, rounded up to whole lines


class Walls(NamedTuple):
    """A neighbour that a wall hides counts as the cell's own value. Arrays are over locations, or empty."""

    is_open: np.ndarray  # 0 in a wall, else 1
    hidden: np.ndarray  # how many of its neighbours are
    corners: np.ndarray  # [pair]: a cell, and an open neighbour that two touching walls hide from it
    correction: np.ndarray  # scratch, for what that adds to the sum of its block


class Field(NamedTuple):
    """The grid, flattened into locations line by line, inside a border that mirrors its far side."""

    pheromone: np.ndarray  # [site, location], with `VECTOR` locations to spare at the end
    scratch: np.ndarray
    stride: int  # locations from one x to the next
    height: int
    walls: Walls


def aligned_pair(size: int) -> np.ndarray:
    memory = np.zeros(2 * size + VECTOR, np.float32)
    start = -(memory.ctypes.data // memory.itemsize) % VECTOR
    return memory[start : start + 2 * size].reshape(2, size)


def scratch_for(stride: int) -> np.ndarray:
    return aligned_pair(-(-STRIP // stride) * stride + 2 * VECTOR)


@rule
def spread(field: Field, evaporation_rate: float, dispersion_rate: float) -> None:
    """new = evaporation (old + dispersion (mean of the 8 neighbours - old)), then capped and floored."""
    block_share = evaporation_rate * dispersion_rate / 8
    # A cell is part of its own 3x3 block, so that much comes off its own share.
    own, block = np.float32(evaporation_rate * (1 - dispersion_rate) - block_share), np.float32(block_share)
    pheromone, scratch, stride, height, walls = field
    strip, size = scratch.shape[1] - 2 * VECTOR, pheromone.shape[1] - VECTOR
    for site in range(2):
        amounts = pheromone[site, :size]
        first, end = _lines_in_reach(amounts, stride)
        if len(walls.is_open):
            _allow_for_walls(amounts, walls, first, end)
        _mirror_border(amounts, stride, height, first, end)
        # Strips keep the work in the cache. Each is summed before the one before it, which it borders, is overwritten.
        for turn, start in enumerate(range(first, end + strip, strip)):
            if start < end:
                _sum_across(amounts[start - stride :], stride, scratch[turn % 2], min(strip, end - start))
            if turn:
                at, triples = start - strip, scratch[1 - turn % 2]
                if len(walls.is_open):
                    shielding = walls.is_open[at:], walls.correction[at:]
                    _blend(amounts[at:], triples, own, block, min(strip, end - at), shielding)
                else:
                    _blend(amounts[at:], triples, own, block, min(strip, end - at), None)


@rule
def _lines_in_reach(field: np.ndarray, stride: int) -> tuple[int, int]:
    """The start and end of the lines that have pheromone or border on any. The others stay blank."""
    inside, outside = stride, len(field) - stride
    first, end = inside, outside
    while first + GLANCE <= end and is_blank(field, first, GLANCE):
        first += GLANCE
    while first + GLANCE <= end and is_blank(field, end - GLANCE, GLANCE):
        end -= GLANCE
    if first >= end:
        return outside, outside
    if first <= inside + 2 * stride or end >= outside - 2 * stride:  # It may cross the edge.
        return inside, outside
    return (first // stride - 1) * stride, ((end - 1) // stride + 2) * stride


# These loops run from zero over slices of their own, which is what lets them be vectorised.


@rule
def _allow_for_walls(field: np.ndarray, walls: Walls, first: int, end: int) -> None:
    part, is_open, hidden, correction = (
        field[first:],
        walls.is_open[first:],
        walls.hidden[first:],
        walls.correction[first:],
    )
    for i in range(end - first):
        part[i] *= is_open[i]
        correction[i] = hidden[i] * part[i]
    for pair in range(len(walls.corners)):
        walls.correction[walls.corners[pair, 0]] -= field[walls.corners[pair, 1]]


@rule
def _sum_across(field: np.ndarray, stride: int, triples: np.ndarray, length: int) -> None:
    """Each cell from the second line of `field`, plus its neighbours in x, into `triples` from index `VECTOR`."""
    middle, right, triples = field[stride:], field[2 * stride :], triples[VECTOR:]
    for i in range(length):
        triples[i] = (field[i] + right[i]) + middle[i]


@rule
def _blend(field: np.ndarray, triples: np.ndarray, own: np.float32, block: np.float32, length: int, walls: Any) -> None:
    below, level, above = triples[VECTOR - 1 :], triples[VECTOR:], triples[VECTOR + 1 :]
    for i in range(length):
        total = level[i] + (below[i] + above[i])
        if walls is not None:
            total = (total + walls[1][i]) * walls[0][i]
        amount = own * field[i] + block * total
        amount = SATURATED if amount > SATURATED else amount
        field[i] = amount if amount >= FAINTEST else NOTHING


@rule
def _mirror_border(field: np.ndarray, stride: int, height: int, first: int, end: int) -> None:
    for start in range(first, end, stride):
        field[np.uint64(start)] = field[np.uint64(start + height)]
        field[np.uint64(start + height + 1)] = field[np.uint64(start + 1)]
    if first == stride:
        lowest, highest, beyond = field[stride:], field[end - stride :], field[end:]
        for i in range(stride):
            field[i], beyond[i] = highest[i], lowest[i]
