"""Means and intervals over a sweep's replicates."""

from collections.abc import Sequence

import pandas as pd

from mesa_models.core.intervals import Estimate, estimate
from mesa_models.core.parameters import ParameterError, unknown


def varied_parameters(results: pd.DataFrame) -> list[str]:
    """The parameters that take more than one value in a sweep's table."""
    names = results.columns[: results.columns.get_loc("condition")] if "condition" in results else []
    return [name for name in names if results[name].nunique(dropna=False) > 1]


def summarise(
    results: pd.DataFrame, measures: str | Sequence[str], by: str | Sequence[str] | None = None
) -> pd.DataFrame:
    """The mean of each measure with its 95% interval, in a row for each group and measure.

    The groups are by default those of the parameters that vary. A measure that is text gives the
    share of each of its values. Each run must have one row in a group, or the intervals would be
    too narrow: for a table of steps, add the time to `by`.
    """
    measures = [measures] if isinstance(measures, str) else list(measures)
    groups = varied_parameters(results) if by is None else [by] if isinstance(by, str) else list(by)
    for name in (*measures, *groups):
        if name not in results:
            raise unknown("column", name, results.columns)
    if {"condition", "replicate"} <= set(results) and results.duplicated(
        list({*groups, "condition", "replicate"})
    ).any():
        raise ParameterError("a run has several rows in one group; pick one time, or add the time to by")
    values = {}
    for name in measures:
        if pd.api.types.is_numeric_dtype(results[name]):
            values[name] = results[name].to_numpy()
        else:
            values |= {
                f"{name} = {v}": (results[name] == v).to_numpy() for v in sorted(results[name].dropna().unique())
            }
    members = results.reset_index(drop=True).groupby(groups or (lambda _: 0), dropna=False, sort=False)
    rows = [
        (*(key if groups else ()), name, *estimate(column[group.index]))
        for key, group in members
        for name, column in values.items()
    ]
    return pd.DataFrame(rows, columns=[*groups, "measure", *Estimate._fields])
