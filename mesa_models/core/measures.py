"""What kind of number a column holds, so that its mean and interval can be true to it."""

from collections.abc import Callable
from math import inf
from typing import NamedTuple

import pandas as pd


class Measure(NamedTuple):
    low: float = -inf
    high: float = inf
    # For a time that is NaN until it has come: how long each row's run has waited, or NaN if it was not waiting.
    waited: Callable[[pd.DataFrame], pd.Series] | None = None


SHARE, AMOUNT, SIGNED = Measure(0, 1), Measure(0), Measure()
