"""A colony's state and its measures: the part of the model that foragers and events work on."""

from dataclasses import asdict, fields
from math import isinf, nan
from typing import Any

import numpy as np
import pandas as pd
from mesa.discrete_space import OrthogonalMooreGrid

from mesa_models.core.model import Simulation
from mesa_models.core.parameters import unknown
from mesa_models.foraging.colony import Colony
from mesa_models.foraging.grid import ColonyGrid, check_layer_name
from mesa_models.foraging.ground import Ground
from mesa_models.foraging.measures import TRAIL_EFFICIENCY, Aftermath, Ledger
from mesa_models.foraging.state import ROLE_NAMES, Role, Scheduler, Site
from mesa_models.foraging.terrain import centred_home, place_square
from mesa_models.foraging.world import World


class ColonyModel(Simulation):
    def setup(self) -> None:
        given = self.parameters
        origin = (0, 0) if given.terrain else centred_home(given.width, given.height, given.target_dx, given.target_dy)
        self.colony = Colony(Ground(self._sites_by_parameters(origin), origin), given.n_foragers)
        self.clock["learning"] = True
        self.ledger = Ledger(given.window)
        self._grid: ColonyGrid | None = None
        self.change()

    def _sites_by_parameters(self, home: tuple[int, int]) -> np.ndarray:
        given = self.parameters
        if given.terrain:
            return given.terrain.sites
        sites = np.full((given.width, given.height), Site.NONE, np.uint8)
        place_square(sites, Site.HOME, *home)
        place_square(sites, Site.TARGET, home[0] + given.target_dx, home[1] + given.target_dy)
        return sites

    def change(self, **values: Any) -> None:
        """For events: take on new values, and bring the sites, the scheduler and the foragers into line."""
        if values:
            self._replace_parameters(**values)
        given, sites = self.parameters, self.colony.ground.layers["site"]
        self.clock["scheduler"] = Scheduler[given.scheduler.upper()]
        if "terrain" in values:
            sites[:] = self._sites_by_parameters(self.home)
        elif values.keys() & {"target_dx", "target_dy"}:
            place_square(sites, Site.TARGET, self.home[0] + given.target_dx, self.home[1] + given.target_dy)
        for kind in self.colony.classes:
            for name, declared in self.colony.variables_of(kind).items():
                if declared.default in values and declared.mutation is None:
                    rows = self.colony.foragers
                    rows[name][rows["class_index"] == self.colony.classes.index(kind)] = declared.first_value(given)

    # State

    @property
    def clock(self) -> Any:
        return self.colony.ground.clock

    @property
    def tick(self) -> int:
        return int(self.colony.ground.clock["tick"])

    @property
    def learning(self) -> bool:
        return bool(self.clock["learning"])

    @property
    def foragers(self) -> list[Any]:
        """The living, in the sequential scheduler's order."""
        return [self.colony.members[slot] for slot in self.colony.order.tolist()]

    @property
    def home(self) -> tuple[int, int]:
        """The lowest corner of the home, where there is no terrain."""
        return self.colony.ground.origin

    @property
    def world(self) -> World:
        """What rules are given. It is good until the next birth, death or new layer."""
        return self.colony.world

    @property
    def pheromone(self) -> np.ndarray:
        """A writable view of both fields, indexed [site, x, y]."""
        return self.colony.ground.as_grid(self.colony.ground.pheromone)

    def layer(self, name: str) -> np.ndarray:
        """A writable view, indexed [x, y], of "site", "home_pheromone", "target_pheromone" or a layer of your own."""
        if name not in self.colony.ground.layers:
            raise unknown("layer", name, self.colony.ground.layers)
        return self.colony.ground.layers[name]

    def add_layer(self, name: str, values: Any = 0.0) -> None:
        """Give every cell a value, which rules find as `world.<name>[location]`, and which `grid` shows.

        Args:
            name: A word that is not yet taken.
            values: One number for every cell, or an array indexed [x, y]. The layer keeps its type, so write 1.0
                and not 1 for an amount.
        """
        check_layer_name(name)
        self.colony.ground.add_layer(name, values)
        if self._grid is not None:
            self._grid.show_layer(name)

    @property
    def grid(self) -> OrthogonalMooreGrid:
        """The world as a Mesa grid. It is slow to build, so that waits for its first use."""
        if self._grid is None:
            self._grid = ColonyGrid(self.colony.ground, self.random)
            self.show_on_grid(*self.foragers)
        return self._grid

    def show_on_grid(self, *foragers: Any) -> None:
        if self._grid is not None:
            for forager in foragers:
                self._grid.show(forager)

    # Measures

    @property
    def population(self) -> int:
        return len(self.colony.members)

    @property
    def droppers(self) -> int:
        return self.ledger.census(self.colony, self.tick).droppers

    @property
    def free_riders(self) -> int:
        census = self.ledger.census(self.colony, self.tick)
        return census.naive + census.crafty

    @property
    def naive_free_riders(self) -> int:
        return self.ledger.census(self.colony, self.tick).naive

    @property
    def crafty_free_riders(self) -> int:
        return self.ledger.census(self.colony, self.tick).crafty

    @property
    def role_switches(self) -> int:
        return self.ledger.role_switches

    @property
    def trip_rate(self) -> float:
        """Trips per forager per 1,000 ticks, over the last complete window."""
        return self.ledger.trip_rates[-1] if self.ledger.trip_rates else nan

    @property
    def efficiency(self) -> float:
        return self.ledger.efficiency

    @property
    def trail(self) -> bool:
        return self.efficiency >= TRAIL_EFFICIENCY

    @property
    def time_to_trail(self) -> float:
        return nan if isinf(self.ledger.trail_formed) else self.ledger.trail_formed

    @property
    def trail_before_event(self) -> bool:
        """Whether the latest event met a trail."""
        return bool(self.ledger.aftermaths) and self.ledger.aftermaths[-1].trail_before

    @property
    def dip(self) -> float:
        """The share of the trip rate that was lost, at worst, in the ten windows after the latest event."""
        return self.ledger.aftermaths[-1].dip if self.ledger.aftermaths else nan

    @property
    def recovery_time(self) -> float:
        """Ticks from the latest event until the rate was back at 80%; 0 if it held, NaN while it is down."""
        return self.ledger.aftermaths[-1].recovery_time if self.ledger.aftermaths else nan

    @property
    def event_log(self) -> pd.DataFrame:
        """One row for each event that has fired."""
        names = [field.name for field in fields(Aftermath) if field.name != "windows_seen"]
        log = pd.DataFrame(map(asdict, self.ledger.aftermaths), columns=names)
        return log.assign(changed_role=[len(self.role_changes(since=tick)) for tick in log["tick"]])

    def role_changes(self, since: int) -> pd.DataFrame:
        """The foragers who were droppers at that tick and are free-riders now, or the reverse."""
        then, now = self.ledger.roles_at(since), self.ledger.roles_at(self.tick)
        rows = [
            (identity, ROLE_NAMES[role], ROLE_NAMES[now[identity]])
            for identity, role in then.items()
            if role != Role.UNDECIDED and now.get(identity, role) != role
        ]
        return pd.DataFrame(rows, columns=["agent_id", "role_before", "role"])
