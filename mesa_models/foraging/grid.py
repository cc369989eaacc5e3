"""The world as a Mesa grid, for Mesa's own queries and renderers."""

import copyreg
from random import Random
from typing import Any

from mesa.discrete_space import Cell, OrthogonalMooreGrid, PropertyLayer

from mesa_models.core import mesa_internals
from mesa_models.core.parameters import ParameterError
from mesa_models.foraging.ground import Ground


class _Cell(Cell):
    """A copy of it is the same cell of the grid's copy."""

    __slots__ = ()
    grid: Any = None  # set on the class that each grid derives, once its cells are connected

    def connect(self, *arguments: Any, **options: Any) -> None:
        if self.grid is not None:
            self.disconnect()
        super().connect(*arguments, **options)

    def disconnect(self, *arguments: Any) -> None:
        raise ParameterError("foragers do not follow cells' connections; for a wall, set cell.site = Site.WALL")

    def __reduce__(self) -> tuple[Any, ...]:
        return _cell_of, (self.grid, self.coordinate)

    def additions(self) -> dict[str, Any]:
        """What a user has put on it, apart from agents and layers."""
        added = {name: value for name, value in getattr(self, "__dict__", {}).items() if name != "neighborhood"}
        return added | {name: getattr(self, name) for name in ("properties", "capacity") if getattr(self, name)}


def _cell_of(grid: "ColonyGrid", coordinate: tuple[int, int]) -> Cell:
    return grid[coordinate]


class ColonyGrid(OrthogonalMooreGrid):
    """A grid whose layers are the world's own arrays, and whose cells follow the foragers."""

    def __init__(self, ground: Ground, random: Random) -> None:
        self._ground: Ground | None = None
        super().__init__((ground.width, ground.height), torus=True, random=random, cell_klass=_Cell)
        del copyreg.dispatch_table[self.cell_klass]  # Mesa's way would cut a cell off from its layers.
        self.cell_klass.grid, self._ground = self, ground
        self._shown: dict[Any, Cell] = {}
        for name in ground.layers:
            self.show_layer(name)

    def show(self, forager: Any) -> None:
        """Put the forager on the cell that its row names, or take a dead one off."""
        if (old := self._shown.pop(forager, None)) is not None:
            old.remove_agent(forager)
        if forager.died is None:
            self._shown[forager] = self[forager.coordinate]
            self._shown[forager].add_agent(forager)

    def show_layer(self, name: str, layer: PropertyLayer | None = None) -> None:
        assert self._ground
        values = self._ground.layers[name]
        super().add_property_layer(mesa_internals.layer_over(values, self, name, layer))

    def add_property_layer(self, layer: PropertyLayer) -> None:
        if self._ground is None:  # Mesa's own, of the empty cells
            return super().add_property_layer(layer)
        check_layer_name(layer.name)
        self._ground.add_layer(layer.name, layer.data)
        return self.show_layer(layer.name, layer)

    def remove_property_layer(self, property_name: str) -> None:
        assert self._ground
        self._ground.remove_layer(property_name)
        super().remove_property_layer(property_name)

    def __reduce__(self) -> tuple[Any, ...]:
        used = ((cell.coordinate, list(cell.agents), cell.additions()) for cell in self.all_cells)
        return type(self), (self._ground, self.random), ([cell for cell in used if cell[1] or cell[2]], self._shown)

    def __setstate__(self, state: Any) -> None:
        used, self._shown = state
        for coordinate, agents, additions in used:
            for agent in agents:
                self[coordinate].add_agent(agent)
            for name, value in additions.items():
                setattr(self[coordinate], name, value)


def check_layer_name(name: Any) -> None:
    """Mesa makes a layer an attribute of each cell, and of the grid."""
    taken = ("empty", "dimensions", "torus", "cell_klass")
    if isinstance(name, str) and (name in taken or hasattr(_Cell, name) or hasattr(ColonyGrid, name)):
        raise ParameterError(f"a layer needs a name that is not taken; got {name!r}")
