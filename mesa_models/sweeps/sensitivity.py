"""Sobol sensitivity indices, by SALib."""

from typing import Any

import numpy as np
import pandas as pd

from mesa_models.core.model import Simulation
from mesa_models.core.parameters import ParameterError, unknown
from mesa_models.sweeps.designs import MAX_ROWS, Bounds, check_bounds, scaled
from mesa_models.sweeps.running import sweep


def sobol_indices(
    model: type[Simulation], bounds: Bounds, measure: str, n: int = 256, *, seed: int = 0, **options: Any
) -> pd.DataFrame:
    """The share of a final measure's variance that each parameter explains, with 95% intervals.

    "first order" is its share alone, and "total" includes its interactions. This sweeps
    n x (parameters + 2) rows, with `options` passed to `sweep`. The variance between replicates
    inflates every total index, so ask for enough replicates that their mean is steady.
    """
    from SALib.analyze import sobol as analysis  # slow to import
    from SALib.sample import sobol as sampling

    check_bounds(model, bounds, n)
    if n < 2 or n & (n - 1) or n * (len(bounds) + 2) > MAX_ROWS:
        raise ParameterError(f"n must be a power of two that gives at most {MAX_ROWS:,} rows; got {n}")
    if measure not in model.columns:
        raise unknown("measure", measure, model.columns)
    if taken := {"record", "load"} & options.keys():
        raise ParameterError(f"sobol_indices needs each run's final row, so it takes no {min(taken)}")
    names = list(bounds)
    problem = {"num_vars": len(names), "names": names, "bounds": [[0, 1]] * len(names)}
    design = scaled(model, bounds, sampling.sample(problem, n, calc_second_order=False, seed=seed))
    results = sweep(model, design, seed=seed, record="final", **options)
    if not pd.api.types.is_numeric_dtype(results[measure]) or not np.isfinite(results[measure].astype(float)).all():
        raise ParameterError(f"measure must be a finite number in every run, and {measure} is not")
    outputs = design.join(results.groupby(names)[measure].mean(), on=names)[measure].to_numpy(float)
    outputs = outputs / (np.abs(outputs).max() or 1)  # so that no square overflows
    if np.ptp(outputs) < 1e-12:
        raise ParameterError(f"{measure} is the same in every run, so there is no variance to explain")
    found = analysis.analyze(problem, outputs, calc_second_order=False, seed=seed + 1)
    rows = [
        (name, order, found[key][i], found[key][i] - found[f"{key}_conf"][i], found[key][i] + found[f"{key}_conf"][i])
        for i, name in enumerate(names)
        for order, key in (("first order", "S1"), ("total", "ST"))
    ]
    return pd.DataFrame(rows, columns=["parameter", "order", "index", "low", "high"])
