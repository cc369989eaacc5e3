"""Estimates with 95% intervals."""

from math import isnan, nan, sqrt
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import betaincinv, gammaincinv, ndtri, stdtrit

from mesa_models.core.measures import AMOUNT, SHARE, SIGNED, Measure

Z = float(ndtri(0.975))


class Estimate(NamedTuple):
    mean: float
    low: float
    high: float
    n: int

    def __str__(self) -> str:
        if not self.n:
            return "no data"
        if np.isnan(self.low) or self.n == 1:
            return _short(self.mean)
        # As many digits as it takes to tell the ends apart.
        more = next((more for more in range(8) if _short(self.low, more) != _short(self.high, more)), 0)
        return f"{_short(self.mean, more)} [{_short(self.low, more)}, {_short(self.high, more)}]"


def estimate(values: ArrayLike, kind: Measure | None = None) -> Estimate:
    """The mean of independent values, NaNs left out: Wilson's interval for yes or no, else Student's.

    It is kept within the range of its `kind`, or of the kind that the values show. Values that are
    all alike cannot show how others might differ, and so have no interval.
    """
    values = np.asarray(values).astype(float)
    values = values[~np.isnan(values)]
    n, mean = values.size, float(values.mean()) if values.size else nan
    if kind is None or (n and not kind.low <= values.min() <= values.max() <= kind.high):
        kind = _kind_shown_by(values)
    if n and (kind.low, kind.high) == (0, 1) and np.isin(values, (0, 1)).all():
        return Estimate(mean, _lowest_share(int(values.sum()), n), 1 - _lowest_share(n - int(values.sum()), n), n)
    half = float(stdtrit(n - 1, 0.975) * values.std(ddof=1) / sqrt(n)) if n > 1 and np.ptp(values) else nan
    return Estimate(mean, max(mean - half, kind.low), min(mean + half, kind.high), n)


def _kind_shown_by(values: np.ndarray) -> Measure:
    """A few values may all be positive by chance, but seldom six, and they never end at exactly 0 or 1."""
    if not values.size or values.min() < 0 or (values.size < 6 and values.min() != 0 and values.max() != 1):
        return SIGNED
    return SHARE if values.max() <= 1 else AMOUNT


def _lowest_share(count: int, n: int) -> float:
    """Wilson's limit is too high for the smallest counts, where Brown, Cai and DasGupta take Poisson's."""
    if not count:
        return 0.0
    share = count / n
    wilson = (share + Z**2 / (2 * n) - Z * sqrt(share * (1 - share) / n + Z**2 / (4 * n**2))) / (1 + Z**2 / n)
    return min(wilson, float(gammaincinv(count, 0.05)) / n) if count <= 2 + (n > 50) else wilson


def difference(first: ArrayLike, second: ArrayLike) -> Estimate:
    """The first mean less the second, for independent samples, with Newcombe's combined interval."""
    # A side whose values are all alike adds no width.
    a, b = (
        e._replace(low=e.mean, high=e.mean) if e.n > 1 and isnan(e.low) else e for e in map(estimate, (first, second))
    )
    gap = a.mean - b.mean
    low, high = (gap - np.hypot(a.mean - a.low, b.high - b.mean), gap + np.hypot(a.high - a.mean, b.mean - b.low))
    return Estimate(gap, float(low), float(high), a.n + b.n if a.n and b.n else 0)


def unpaired_difference(first: np.ndarray, second: np.ndarray) -> Estimate:
    """The first mean less the second: Newcombe's interval for Booleans, else Welch's."""
    if first.dtype == second.dtype == bool or min(len(first), len(second)) < 2:
        return difference(first, second)
    parts = np.array([side.var(ddof=1) / len(side) for side in (first, second)])
    gap, variance = float(first.mean() - second.mean()), parts.sum()
    freedom = variance**2 / (parts**2 / [len(first) - 1, len(second) - 1]).sum() if variance else nan
    half = float(stdtrit(freedom, 0.975) * sqrt(variance))
    return Estimate(gap, gap - half, gap + half, len(first) + len(second))


def paired_difference(first: np.ndarray, second: np.ndarray) -> Estimate:
    """The mean of first less second: Bonett and Price's interval for Booleans, else Student's."""
    gaps = first.astype(float) - second.astype(float)
    if first.dtype == second.dtype == bool and (n := len(gaps)):
        more, fewer = ((gaps == 1).sum() + 1) / (n + 2), ((gaps == -1).sum() + 1) / (n + 2)
        half = Z * sqrt((more + fewer - (more - fewer) ** 2) / (n + 2))
        return Estimate(float(gaps.mean()), max(more - fewer - half, -1.0), min(more - fewer + half, 1.0), n)
    return estimate(gaps, SIGNED)


def relative_change(treated: np.ndarray, control: np.ndarray) -> Estimate:
    """The ratio of two means less 1, for pairs of amounts, by the delta method."""
    if not (len(control) and control.mean() > 0):
        return Estimate(nan, nan, nan, 0)
    ratio = float(treated.mean() / control.mean())
    _, low, high, n = estimate((treated - ratio * control) / control.mean(), SIGNED)
    return Estimate(ratio - 1, max(ratio - 1 + low, -1.0), ratio - 1 + high, n)


def share_in_clusters(shares: ArrayLike, size: int) -> Estimate:
    """The mean of clusters' shares, each of `size` runs that are not independent, by Korn and Graubard's interval."""
    shares = np.asarray(shares, float)
    n, mean = len(shares), float(shares.mean())
    if n < 2:
        return Estimate(mean, nan, nan, n)
    # As many independent runs as would be this precise.
    variance = max(shares.var(ddof=1) / n, mean * (1 - mean) / (n * size))
    runs = (mean * (1 - mean) / variance if variance else n * size) * (Z / stdtrit(n - 1, 0.975)) ** 2
    low = betaincinv(runs * mean, runs * (1 - mean) + 1, 0.025) if mean > 0 else 0
    high = betaincinv(runs * mean + 1, runs * (1 - mean), 0.975) if mean < 1 else 1
    return Estimate(mean, float(low), float(high), n)


def effect_size(first: np.ndarray, second: np.ndarray) -> float:
    """Hedges' g, in units of the root of both sides' mean variance, so that pairing does not inflate it."""
    if min(len(first), len(second)) < 2 or not (variance := (first.var(ddof=1) + second.var(ddof=1)) / 2):
        return nan
    return float((first.mean() - second.mean()) / sqrt(variance) * (1 - 3 / (4 * (len(first) + len(second)) - 9)))


def _short(number: float, more: int = 0) -> str:
    return f"{number:,.{more}f}" if abs(number) >= 1000 else f"{round(number, 4 + more) + 0.0:.{3 + more}g}"
