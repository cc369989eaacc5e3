"""The paper calls free-riding selfish. Whom does it cost?"""

from dataclasses import dataclass
from typing import Any

from mesa_models.core.intervals import relative_change
from mesa_models.core.measures import AMOUNT
from mesa_models.foraging import Event, ForagingModel, Freeze, Timeline
from mesa_models.foraging.events import with_role
from mesa_models.foraging.measures import RATE_TICKS
from mesa_models.plots import style
from mesa_models.studies.claims import MATTERS, OURS, Check, Claim, percent
from mesa_models.studies.foraging.colonies import Colonies, halfway, mean_or_nan, setting, tidy, treated
from mesa_models.studies.foraging.figures import TRIP_RATE, share_y
from mesa_models.studies.lab import Findings, Lab

FORTIETHS = (0, 4, 8, 12, 16, 20, 24, 28, 32, 34, 36, 38, 39, 40)  # of the colony who are made free-riders
WINDOWS = 10
LINES = {"dropper_trips": "a dropper", "free_rider_trips": "a free-rider", "colony_trips": "the colony's mean"}


class Recast(ForagingModel):
    """Measures trips since a `CastRoles`, by the role that each forager was given."""

    columns = (*ForagingModel.columns, "cast_as_free_riders", *LINES)
    column_kinds = dict.fromkeys(LINES, AMOUNT)
    cast: tuple[tuple[int, str, int], ...] = ()  # (identity, role, trips until then)
    cast_at = 0

    def _trips(self, *roles: str) -> float:
        trips = {forager.unique_id: forager.trips for forager in self.foragers} if self.cast else {}
        made = [trips[identity] - before for identity, role, before in self.cast if role in roles and identity in trips]
        return RATE_TICKS * mean_or_nan(made) / max(self.tick - self.cast_at, 1)

    @property
    def cast_as_free_riders(self) -> int:
        return sum(role == "free_rider" for _, role, _ in self.cast)

    @property
    def dropper_trips(self) -> float:
        return self._trips("dropper")

    @property
    def free_rider_trips(self) -> float:
        return self._trips("free_rider")

    @property
    def colony_trips(self) -> float:
        return self._trips("dropper", "free_rider")


@dataclass(frozen=True)
class CastRoles(Event):
    """Makes `count` foragers free-riders and the rest droppers, or with no count leaves them as they are.

    One who must change gets a copy of the table of a random member of its new role. Without a trail and
    both roles, nobody is cast.
    """

    count: int | None = None

    def fire(self, model: Any) -> tuple[int, int]:
        droppers, riders = with_role(model, "dropper"), with_role(model, "free_rider")
        if not (model.trail and droppers and riders):
            return model.population, 0
        extra = 0 if self.count is None else self.count - len(riders)
        leaving, joined = (droppers, riders) if extra > 0 else (riders, droppers)
        changed = [leaving[i] for i in model.rng.permutation(len(leaving))[: abs(extra)]]
        for forager in changed:
            forager.inherit(joined[model.rng.integers(len(joined))])
        cast = [(f.unique_id, (joined[0] if f in changed else f).role, f.trips) for f in (*droppers, *riders)]
        model.cast, model.cast_at = tuple(cast), model.tick
        return abs(extra), len(changed)


def run(lab: Lab) -> Findings:
    at, size = halfway(lab), setting(lab, "n_foragers")
    counts = sorted({size * part // 40 for part in FORTIETHS})
    events = {count: Timeline(Freeze(at), CastRoles(at, count)) for count in (None, *counts)}
    everyone = treated(lab, events, record="final", model=Recast, max_ticks=at + WINDOWS * setting(lab, "window"))
    runs = {count: c.only(c.ends.dropna(subset="colony_trips")) for count, c in everyone.items()}
    found = runs.pop(None)
    claims = _answers(found, runs, size)

    table = tidy(runs, [*LINES, "trail"], "free_riders")
    figure, (roles, colony, trail) = style.panels(1, 3, (4.4, 3.7), sharex=True)
    for look, (ax, (measure, label)) in enumerate(zip((roles, roles, colony), LINES.items(), strict=True)):
        style.band(ax, table[table["measure"] == measure], "free_riders", label, look)
        ax.set_ylabel(TRIP_RATE)
    share_y((roles, colony))
    style.band(trail, table[table["measure"] == "trail"], "free_riders", look=4)
    trail.set(ylabel="share of colonies that keep a trail", ylim=(-0.03, 1.03))
    for ax in (roles, colony, trail):
        ax.axvspan(
            *found.ends["cast_as_free_riders"].quantile([0.25, 0.75]).fillna(0),
            color=style.PALE,
            zorder=0,
            label="what colonies learn",
        )
        ax.set_xlabel(f"free-riders, of {size}")
    for ax in (roles, colony):
        style.legend(ax, below=4, ncols=2)
    caption = (
        "Halfway, learning stops, and foragers get copies of others' tables until that many are free-riders. A "
        f"free-rider's table may still make it drop once the trail fades. Trips are counted over the next {WINDOWS} "
        "windows; a forager's reward rises in step with them. The grey band holds the middle half of the numbers that "
        f"colonies reach by learning. {len(found)} of {len(everyone[None])} colonies had a trail and both roles "
        "halfway, and are used."
    )
    return Findings(table, figure, caption, claims)


def _answers(found: Colonies, runs: dict[int | None, Colonies], size: int) -> list[Claim]:
    gain = relative_change(found.ends["free_rider_trips"].to_numpy(), found.ends["dropper_trips"].to_numpy())
    cost = found.change_from(runs[0], "dropper_trips")
    loss = runs[size].change_from(runs[0], "colony_trips")
    best = max(runs, key=lambda count: runs[count].mean("colony_trips").mean)
    return [
        Claim(
            OURS,
            "Does a free-rider do better than a dropper?",
            f"In colonies as they have learned to be, its lead in trips is {percent(gain)}.",
            [Check("a free-rider's relative lead", gain, above=MATTERS)],
        ),
        Claim(
            OURS,
            "At the numbers that colonies reach, do free-riders cost the droppers much?",
            f"With {found.mean('cast_as_free_riders')} free-riders, a dropper's trips differ by {percent(cost)} from "
            "those with none.",
            [Check("relative change in a dropper's trips", cost, below=-MATTERS)],
        ),
        Claim(
            OURS,
            "Does a colony lose if all have free-riders' tables?",
            f"Its trips then differ by {percent(loss)} from those with no free-rider. It does best with {best} of "
            f"{size}.",
            [Check("relative change in the colony's trips", loss, below=-MATTERS)],
        ),
    ]
