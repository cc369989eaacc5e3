"""The foraging model of Chandroth, Ramakrishnan and Chandrasekharan (2023), arXiv:2302.14778."""

from math import isnan, nan
from pathlib import Path
from statistics import fmean
from typing import Any, ClassVar, Self

from mesa_models.core import interrupts
from mesa_models.core.identity import refresh
from mesa_models.core.parameters import ParameterError
from mesa_models.foraging import aliases, checkpoint, loading, rules
from mesa_models.foraging.base import ColonyModel
from mesa_models.foraging.events import Event, SetParameter
from mesa_models.foraging.measures import MEASURES, Aftermath
from mesa_models.foraging.parameters import ForagingParameters
from mesa_models.foraging.running import MOST_WORK, run_ticks
from mesa_models.foraging.timeline import Timeline


class ForagingModel(ColonyModel):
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

    update_layers = rules.update_layers

    def setup(self) -> None:
        super().setup()
        given = self.parameters
        self.pending_events: list[Event] = list(given.events.events)
        self._repeats: dict[int, Event] = {}  # the next firing of each event that goes on, by its place in the log
        self.events_fired = str(Timeline())
        self._pace = interrupts.Pace(1, MOST_WORK)
        for _ in range(given.n_foragers):
            given.forager_class(self)

    # Running

    def _prepare_steps(self) -> None:
        # A bad edit is refused here, where the run can still go on once it is undone.
        self.colony.ground.survey()
        self.colony.check_classes()
        super()._prepare_steps()

    def _advance(self, until: int) -> None:
        try:
            while self.tick < until:
                self._fire_due_events()
                interrupts.pause()
                coming = (event.at or until for event in (*self.pending_events[:1], *self._repeats.values()))
                run_ticks(self, min(until, self.ledger.window_end, *coming), self._pace)
                if self.tick == self.ledger.window_end:
                    self.colony.ground.survey()
                    self.ledger.close_window(self.colony, self.colony.ground.round_trip)
        finally:
            if self._grid is not None:
                self.show_on_grid(*self.foragers)

    @classmethod
    def most_agents(cls, given: ForagingParameters) -> int:
        return given.most_foragers

    def _record(self) -> None:
        # The row at an event's tick shows what the event met; only the last row shows what it left.
        if self.finished:
            self._fire_due_events()
        super()._record()
        self._fire_due_events()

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
        self._plan_repeat(len(fired) - 1, event)

    def _plan_repeat(self, entry: int, event: Event) -> None:
        if (tick := event.next_tick()) is None or tick > self.duration:
            self._repeats.pop(entry, None)
        elif tick <= self.tick:
            raise ParameterError(f"{type(event).__name__}.next_tick must be after tick {self.tick:,}; got {tick}")
        else:
            self._repeats[entry] = event.timed(tick)

    def _fire_due_events(self) -> None:
        # An event that repeats keeps its one entry in the log.
        for entry, event in [pair for pair in self._repeats.items() if pair[1].at == self.tick]:
            with interrupts.held():
                aftermath, (asked, affected) = self.ledger.aftermaths[entry], event.fire(self)
                aftermath.asked, aftermath.affected = aftermath.asked + asked, aftermath.affected + affected
                self._plan_repeat(entry, event)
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

    @property
    def exploration_rate(self) -> float:
        """A newborn's. Assigning it restarts every forager's from that value."""
        return self.parameters.initial_exploration_rate

    @exploration_rate.setter
    def exploration_rate(self, rate: float) -> None:
        self.set_parameter("initial_exploration_rate", rate)

    # Copies and checkpoints

    def save(self, path: str | Path) -> None:
        """Write a checkpoint, from which `load` goes on exactly as this model would."""
        checkpoint.save(self, Path(path))

    @classmethod
    def load(
        cls, path: str | Path, forager_class: loading.Classes = None, *, allow_changed_rules: bool = False
    ) -> Self:
        """Open a checkpoint. It holds no code, so pass the `forager_class` that it was saved with.

        Any other classes in the colony are found by name among those defined, or in a list given here.
        It is refused if the rules have changed since, unless you `allow_changed_rules`.
        """
        return loading.load(cls, Path(path), forager_class, allow_changed_rules)

    def discard(self) -> None:
        self.colony.__dict__.clear()
        super().discard()

    def __getstate__(self) -> dict[str, Any]:
        return aliases.by_name(self, super().__getstate__())

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__.update(state)
        aliases.restore(self)
