"""The foraging model of Chandroth, Ramakrishnan and Chandrasekharan (2023), arXiv:2302.14778."""

import time
from dataclasses import asdict, fields
from math import isinf, isnan, nan
from pathlib import Path
from statistics import fmean
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from mesa.agent import AgentSet
from mesa.discrete_space import OrthogonalMooreGrid

from mesa_models.core import interrupts
from mesa_models.core.compiling import explaining_rules
from mesa_models.core.identity import refresh
from mesa_models.core.model import Simulation
from mesa_models.core.numba_internals import handle_of
from mesa_models.core.parameters import ParameterError
from mesa_models.foraging import checkpoint
from mesa_models.foraging.agents import Forager, compiled_rules, states_of
from mesa_models.foraging.colony import Colony
from mesa_models.foraging.events import Event, SetParameter, Timeline
from mesa_models.foraging.grid import GridView
from mesa_models.foraging.loop import begin_tick_alone, tick_loop
from mesa_models.foraging.measures import MEASURES, TRAIL_EFFICIENCY, Aftermath, Ledger
from mesa_models.foraging.parameters import ForagingParameters
from mesa_models.foraging.state import CLOCK, ROLE_NAMES, Role, Scheduler, Site
from mesa_models.foraging.world import SITE_SIZE, empty_world, restored_world, site_distance

TURN_WORK = 50  # a forager's turn takes as long as this many cells' update
MOST_WORK = 10**9  # in one compiled call


