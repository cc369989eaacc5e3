"""The foraging model in plain Mesa, sharing no code with the package: a check on it, and the speed baseline."""

from collections import defaultdict

import mesa
import numpy as np
from mesa.discrete_space import CellAgent, OrthogonalMooreGrid
from scipy import ndimage

DIRECTIONS = [(1, 0), (1, 1), (0, 1), (-1, 1), (-1, 0), (-1, -1), (0, -1), (1, -1)]
ACTIONS = [("drop", "home"), ("drop", "target"), ("follow", "home"), ("follow", "target"), ("wander", None)]
RING = np.array([[1, 1, 1], [1, 0, 1], [1, 1, 1]]) / 8


def level(amount):
    return 0 if amount == 0 else 1 if amount < 0.1 else 2 if amount < 0.25 else 3


class Ant(CellAgent):
    actions = ACTIONS

    def __init__(self, model):
        super().__init__(model)
        self.cell = model.grid[self.random.choice(sorted(model.sites["home"]))]
        self.heading = self.random.randrange(8)
        self.q = defaultdict(lambda: [0.0] * len(self.actions))
        self.fines = 0
        self.carrying, self.previous, self.exploration = False, None, 0.01
        self.since_drop = self.trips = self.drops = self.last_drop = 0

    def step(self):
        model, here, reward = self.model, self.cell.coordinate, -1
        if here in model.sites["home" if self.carrying else "target"]:
            if self.carrying:
                self.trips, reward = self.trips + 1, 10
            self.carrying, self.heading = not self.carrying, (self.heading + 4) % 8
        self.since_drop = min(self.since_drop + 1, 5)
        values = self.q[level(self.cell.home), level(self.cell.target), self.since_drop]
        if self.previous:
            reward, self.fines = reward - self.fines, 0
            old, action = self.previous
            old[action] += 0.2 * (reward + 0.5 * max(values) - old[action])
        explores = self.random.random() < self.exploration
        action = self.random.randrange(len(self.actions)) if explores else self.best(values)
        self.previous = values, action
        self.act(*self.actions[action])
        if model.steps % 100 == 0:
            self.exploration *= 0.01

    def act(self, verb, site):
        if verb == "drop":
            self.model.deposit(self.cell, site)
            self.since_drop, self.drops, self.last_drop = 0, self.drops + 1, self.model.steps
            return
        headings = [(self.heading + turn) % 8 for turn in (-1, 0, 1)]
        if self.model.walls:
            headings = [h for h in headings if self.model.is_open(self.cell.coordinate, DIRECTIONS[h])]
            if not headings:
                self.heading = (self.heading + 4) % 8
                return
        cells = [self.cell.connections[DIRECTIONS[heading]] for heading in headings]
        if verb == "wander":
            pick = self.random.randrange(len(cells))
        else:
            pick = self.best([1 if c.coordinate in self.model.sites[site] else getattr(c, site) for c in cells])
        self.heading, self.cell = headings[pick], cells[pick]

    def best(self, values):
        top = max(values)
        return self.random.choice([i for i, value in enumerate(values) if value == top])


class Punisher(Ant):
    actions = (*ACTIONS, ("punish", None))

    def act(self, verb, site):
        if verb != "punish":
            super().act(verb, site)
            return
        for other in self.cell.get_neighborhood(include_center=True).agents:
            if other is not self and other.since_drop == 5:
                other.fines += 5


class PlainForaging(mesa.Model):
    def __init__(
        self,
        n_foragers=40,
        size=30,
        offset=5,
        scheduler="sequential",
        max_ticks=100_000,
        text="",
        punishers=0,
        rng=None,
    ):
        super().__init__(rng=rng)
        self.scheduler, self.max_ticks, self.falling, self.size = scheduler, max_ticks, [], size
        self.grid = OrthogonalMooreGrid((size, size), torus=True, random=self.random)
        self.layers = [self.grid.create_property_layer(site, 0.0) for site in ("home", "target")]
        marks = {(x, y): mark for y, line in enumerate(reversed(text.split())) for x, mark in enumerate(line)}
        self.walls = {place for place in marks if marks[place] == "#"}
        self.sites = {
            name: {place for place in marks if marks[place] == name[0].upper()}
            or {(at + x, at + y) for x, y in np.ndindex(3, 3)}
            for name, at in (("home", 1), ("target", 1 + offset))
        }
        # For each direction and cell, the neighbour whose value counts.
        self.sources = (
            self.walls
            and np.moveaxis(
                [
                    [
                        [(x + dx, y + dy) if self.is_open((x, y), (dx, dy)) else (x, y) for y in range(size)]
                        for x in range(size)
                    ]
                    for dx, dy in DIRECTIONS
                ],
                -1,
                0,
            )
            % size
        )
        Ant.create_agents(self, n_foragers)
        Punisher.create_agents(self, punishers)
        self.datacollector = mesa.DataCollector(
            {
                "trips": lambda m: sum(m.agents.get("trips")),
                "free_riders": lambda m: sum(m.steps - ant.last_drop >= 1000 for ant in m.agents),
            }
        )

    def is_open(self, place, step):
        def wall(dx, dy):
            return ((place[0] + dx) % self.size, (place[1] + dy) % self.size) in self.walls

        return not (wall(0, 0) or wall(*step) or (wall(step[0], 0) and wall(0, step[1])))

    def deposit(self, cell, site):
        if self.scheduler == "parallel":
            self.falling.append((cell, site))
        else:
            setattr(cell, site, getattr(cell, site) + 0.2)

    def step(self):
        for layer in self.layers:
            if self.walls:
                around = layer.data[tuple(self.sources)].mean(axis=0)
            else:
                around = ndimage.convolve(layer.data, RING, mode="wrap")
            new = 0.99 * (layer.data + 0.04 * (around - layer.data))
            layer.data[:] = np.where(new < 0.001, 0, np.minimum(new, 1))
        (self.agents.shuffle_do if self.scheduler == "random" else self.agents.do)("step")
        while self.falling:
            cell, site = self.falling.pop()
            setattr(cell, site, getattr(cell, site) + 0.2)
        if self.steps % 1000 == 0:
            self.datacollector.collect(self)
        self.running = self.steps < self.max_ticks
