"""The world's arrays, and what is worked out from its sites. Anyone may write to them between ticks."""

import keyword
from collections.abc import Mapping
from functools import cached_property
from math import nan
from typing import Any

import numpy as np

from mesa_models.core.compiling import kernel
from mesa_models.core.parameters import ParameterError
from mesa_models.foraging.crowd import Crowd
from mesa_models.foraging.field import VECTOR, Field, Walls, aligned_pair, scratch_for
from mesa_models.foraging.state import CLOCK, HEADINGS, N_HEADINGS, Site
from mesa_models.foraging.world import FIELDS, BareWorld, World, world_class

OUTSIDE = len(Site)  # the site of a location that is no cell
BUILT_IN_LAYERS = ("home_pheromone", "target_pheromone", "site")
NUMBERS = "biuf"  # the kinds of layer that compiled rules and checkpoints can hold


class Ground:
    def __init__(self, sites: np.ndarray, origin: tuple[int, int] = (0, 0)) -> None:
        """`sites` is indexed [x, y]. Home cells are counted from `origin`."""
        self.width, self.height = sites.shape
        self.origin = origin
        self.stride = -(-(self.height + 2) // VECTOR) * VECTOR
        self.blocked = (self.width + 2) * self.stride
        self.pheromone = aligned_pair(self.blocked + VECTOR)
        self.pheromone[:, self.blocked] = -np.inf
        self._site_bytes, self._surveyed = bytearray([OUTSIDE]) * (self.blocked + VECTOR), b""
        self.sites = np.frombuffer(self._site_bytes, np.uint8)
        self.ahead = np.full((self.blocked, N_HEADINGS + 2), self.blocked, np.uint32)
        self.cells = self.as_grid(np.arange(self.blocked, dtype=np.uint32)).ravel()
        self.clock = np.zeros(1, CLOCK)[0]
        self.own_layers: dict[str, np.ndarray] = {}  # over locations
        self.layers = dict(zip(BUILT_IN_LAYERS, map(self.as_grid, (*self.pheromone, self.sites)), strict=True))
        self.layers["site"][:] = sites
        self._walls = np.zeros(0, bool)
        self.bare_world: Any = self.world(None, with_layers=False)
        self.survey()

    def as_grid(self, values: np.ndarray) -> np.ndarray:
        """A view of an array over locations, indexed [..., x, y]."""
        lines = values[..., : self.blocked].reshape(*values.shape[:-1], -1, self.stride)
        return lines[..., 1:-1, 1 : self.height + 1]

    def world(self, crowd: Crowd | None, *, with_layers: bool = True) -> World:
        layers = {
            name: values for name, values in self.own_layers.items() if with_layers and _is_for_rules(name, values)
        }
        fields = (crowd if name == "crowd" else getattr(self, name) for name in FIELDS)
        return world_class(tuple(layers))(*fields, *layers.values())

    def between_cells(self) -> np.ndarray:
        """Where a layer has entries that stand for no cell. A rule that works on a whole layer can see them."""
        return np.flatnonzero(np.bincount(self.cells, minlength=len(self.sites)) == 0)

    def add_layer(self, name: str, values: Any) -> None:
        if not isinstance(name, str) or name in self.layers or hasattr(BareWorld, name):
            raise ParameterError(f"a layer needs a name that is not taken; got {name!r}")
        values = np.asarray(values)
        if values.shape not in ((), (self.width, self.height)):
            raise ParameterError(
                f"the layer {name} must be one value, or an array of shape {self.width, self.height}, indexed [x, y]; "
                f"got shape {values.shape}"
            )
        self.own_layers[name] = np.zeros(len(self.sites), values.dtype)
        self.layers[name] = self.as_grid(self.own_layers[name])
        self.layers[name][:] = values

    def remove_layer(self, name: str) -> None:
        if name in BUILT_IN_LAYERS:
            raise ParameterError(f"the layer {name} is part of the model, and cannot be removed")
        del self.own_layers[name], self.layers[name]

    # What follows from the sites

    def survey(self) -> bool:
        """Catch up with any edit to the sites. Returns whether the walls had changed."""
        if self._site_bytes == self._surveyed:
            return False
        sites = self.layers["site"]
        if sites.max() >= OUTSIDE:
            raise ParameterError(f"a site must be a Site, from 0 to {OUTSIDE - 1}; got {sites.max()}")
        self.sites[:], sites[:] = OUTSIDE, sites.copy()  # A rule may have written between the cells.
        self._surveyed = bytes(self._site_bytes)
        for name in ("homes", "round_trip"):
            vars(self).pop(name, None)
        walls, before = self.sites == Site.WALL, self._walls
        self._walls = walls
        if is_changed := not np.array_equal(walls, before):
            self._find_steps()
        return is_changed

    def _find_steps(self) -> None:
        x, y = np.ogrid[: self.width, : self.height]
        locate, is_wall = self.bare_world.locate, self._walls
        self.has_walls = bool(is_wall.any())
        steps = self.ahead.reshape(self.width + 2, self.stride, -1)[1:-1, 1 : self.height + 1]
        hidden, corners = np.zeros(len(is_wall) * self.has_walls, np.float32), [np.zeros((0, 2), int)]
        for heading, (dx, dy) in enumerate(HEADINGS):
            steps[..., 1 + heading] = there = locate(x + dx, y + dy)
            if self.has_walls:
                here = locate(x, y)
                squeezed = is_wall[locate(x + dx, y)] & is_wall[locate(x, y + dy)] & ~is_wall[there] & ~is_wall[here]
                steps[squeezed | is_wall[there], 1 + heading] = self.blocked
                hidden[here] += squeezed | is_wall[there]
                corners.append(np.column_stack([here[squeezed], there[squeezed]]))
        steps[..., 0], steps[..., -1] = steps[..., -2], steps[..., 1]
        masks, correction = aligned_pair(len(hidden)), aligned_pair(len(hidden))
        masks[:] = ~is_wall[: len(hidden)], hidden
        walls = Walls(masks[0], masks[1], np.concatenate(corners).astype(np.uint32), correction[0])
        self.field = Field(self.pheromone, scratch_for(self.stride), self.stride, self.height, walls)

    @cached_property
    def homes(self) -> list[list[int]]:
        """For each home cell, the locations of those in its column."""
        from_origin = np.roll(self.layers["site"] == Site.HOME, np.negative(self.origin), (0, 1))
        columns: dict[int, list[int]] = {}
        for x, y in (np.argwhere(from_origin) + self.origin).tolist():
            columns.setdefault(x, []).append(self.bare_world.locate(x, y))
        return [column for column in columns.values() for _ in column]

    @cached_property
    def round_trip(self) -> float:
        """Twice the shortest walk from a home to a target; NaN if there is none."""
        steps = _shortest_walk(self.ahead, self.sites.copy(), np.empty(self.blocked, np.uint32))
        return 2 * steps if steps else nan

    def nearest_open(self, location: int) -> int:
        """The closest cell that is no wall, as the crow flies."""
        x, y = self.bare_world.coordinates(location)
        for reach in 2 ** np.arange(12):
            dx, dy = np.mgrid[-reach : reach + 1, -reach : reach + 1].reshape(2, -1)
            around = self.bare_world.locate(x + dx, y + dy)[np.argsort(dx**2 + dy**2, kind="stable")]
            if not self._walls[around].all():
                return int(around[self._walls[around].argmin()])
        raise ParameterError("every cell is a wall, so the foragers have nowhere to stand")

    def __reduce__(self) -> tuple[Any, ...]:
        # A copy of a view would no longer be a view.
        return restored, (
            {name: self.layers[name] for name in BUILT_IN_LAYERS},
            self.own_layers,
            self.origin,
            self.clock.item(),
        )


def restored(
    built_in: Mapping[str, np.ndarray], own: Mapping[str, np.ndarray], origin: tuple[int, int], clock: tuple
) -> Ground:
    ground = Ground(np.full(built_in["site"].shape, Site.NONE, np.uint8), origin)
    for name, values in built_in.items():
        ground.layers[name][:] = values
    for name, values in own.items():
        ground.add_layer(name, ground.as_grid(values))
        ground.own_layers[name][:] = values
    for name, value in zip(CLOCK.names or (), clock, strict=True):
        ground.clock[name] = value
    return ground


def _is_for_rules(name: str, values: np.ndarray) -> bool:
    is_name = name.isidentifier() and not name.startswith("_") and not keyword.iskeyword(name)
    return is_name and values.dtype.kind in NUMBERS and values.dtype != np.float16


@kernel
def _shortest_walk(ahead: np.ndarray, sites: np.ndarray, queue: np.ndarray) -> int:
    """The steps from a home to a target, or 0, by a breadth-first search that marks its way in `sites`."""
    end = 0
    for location in range(len(queue)):
        if sites[location] == Site.HOME.value:
            queue[end] = location
            end += 1
    start = steps = 0
    while start < end:
        steps, start, frontier = steps + 1, end, queue[start:end]
        for location in frontier:
            for there in ahead[location]:
                if sites[there] == Site.TARGET.value:
                    return steps
                if sites[there] == Site.NONE.value:
                    sites[there], queue[end] = OUTSIDE, there
                    end += 1
    return 0