class ForagingModel(Simulation):
    """Q-learning ants carry food home, lay pheromone trails, and some learn to ride on the others'.

    `ForagingModel.Parameters.describe()` lists the keywords.
    """

    Parameters = ForagingParameters
    parameters: ForagingParameters
    time_unit = "tick"
    columns: ClassVar[tuple[str, ...]] = (
        *("tick", "seed", "finished", "population", "droppers", "free_riders"),
        *("naive_free_riders", "crafty_free_riders", "role_switches"),
        *("trip_rate", "efficiency", "trail", "time_to_trail"),
        *("events_fired", "trail_before_event", "dip", "recovery_time"),
    )
    agent_columns = ("role", "kind", "trips", "drops", "born", "parent_id")
    headline_columns = ("trip_rate", "trail", "droppers", "free_riders")

    column_kinds = MEASURES
    parts_by = "events"

    def setup(self) -> None:
        given = self.parameters
        self.colony = Colony(given.n_foragers, states_of(given.forager_class))
        self.world = empty_world(given.width, given.height)
        self.home = (
            (given.width - SITE_SIZE - given.target_dx) // 2,
            (given.height - SITE_SIZE - given.target_dy) // 2,
        )
        self.world.place_site(Site.HOME, *self.home)
        self.clock = np.zeros(1, CLOCK)[0]
        self.clock["learning"] = True
        self.ledger = Ledger(given.window)
        self.pending_events: list[Event] = list(given.events.events)
        self.events_fired = str(Timeline())
        self._grid_view: GridView | None = None
        self._pace = interrupts.Pace(1, MOST_WORK)
        self.change()
        for _ in range(given.n_foragers):
            given.forager_class(self)

    # Running

    def _advance(self, until: int) -> None:
        try:
            while self.tick < until:
                self._fire_due_events()
                interrupts.pause()
                next_event = self.pending_events[0].at if self.pending_events else None
                self._run_ticks(min(until, self.ledger.window_end, next_event or until))
                self._close_window_if_due()
        finally:
            if self._grid_view:
                for forager in self.foragers:
                    self._grid_view.show(forager)

    @classmethod
    def most_agents(cls, given: ForagingParameters) -> int:
        return given.most_foragers

    def _record(self) -> None:
        # The row at an event's tick shows what the event met; only the last row shows what it left.
        if self.finished:
            self._fire_due_events()
        super()._record()
        self._fire_due_events()

    def _run_ticks(self, until: int) -> None:
        """Run towards that tick: by one in Python, and compiled, by as many as Ctrl-C can wait for."""
        colony, world, record, rng = self.colony, self.world, self.parameters.as_record, self.rng
        order, turns = colony.order, colony.order.copy()
        if compiled := compiled_rules(self):
            rules, n_states = compiled
            run = tick_loop(rules, self.parameters.can_drop, refresh(*rules))
            work = len(world.sites) + TURN_WORK * len(order)
            first, started = self.tick, time.perf_counter()
            until, handle = min(until, first + 1 + self._pace.size // work), handle_of(rng)
            with explaining_rules():
                run(until, colony.foragers, order, turns, colony.tables, n_states, world, record, self.clock, handle)
            self._pace.note((until - first) * work, started)
            return
        refresh(*self.agents_by_type)
        begin_tick_alone(world, record, self.clock, order, turns, handle_of(rng))
        foragers = AgentSet([colony.members[slot] for slot in turns.tolist()], random=self.random)
        with explaining_rules():
            foragers.do(_if_alive, "step")
        foragers.do(_if_alive, "advance")
        self.clock["tick"], self.clock["mid_tick"] = self.tick + 1, False

    def _close_window_if_due(self) -> None:
        if self.tick == self.ledger.window_end:
            given = self.parameters
            distance = site_distance(given.target_dx, given.target_dy, given.width, given.height)
            self.ledger.close_window(self.colony, round_trip=2 * distance)

    # Events

    def apply(self, event: Event) -> None:
        """Fire an event now, whatever its `at`. The run goes on as if it had been scheduled."""
        if not isinstance(event, Event):
            raise ParameterError(f"apply takes one event, such as Death(count=5); got {event!r}")
        event = event.timed(self.tick)
        self.parameters.check_event(event)
        refresh(type(event))
        with interrupts.held():
            self._fire(event)

    def _fire(self, event: Event) -> None:
        before, met = self.foragers, (self.trail, self.droppers, self.free_riders)
        asked, affected = event.fire(self)
        rates = [forager.trip_rate for forager in before if forager.died is None and not isnan(forager.trip_rate)]
        baseline = min(fmean(rates), self.trip_rate) if rates else nan
        self.ledger.aftermaths.append(Aftermath(self.tick, str(event), asked, affected, *met, baseline))
        fired = [aftermath.event for aftermath in self.ledger.aftermaths]
        self.events_fired = f"Timeline({', '.join(fired)})" if len(fired) > 1 else fired[0]

    def _fire_due_events(self) -> None:
        while self.pending_events and self.pending_events[0].at == self.tick:
            self.apply(self.pending_events.pop(0))

    def branch(self, *events: Event) -> Self:
        """An independent copy that meets these events too: at their `at`, or without one, now."""
        timeline = Timeline.of([e.timed(self.tick) if isinstance(e, Event) and e.at is None else e for e in events])
        for event in timeline.events:
            self.parameters.check_event(event)
            if (event.at or 0) < self.tick:
                raise ParameterError(f"events: at must not be before the present tick, {self.tick:,}; got {event}")
        twin = super().branch()
        twin.pending_events = list(Timeline(*twin.pending_events, *timeline.events).events)
        twin._fire_due_events()
        return twin

    @classmethod
    def common_time(cls, given: ForagingParameters) -> int:
        first = min((event.at or 0 for event in given.events.events), default=given.max_ticks)
        return max(first - 1, 0) // given.ticks_per_step * given.ticks_per_step

    def part_with(self, value: Any) -> None:
        self._replace_parameters(events=value)
        self.__dict__["initial_parameters"] = self.parameters
        self.pending_events = list(self.parameters.events.events)

    def set_parameter(self, name: str, value: Any) -> None:
        if name == "ticks_per_step":
            super().set_parameter(name, value)
        else:
            self.apply(SetParameter(name=name, value=value))

    def change(self, **values: Any) -> None:
        """For events: take on new values, and bring the target and the scheduler into line."""
        if values:
            self._replace_parameters(**values)
        home_x, home_y = self.home
        self.world.place_site(Site.TARGET, home_x + self.parameters.target_dx, home_y + self.parameters.target_dy)
        self.clock["scheduler"] = Scheduler[self.parameters.scheduler.upper()]

    # State

    @property
    def tick(self) -> int:
        return int(self.clock["tick"])

    @property
    def learning(self) -> bool:
        return bool(self.clock["learning"])

    @property
    def exploration_rate(self) -> float:
        """A newborn's. Assigning it restarts every forager's from that value."""
        return self.parameters.initial_exploration_rate

    @exploration_rate.setter
    def exploration_rate(self, rate: float) -> None:
        self.set_parameter("initial_exploration_rate", rate)

    @property
    def foragers(self) -> list[Forager]:
        """The living, in the sequential scheduler's order."""
        return [self.colony.members[slot] for slot in self.colony.order.tolist()]

    @property
    def pheromone(self) -> np.ndarray:
        """A writable view of both fields, indexed [site, x, y]."""
        return self.world.as_grid(self.world.pheromone)

    @property
    def grid(self) -> OrthogonalMooreGrid:
        """The world as a Mesa grid. It is slow to build, so that waits for its first use."""
        if self._grid_view is None:
            view = GridView(self.world, self.random)
            for forager in self.foragers:
                view.show(forager)
            self._grid_view = view
        return self._grid_view.grid

    def show_on_grid(self, forager: Forager) -> None:
        if self._grid_view:
            self._grid_view.show(forager)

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

    # Copies and checkpoints

    def save(self, path: str | Path) -> None:
        """Write a checkpoint, from which `load` goes on exactly as this model would."""
        checkpoint.save(self, Path(path))

    @classmethod
    def load(
        cls, path: str | Path, forager_class: type[Forager] | None = None, *, allow_changed_rules: bool = False
    ) -> Self:
        """Open a checkpoint. It holds no code, so pass the `forager_class` that it was saved with.

        It is refused if the rules have changed since, unless you `allow_changed_rules`.
        """
        return checkpoint.load(cls, Path(path), forager_class, allow_changed_rules)

    def discard(self) -> None:
        self.colony.__dict__.clear()
        super().discard()

    def __getstate__(self) -> dict[str, Any]:
        # Not every Mesa can copy a grid, and its layers would no longer be the world's arrays.
        return vars(self) | {"_grid_view": None, "world": self.world.essence()}

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__.update(state, world=restored_world(*state["world"]), clock=np.array([state["clock"]])[0])


def _if_alive(forager: Forager, method: str) -> None:
    if forager.died is None:
        getattr(forager, method)()
