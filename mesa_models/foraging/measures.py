"""Roles, trip rates and what follows an event, all measured over the model's own windows."""

from dataclasses import dataclass, field
from math import inf, isnan, nan
from operator import itemgetter
from typing import NamedTuple

import numpy as np
import pandas as pd

from mesa_models.core.compiling import Row, kernel, rule
from mesa_models.core.measures import AMOUNT, SHARE, Measure
from mesa_models.foraging.colony import Colony
from mesa_models.foraging.state import Role

RATE_TICKS = 1000  # a trip rate counts trips per this many ticks
TRAIL_EFFICIENCY = 0.2
DIP_WINDOWS = 10
RECOVERED = 0.8  # of the earlier trip rate
DEAD = -1  # in the role log


def _waited_to_recover(rows: pd.DataFrame) -> pd.Series:
    """Since the latest event, for a colony that had a rate to get back to."""
    event_tick = rows["events_fired"].astype(str).str.extract(r".*\(at=(\d+)")[0].astype(float)
    return (rows["tick"] - event_tick).where(rows["dip"].notna())


MEASURES = {
    **dict.fromkeys(("population", "droppers", "free_riders", "naive_free_riders", "crafty_free_riders"), AMOUNT),
    **dict.fromkeys(("role_switches", "trip_rate", "efficiency"), AMOUNT),
    "dip": SHARE,
    "time_to_trail": Measure(0, waited=itemgetter("tick")),
    "recovery_time": Measure(0, waited=_waited_to_recover),
}


@rule
def role_of(forager: Row, tick: int, window: int) -> int:
    if tick - forager.born < window:
        return Role.UNDECIDED.value
    return Role.DROPPER.value if tick - forager.last_drop < window else Role.FREE_RIDER.value


@rule
def dropped_on_trail(forager: Row, window: int, trail_formed: float) -> bool:
    """Whether it still dropped a whole window after both the trail and itself had appeared."""
    return forager.last_drop >= max(trail_formed, float(forager.born)) + window


class Census(NamedTuple):
    droppers: int
    naive: int
    crafty: int


@kernel
def _count_roles(
    foragers: np.ndarray, order: np.ndarray, tick: int, window: int, trail_formed: float
) -> tuple[int, int, int]:
    droppers = naive = crafty = 0
    for slot in order:
        role = role_of(foragers[slot], tick, window)
        if role == Role.DROPPER.value:
            droppers += 1
        elif role == Role.FREE_RIDER.value:
            if dropped_on_trail(foragers[slot], window, trail_formed):
                crafty += 1
            else:
                naive += 1
    return droppers, naive, crafty


@kernel
def _close_window(
    foragers: np.ndarray, order: np.ndarray, tick: int, window: int, changed: np.ndarray
) -> tuple[int, int, int, int]:
    """Update each forager's rate and role, and list the slots whose role changed."""
    trips = forager_ticks = switches = n_changed = 0
    for slot in order:
        forager = foragers[slot]
        made, lived = forager.trips - forager.trips_before_window, min(tick - forager.born, window)
        trips, forager_ticks = trips + made, forager_ticks + lived
        forager.trips_before_window = forager.trips
        forager.trip_rate = RATE_TICKS * made / lived
        role = role_of(forager, tick, window)
        if role != forager.window_role:
            if forager.window_role != Role.UNDECIDED.value:
                forager.role_switches += 1
                switches += 1
            forager.window_role = role
            changed[n_changed] = slot
            n_changed += 1
    return trips, forager_ticks, switches, n_changed


@dataclass
class Aftermath:
    """One event: what it met, what it did, and how the trip rate fared."""

    tick: int
    event: str
    asked: int
    affected: int
    trail_before: bool
    droppers_before: int
    free_riders_before: int
    # The lower of the colony's and the survivors' own. Free-riders forage faster, so neither losing
    # them nor their taking over the dropping is in itself a failure.
    trip_rate_before: float
    dip: float = nan
    recovery_time: float = nan
    windows_seen: int = 0

    def observe(self, tick: int, trip_rate: float) -> None:
        if not self.trip_rate_before > 0 or isnan(trip_rate):
            return
        self.windows_seen += 1
        share = trip_rate / self.trip_rate_before
        if self.windows_seen == 1:
            self.dip = self.recovery_time = 0.0
        if self.windows_seen <= DIP_WINDOWS:
            self.dip = max(self.dip, 1 - share)
            if share < RECOVERED:
                self.recovery_time = nan
        if isnan(self.recovery_time) and share >= RECOVERED:
            self.recovery_time = float(tick - self.tick)


@dataclass
class Ledger:
    """Everything that has been measured so far. It holds only what JSON can."""

    window: int
    trip_rates: list[float] = field(default_factory=list)  # one for each closed window
    efficiency: float = nan
    trail_formed: float = inf
    role_switches: int = 0
    role_log: list[tuple[int, int, int]] = field(default_factory=list)  # (tick, identity, new role)
    aftermaths: list[Aftermath] = field(default_factory=list)
    # What those who died in the open window had added to it.
    trips_of_dead: int = 0
    ticks_of_dead: int = 0

    @property
    def window_end(self) -> int:
        return (len(self.trip_rates) + 1) * self.window

    def census(self, colony: Colony, tick: int) -> Census:
        return Census(*_count_roles(colony.foragers, colony.order, tick, self.window, self.trail_formed))

    def note_birth(self, forager: Row) -> None:
        self.role_log.append((forager.born, forager.unique_id, Role.UNDECIDED.value))

    def note_death(self, forager: Row, tick: int) -> None:
        self.trips_of_dead += forager.trips - forager.trips_before_window
        self.ticks_of_dead += tick - max(forager.born, self.window_end - self.window)
        self.role_log.append((tick, forager.unique_id, DEAD))

    def close_window(self, colony: Colony, round_trip: float) -> None:
        tick, changed = self.window_end, np.empty_like(colony.order)
        trips, ticks, switches, n_changed = _close_window(colony.foragers, colony.order, tick, self.window, changed)
        trips, ticks = trips + self.trips_of_dead, ticks + self.ticks_of_dead
        self.trips_of_dead = self.ticks_of_dead = 0
        trip_rate = RATE_TICKS * trips / ticks if ticks else nan
        self.trip_rates.append(trip_rate)
        self.efficiency = trip_rate * round_trip / RATE_TICKS
        if self.efficiency >= TRAIL_EFFICIENCY:
            self.trail_formed = min(self.trail_formed, float(tick))
        self.role_switches += switches
        roles = colony.columns["window_role"]
        for slot in changed[:n_changed].tolist():
            self.role_log.append((tick, colony.members[slot].unique_id, roles[slot]))
        for aftermath in self.aftermaths:
            aftermath.observe(tick, trip_rate)

    def roles_at(self, tick: int) -> dict[int, int]:
        """The role of each forager then alive, as of the last window that had closed."""
        roles = {identity: role for when, identity, role in self.role_log if when <= tick}
        return {identity: role for identity, role in roles.items() if role != DEAD}

    def role_raster(self, ticks: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Every identity so far, and its role at each of these rising ticks (`DEAD` if not alive)."""
        when, identity, role = np.array(self.role_log, np.int64).reshape(-1, 3).T
        identities, row = np.unique(identity, return_inverse=True)
        latest = np.full((len(identities), len(ticks) + 1), -1)
        np.maximum.at(latest, (row, np.searchsorted(ticks, when)), np.arange(len(when)))
        return identities, np.append(role, DEAD)[np.maximum.accumulate(latest[:, :-1], axis=1)]
