"""Means and intervals over a sweep's replicates."""

import re
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from mesa_models.core.intervals import Estimate, estimate
from mesa_models.core.measures import SHARE, Measure
from mesa_models.core.model import Simulation
from mesa_models.core.parameters import ParameterError, unknown
from mesa_models.sweeps.plan import RUN_COLUMNS

TIMES = ("tick", "generation")
_ROW_NUMBERS = r"index|level_0|Unnamed: \d+"  # as pandas names an index that has become a column


def summarise(
    results: pd.DataFrame, measures: str | Sequence[str], by: str | Sequence[str] | None = None
) -> pd.DataFrame:
    """The mean of each measure with its 95% interval, in a row for each group and measure.

    The groups are by default those of the parameters that vary, and `by=[]` pools all the rows. A
    measure that is text gives the share of each of its values. Each run must have one row in a group,
    or the intervals would be too narrow: for a table of steps, add the time to `by`.

    `missing` counts the runs that have no value. `censored` counts those in which a time, such as
    `recovery_time`, had not come: they count for as long as they waited, so the mean is a lower bound.
    """
    results, groups, samples = grouped(results, measures, by)
    rows = []
    for key, group in results.groupby(groups, dropna=False, sort=False) if groups else [((), results)]:
        for name, sample in samples.items():
            found = estimate(sample.values_at(group.index), sample.kind)
            counts = len(group) - found.n, int(sample.censored[group.index].sum())
            rows.append((*key, name, *found, *counts))
    table = pd.DataFrame(rows, columns=[*groups, "measure", *Estimate._fields, "missing", "censored"])
    return table if rows else table.astype(dict(results.dtypes[groups]) | dict.fromkeys(Estimate._fields, float))


def shortfalls(summary: pd.DataFrame) -> list[str]:
    """In words, which of a summary's means lack runs, or have runs that were still waiting."""
    notes = []
    for measure, rows in summary.groupby("measure", sort=False) if {"missing", "censored"} <= set(summary) else ():
        missing, censored, total = rows["missing"].sum(), rows["censored"].sum(), (rows["n"] + rows["missing"]).sum()
        if missing:
            notes.append(f"{measure} has no value in {missing:,} of {total:,} rows, which are left out.")
        if censored:
            notes.append(f"{measure} had not come in {censored:,} of {total:,} rows, so its mean is a lower bound.")
    return notes


class Sample(NamedTuple):
    """One measure in every row. Where a time is `censored`, its value is how long the run had waited."""

    values: np.ndarray
    censored: np.ndarray
    kind: Measure | None

    def values_at(self, rows: Any) -> np.ndarray:
        """Times are cut at the shortest wait, past which some are unknown. Their mean is then Kaplan and Meier's."""
        values, censored = self.values[rows], self.censored[rows]
        return np.minimum(values, values[censored].min()) if censored.any() else values


def _sample_of(results: pd.DataFrame, name: str) -> Sample:
    column, kind = results[name], Simulation.measure_named(name)
    values = column.to_numpy() if column.dtype == bool else column.to_numpy(float, na_value=np.nan)
    if not (kind and kind.waited and column.isna().any()):
        return Sample(values, np.zeros(len(values), bool), kind)
    try:
        waited = kind.waited(results).to_numpy(float)
    except KeyError as error:
        raise ParameterError(
            f"{name} is NaN until it has come; keep the column {error}, to say how long runs waited"
        ) from None
    censored = np.isnan(values) & ~np.isnan(waited)
    return Sample(np.where(censored, waited, values), censored, kind)


def grouped(
    results: pd.DataFrame, measures: str | Sequence[str], by: str | Sequence[str] | None
) -> tuple[pd.DataFrame, list[str], dict[str, Sample]]:
    """The table with its rows numbered, the columns that give its groups, and each measure's values."""
    measures = [measures] if isinstance(measures, str) else list(measures)
    if levels := [name for name in results.index.names if name and name not in results]:
        results = results.reset_index(levels)
    groups = [] if by is None else [by] if isinstance(by, str) else list(by)
    for name in (*measures, *groups):
        if name not in results:
            raise unknown("column", name, results.columns)
    if by is None:
        groups = _varied_parameters(results, measures)
    _check_one_row_a_run(results, groups)
    samples = {}
    for name in measures:
        column = results[name]
        if pd.api.types.is_numeric_dtype(column):
            samples[name] = _sample_of(results, name)
            continue
        for value in sorted(column.dropna().unique()):
            has_it = (column == value).where(column.notna()).to_numpy(float if column.hasnans else bool)
            samples[f"{name} = {value}"] = Sample(has_it, np.zeros(len(column), bool), SHARE)
    return results.reset_index(drop=True), groups, samples


def _varied_parameters(results: pd.DataFrame, measures: list[str]) -> list[str]:
    """They stand before `condition` in a whole table. Any part of one still names them in its `attrs`."""
    columns, noted = list(results.columns), results.attrs.get("varied")
    start = columns.index("condition") if "condition" in columns else None
    if start is not None and (noted is None or tuple(columns[start : start + 3]) == RUN_COLUMNS):
        names = [name for name in columns[:start] if not re.fullmatch(_ROW_NUMBERS, str(name))] + (noted or [])
    elif noted is not None:
        names = noted
    elif others := [name for name in columns if name not in (*measures, *RUN_COLUMNS)]:
        raise ParameterError(
            f"this table does not say which columns are parameters; name them, as in by={others[0]!r}, or give "
            "by=[] to pool all its rows"
        )
    else:
        names = []
    names = [name for name in dict.fromkeys([*names, "rules_version"]) if name in results and name not in measures]
    groups = [name for name in names if results[name].nunique(dropna=False) > 1]
    lost = [name for name in noted or () if name not in groups and (name not in results or name in measures)]
    if start is not None:
        # Conditions that differ only in their own seeds have one run each, and belong together.
        could_differ = lost or (noted is None and ("replicate" not in results or results["replicate"].any()))
        is_pooled = could_differ and _varies_in_a_group(results, ["condition"], groups)
    else:
        is_pooled = bool(lost)
    if is_pooled:
        raise ParameterError(
            f"this table lacks {', '.join(lost) or 'a parameter'}, which varied, so its conditions would be pooled; "
            "keep that column, or name the groups in by (by=[] pools all the rows)"
        )
    return groups


def _check_one_row_a_run(results: pd.DataFrame, groups: list[str]) -> None:
    record, varied = results.attrs.get("record"), results.attrs.get("varied", [])
    times = [name for name in TIMES if name in results]
    if {"condition", "replicate"} <= set(results):
        run = ["condition", "replicate"]
    elif record == "final":
        return
    elif marks := [name for name in ("replicate", "seed") if name in results]:
        run = [*marks, *(name for name in ("condition", *varied) if name in results)]
    elif record == "agents" or (record == "steps" and not times):
        raise ParameterError("a run may have several rows in this table; keep its columns condition and replicate")
    else:
        run = []  # With nothing to tell runs apart, each group must be of one time.
    if results.duplicated(list({*groups, *run})).any() if run else _varies_in_a_group(results, times, groups):
        raise ParameterError(
            "a run has several rows in one group; pick one time, or add the time to by. In sweeps that were joined, "
            "add a column that tells them apart"
        )


def _varies_in_a_group(results: pd.DataFrame, names: list[str], groups: list[str]) -> bool:
    def count(columns: list[str]) -> int:
        return len(results.drop_duplicates(list(set(columns)))) if columns else 1

    return count([*groups, *names]) > count(groups)
