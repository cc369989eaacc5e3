"""The runs that the foraging studies share, and how they are compared."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from math import nan
from statistics import fmean
from typing import Any, Self, TypeVar

import pandas as pd

from mesa_models.core.intervals import Estimate, estimate, relative_change
from mesa_models.core.measures import SHARE, SIGNED
from mesa_models.core.parameters import ParameterError
from mesa_models.foraging import Death, Event, Forager, ForagingModel, Timeline
from mesa_models.foraging.measures import RECOVERED
from mesa_models.foraging.state import Role
from mesa_models.studies.claims import NO_DATA
from mesa_models.studies.foraging.readings import WAYS, Reading
from mesa_models.studies.lab import Lab
from mesa_models.sweeps import compare, summarise

Key = TypeVar("Key")
ONE_FORAGER = 1  # the least difference in a count that matters


class Observed(ForagingModel):
    """Adds the measures that only the studies need. Those of the children and the converted are in the last row."""

    columns = (*ForagingModel.columns, "droppers_trip_rate", "converted", "children_riding", "children_lead")
    column_kinds = dict.fromkeys(("converted", "children_riding"), SHARE) | {"children_lead": SIGNED}

    @property
    def droppers_trip_rate(self) -> float:
        order, rows = self.colony.order, self.colony.foragers
        return mean_or_nan(rows["trip_rate"][order][rows["window_role"][order] == Role.DROPPER.value].tolist())

    @property
    def converted(self) -> float:
        """The share of the free-riders that survived the event who have become droppers."""
        if not (self.finished and self.ledger.aftermaths):
            return nan
        then = self.ledger.roles_at(self.ledger.aftermaths[-1].tick)
        return mean_or_nan([f.role == "dropper" for f in self.foragers if then.get(f.unique_id) == Role.FREE_RIDER])

    @property
    def children_riding(self) -> float:
        return mean_or_nan([child.role == "free_rider" for child in self._at_end() if child.born])

    @property
    def children_lead(self) -> float:
        """The children's trip rate less the old droppers', as a share of theirs."""
        elders = mean_or_nan([f.trip_rate for f in self._at_end() if not f.born and f.role == "dropper"])
        return mean_or_nan([child.trip_rate for child in self._at_end() if child.born]) / (elders or nan) - 1

    def _at_end(self) -> list[Forager]:
        return self.foragers if self.finished else []


def mean_or_nan(values: list[Any]) -> float:
    return fmean(values) if values else nan


def reading_of(lab: Lab) -> Reading:
    return WAYS[lab.settings.reading or "table"]


def setting(lab: Lab, name: str) -> Any:
    return lab.settings.values.get(name, ForagingModel.Parameters.model_fields[name].default)


def halfway(lab: Lab) -> int:
    """The tick of every event: the end of a window, so that roles and rates are fresh."""
    length, window = setting(lab, "max_ticks"), setting(lab, "window")
    if length < 4 * window:
        raise ParameterError(f"the studies need max_ticks of at least four windows, {4 * window:,}; got {length:,}")
    lab.usage.applied.add("max_ticks")
    return length // 2 // window * window


@dataclass(frozen=True)
class Colonies:
    """The runs of one condition. Conditions share their seeds, so they are the same colonies up to an event."""

    model: type[ForagingModel]
    keywords: dict[str, Any]
    halfway: int
    steps: pd.DataFrame

    @cached_property
    def ends(self) -> pd.DataFrame:
        return self.steps.drop_duplicates("seed", keep="last")

    def __len__(self) -> int:
        return len(self.ends)

    def mean(self, measure: str) -> Estimate:
        return estimate(self.ends[measure], self.model.measure_named(measure))

    def only(self, rows: pd.DataFrame) -> Self:
        """The colonies that these rows are of."""
        return replace(self, steps=self.steps[self.steps["seed"].isin(rows["seed"])])

    def established(self) -> Self:
        """The colonies that had a trail and a free-rider halfway."""
        return self.only(self.steps[(self.steps["tick"] == self.halfway) & (self.steps["riders_on_trail"] > 0)])

    def left_out(self) -> str:
        if missing := len(self) - len(self.established()):
            return f"{missing} of {len(self)} colonies had no trail or no free-rider halfway, and are left out."
        return f"All {len(self)} colonies had a trail and a free-rider halfway."

    def less(self, control: "Colonies", measure: str) -> Estimate:
        """The mean difference from a control, colony by colony."""
        if not (len(self) and len(control)):
            return NO_DATA
        both = pd.concat([self.ends.assign(is_control=False), control.ends.assign(is_control=True)])
        found = compare(both, measure, {"is_control": True}, "is_control")
        return Estimate(*next(found[list(Estimate._fields)].itertuples(index=False)))

    def change_from(self, control: "Colonies", measure: str) -> Estimate:
        """The same, as a share of the control's mean."""
        ours, theirs = (colonies.ends.set_index("seed")[measure].dropna() for colonies in (self, control))
        return relative_change(*(side.to_numpy() for side in ours.align(theirs, "inner")))

    def median(self, *measures: str) -> ForagingModel:
        """The middle colony by these measures at the end, made again. It has not yet run."""
        seed = self.ends.sort_values([*measures, "trip_rate"])["seed"].iloc[len(self) // 2]
        return self.model.seeded(int(seed), self.keywords)


def conditions(
    lab: Lab,
    design: Mapping[Key, dict[str, Any]],
    record: str = "steps",
    model: type[ForagingModel] = Observed,
    replicates: int | None = None,
    **own: Any,
) -> dict[Key, Colonies]:
    """Fifty colonies for each row, in one sweep, which runs what rows have in common once."""
    own = {"ticks_per_step": setting(lab, "window")} | own
    rows = list({repr(row): row for row in design.values()}.values())
    runs = lab.sweep(model, rows, replicates or lab.size(50, 4), record, paired=True, **own)
    # Without a trail there is nothing to ride on.
    runs = runs.assign(riders_on_trail=runs["free_riders"] * runs["trail"], perturbed=runs["dip"] > 1 - RECOVERED)
    kind, at = lab.model(model), halfway(lab)
    return {
        key: Colonies(kind, lab.keywords(kind, row, **own) | row, at, runs[runs["condition"] == rows.index(row)])
        for key, row in design.items()
    }


def untouched(lab: Lab, **own: Any) -> Colonies:
    """Colonies whose only event is the death of nobody, which gives them a dip to set beside others'."""
    return treated(lab, {"": Death(halfway(lab), count=0)}, **own)[""]


def treated(lab: Lab, events: Mapping[Key, Event | Timeline], **options: Any) -> dict[Key, Colonies]:
    return conditions(lab, {key: {"events": event} for key, event in events.items()}, **options)


def scan(lab: Lab, name: str, values: Iterable[float]) -> dict[float, Colonies]:
    """The last step of colonies at each value of a parameter."""
    return conditions(lab, {value: {name: value} for value in values}, "final")


def established(everyone: Mapping[Key, Colonies]) -> dict[Key, Colonies]:
    return {key: colonies.established() for key, colonies in everyone.items()}


def tidy(
    runs: Mapping[Any, Colonies], measures: list[str], name: str = "condition", *, over_time: bool = False
) -> pd.DataFrame:
    """A summary of each condition: of its last step, or of each."""
    parts = {
        key: summarise(colonies.steps, measures, "tick") if over_time else summarise(colonies.ends, measures, [])
        for key, colonies in runs.items()
    }
    return pd.concat(parts, names=[name]).reset_index(name).reset_index(drop=True)
