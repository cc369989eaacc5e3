"""Claims, and the one rule that turns measurements into verdicts."""

from dataclasses import dataclass
from math import inf, isnan
from typing import NamedTuple

from mesa_models.core.intervals import Estimate

REPRODUCED, PARTLY, NOT_REPRODUCED = "reproduced", "partly", "not reproduced"


class Check(NamedTuple):
    """A quantity, and the range that it must lie in for a claim to stand."""

    quantity: str
    found: Estimate
    above: float = -inf
    below: float = inf

    @property
    def holds(self) -> bool:
        """The whole interval is in the range."""
        return self.above < self.found.low and self.found.high < self.below

    @property
    def fails(self) -> bool:
        """Not even the estimate is."""
        return not self.above < self.found.mean < self.below

    @property
    def criterion(self) -> str:
        if self.above > -inf and self.below < inf:
            return f"between {self.above:g} and {self.below:g}"
        return f"above {self.above:g}" if self.above > -inf else f"below {self.below:g}"

    def __str__(self) -> str:
        if isnan(self.found.mean):
            return f"{self.quantity} could not be measured"
        link = "which is" if self.holds else "which is not" if self.fails else "which is not clearly"
        return f"{self.quantity} is {self.found}, {link} {self.criterion}"


def exactly(value: float) -> Estimate:
    """A value that is computed, and so has no sampling error."""
    return Estimate(value, value, value, 1)


@dataclass(frozen=True)
class Claim:
    source: str  # a section or figure of the paper, or "ours" for a question that it does not ask
    text: str
    checks: list[Check]
    calibrated: bool = False  # it rests on the defaults that we calibrated

    @property
    def verdict(self) -> str:
        if all(check.holds for check in self.checks):
            return REPRODUCED
        return PARTLY if any(check.holds for check in self.checks) else NOT_REPRODUCED

    @property
    def sentence(self) -> str:
        """The check that decides the verdict, in words."""
        text = str(min(self.checks, key=lambda check: (not check.fails, check.holds)))
        return f"{text[0].upper()}{text[1:]}."
