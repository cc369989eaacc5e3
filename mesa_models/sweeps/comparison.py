"""Each condition's difference from a control."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from mesa_models.core.intervals import Estimate, effect_size, paired_difference, unpaired_difference
from mesa_models.core.parameters import ParameterError, label, unknown
from mesa_models.sweeps.summary import grouped


def compare(
    results: pd.DataFrame, measure: str | Sequence[str], control: Any, by: str | Sequence[str] | None = None
) -> pd.DataFrame:
    """Each condition's mean less the control's, with a 95% interval, in a row for each group and measure.

    Args:
        results: A sweep's table, with one row for each run in a group.
        measure: A column, or several. One that is text gives the share of each of its values.
        control: The control's value of the first column in `by`, or of the only parameter that varies.
            Or else {column: value}, for one column or more.
        by: The columns that tell conditions apart; by default, the parameters that vary. Each condition
            is compared with the control that matches it in the columns that `control` does not name.

    Returns:
        The groups; `measure`; the difference's `mean`, `low` and `high`; `n`, the pairs or else the runs
        on both sides; `missing`, the runs that have no value or no partner; whether it is `paired`, as
        it is where most seeds are shared; `effect_size`, Hedges' g by both sides' mean variance; and
        `censored`, as in `summarise`.
    """
    named = list(control) if isinstance(control, Mapping) else []
    if by is not None:
        by = list(dict.fromkeys([*([by] if isinstance(by, str) else by), *named]))
    table, groups, samples = grouped(results, measure, by)
    if not named:
        if not groups or (by is None and len(groups) > 1):
            raise ParameterError(
                f"say which column the control is a value of, as in control={{'{(*groups, 'name')[0]}': ...}}"
            )
        control = {groups[0]: control}
    is_control = np.ones(len(table), bool)
    for name, value in control.items():
        if name not in groups:
            raise unknown("varied parameter", name, groups)
        is_control &= _matches(table[name], value)
    others = [name for name in groups if name not in control]
    strata = table.groupby(others or (lambda _: 0), dropna=False).ngroup().to_numpy()
    seeds = table["seed"] if "seed" in table else pd.Series(table.index)
    rows = []
    for key, group in table[~is_control].groupby(groups, dropna=False, sort=False):
        controls = np.flatnonzero(is_control & (strata == strata[group.index[0]]))
        if not len(controls):
            raise ParameterError(f"there is no control for {dict(zip(groups, map(label, key), strict=True))}")
        both = np.concatenate([group.index, controls])
        for name, sample in samples.items():
            values = pd.Series(sample.values_at(both), seeds.to_numpy()[both])
            found = _difference(values.iloc[: len(group)], values.iloc[len(group) :])
            rows.append((*key, name, *found, int(sample.censored[both].sum())))
    columns = [*groups, "measure", *Estimate._fields, "missing", "paired", "effect_size", "censored"]
    return pd.DataFrame(rows, columns=columns)


def _matches(column: pd.Series, value: Any) -> np.ndarray:
    if value is None:
        found = column.isna() | column.isin(["none", "None"])
    else:
        found = column.isin([label(value), str(label(value))])
    if not found.any():
        known = ", ".join(map(repr, column.drop_duplicates().head(8).tolist()))
        raise ParameterError(f"no run has {column.name} = {label(value)!r}; it has {known}")
    return found.to_numpy(bool)


def _difference(treated: pd.Series, control: pd.Series) -> tuple[Any, ...]:
    """Both are indexed by seed."""
    if treated.index.has_duplicates or control.index.has_duplicates:
        raise ParameterError("runs in one group share a seed, so they are not independent; add what varies to by")
    n_runs = len(treated) + len(control)
    paired = 2 * len(treated.index.intersection(control.index)) > min(len(treated), len(control))
    treated, control = treated.dropna(), control.dropna()
    if paired:
        treated, control = treated.align(control, "inner")
    first, second = treated.to_numpy(), control.to_numpy()
    found = (paired_difference if paired else unpaired_difference)(first, second)
    return *found, n_runs - len(first) - len(second), paired, effect_size(first, second)
