"""Estimates with 95% intervals."""

from math import nan, sqrt
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import ndtri, stdtrit

Z = float(ndtri(0.975))


class Estimate(NamedTuple):
    mean: float
    low: float
    high: float
    n: int

    def __str__(self) -> str:
        if not self.n:
            return "no data"
        interval = "" if np.isnan(self.low) or self.n == 1 else f" [{_short(self.low)}, {_short(self.high)}]"
        return _short(self.mean) + interval


def estimate(values: ArrayLike) -> Estimate:
    """The mean of independent values, NaNs left out: Wilson's interval for Booleans, else Student's."""
    values = np.asarray(values)
    if values.dtype == bool and values.size:
        share, n = float(values.mean()), values.size
        centre, half = share + Z**2 / (2 * n), Z * sqrt(share * (1 - share) / n + Z**2 / (4 * n**2))
        low, high = ((centre + sign * half) / (1 + Z**2 / n) for sign in (-1, 1))
        return Estimate(share, low if share > 0 else 0.0, high if share < 1 else 1.0, n)
    values = values.astype(float)
    values = values[~np.isnan(values)]
    n, mean = values.size, float(values.mean()) if values.size else nan
    half = float(stdtrit(n - 1, 0.975) * values.std(ddof=1) / sqrt(n)) if n > 1 else nan
    return Estimate(mean, mean - half, mean + half, n)


def difference(first: ArrayLike, second: ArrayLike) -> Estimate:
    """The first mean less the second, for independent samples, with Newcombe's combined interval."""
    a, b = estimate(first), estimate(second)
    gap = a.mean - b.mean
    low, high = (gap - np.hypot(a.mean - a.low, b.high - b.mean), gap + np.hypot(a.high - a.mean, b.mean - b.low))
    return Estimate(gap, float(low), float(high), a.n + b.n if a.n and b.n else 0)


def _short(number: float) -> str:
    return f"{number:,.0f}" if abs(number) >= 1000 else f"{round(number, 4) + 0.0:.3g}"
