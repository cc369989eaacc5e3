"""The world as a Mesa grid, for Mesa's own queries and renderers."""

from random import Random

import numpy as np
from mesa.discrete_space import Cell, OrthogonalMooreGrid, PropertyLayer

from mesa_models.foraging.agents import Forager
from mesa_models.foraging.state import Site
from mesa_models.foraging.world import World


class GridView:
    """A grid whose layers are the world's own arrays, and whose cells follow the foragers."""

    def __init__(self, world: World, random: Random) -> None:
        self.grid = OrthogonalMooreGrid((world.width, world.height), torus=True, random=random)
        self._cells: dict[Forager, Cell] = {}
        self._add_layer("home_pheromone", world.as_grid(world.pheromone[Site.HOME]))
        self._add_layer("target_pheromone", world.as_grid(world.pheromone[Site.TARGET]))
        self._add_layer("site", world.as_grid(world.sites))

    def show(self, forager: Forager) -> None:
        """Put the forager on the cell that its row names, or take a dead one off."""
        if (old := self._cells.pop(forager, None)) is not None:
            old.remove_agent(forager)
        if forager.died is None:
            self._cells[forager] = self.grid[forager.coordinate]
            self._cells[forager].add_agent(forager)

    def _add_layer(self, name: str, values: np.ndarray) -> None:
        layer = PropertyLayer(name, self.grid.dimensions, values.dtype.type(0), values.dtype.type)
        # Mesa copies any array that it is handed, so swap the one that it made, whatever its name.
        storage = next(attribute for attribute, value in vars(layer).items() if value is layer.data)
        setattr(layer, storage, values)
        self.grid.add_property_layer(layer)
