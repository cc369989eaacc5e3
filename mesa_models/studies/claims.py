"""Claims and questions, and the one rule that turns measurements into verdicts and answers."""

from collections.abc import Mapping
from dataclasses import dataclass
from math import inf, isnan, nan
from typing import NamedTuple

from mesa_models.core.intervals import Estimate

VERDICTS = REPRODUCED, PARTLY, INCONCLUSIVE, NOT_REPRODUCED = "reproduced", "partly", "inconclusive", "not reproduced"
ANSWERS = dict(zip(VERDICTS, ("yes", "in part", "unclear", "no"), strict=True))
OURS = "ours"

MOST = 0.5
# The least effect that matters: this much of a share, or of the control's mean.
MATTERS = 0.1
NO_DATA = Estimate(nan, nan, nan, 0)


class Check(NamedTuple):
    """A quantity, and the range that it must lie in for a claim to stand."""

    quantity: str
    found: Estimate
    above: float = -inf
    below: float = inf

    @property
    def holds(self) -> bool:
        """The whole interval is in the range."""
        low, high = self._interval
        return self.above < low and high < self.below

    @property
    def fails(self) -> bool:
        """The whole interval is out of it."""
        low, high = self._interval
        return high <= self.above or self.below <= low

    @property
    def _interval(self) -> tuple[float, float]:
        mean, low, high, n = self.found
        return (mean, mean) if isnan(low) and n > 1 else (low, high)  # Several values were all alike.

    @property
    def criterion(self) -> str:
        if self.above > -inf and self.below < inf:
            return f"between {self.above:g} and {self.below:g}"
        return f"above {self.above:g}" if self.above > -inf else f"below {self.below:g}"

    def __str__(self) -> str:
        return f"{self.quantity}: {self.found}, needs to be {self.criterion}"


@dataclass(frozen=True)
class Claim:
    source: str  # a section or figure of the paper, or OURS
    text: str
    finding: str  # what was measured, in words that stay true whatever the numbers are
    checks: list[Check]

    def __post_init__(self) -> None:
        if not any(check.found.n for check in self.checks):
            object.__setattr__(self, "finding", "No run met the conditions for measuring this.")

    @property
    def verdict(self) -> str:
        """For a question of ours, its answer."""
        holds = [check.holds for check in self.checks]
        if any(check.fails for check in self.checks):
            verdict = PARTLY if any(holds) else NOT_REPRODUCED
        else:
            verdict = REPRODUCED if all(holds) else INCONCLUSIVE
        return ANSWERS[verdict] if self.source == OURS else verdict


def exactly(value: float) -> Estimate:
    """A value that is computed, and so has no sampling error."""
    return Estimate(value, value, value, 1)


def shown_by_one_run(what: str, share: Estimate) -> list[Check]:
    """A figure of one run is fully borne out if that run is typical, and partly if it is not rare."""
    return [Check(f"share of colonies {what}", share, above=limit) for limit in (MATTERS, MOST)]


def onset(scan: Mapping[float, Estimate], threshold: float) -> Estimate:
    """The first value of a parameter at which a rising measure is past a threshold.

    Its interval runs from just after the measure was last clearly short of it, to where it is first clearly past.
    """
    if not all(found.n for found in scan.values()):
        return NO_DATA
    checks = {x: Check("", found, above=threshold) for x, found in scan.items()}
    first = min((x for x, found in scan.items() if found.mean > threshold), default=inf)
    short = max((x for x, check in checks.items() if check.fails and x < first), default=-inf)
    low = min((x for x in scan if x > short), default=inf)
    high = min((x for x, check in checks.items() if check.holds), default=inf)
    return Estimate(first, low, high, min(found.n for found in scan.values()))


def tally(share: Estimate) -> str:
    """A share of a few, as in "23 of 50"."""
    return f"{round(share.mean * share.n) if share.n else 0} of {share.n}"


def percent(share: Estimate) -> str:
    """A share, as in "88% [87, 89]"."""
    if not share.n:
        return "an unknown share"
    # Decimals keep "nearly all" from reading as "all", and tell close ends apart.
    more = next((more for more in range(3) if f"{100 * share.low:z.{more}f}" != f"{100 * share.high:z.{more}f}"), 0)
    mean, low, high = (f"{100 * value:z.{max(more, int(0.99 < value < 0.9995))}f}" for value in share[:3])
    return f"{mean}%" if isnan(share.low) or share.n == 1 else f"{mean}% [{low}, {high}]"
