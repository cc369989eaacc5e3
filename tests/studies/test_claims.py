from math import inf, nan

import pytest
from hypothesis import given
from hypothesis import strategies as st

from mesa_models.core.intervals import Estimate, estimate
from mesa_models.studies.claims import NO_DATA, OURS, Check, Claim, onset, percent, shown_by_one_run, tally

HOLDS, LEANS_FOR, LEANS_AGAINST, FAILS = (
    Check("x", Estimate(mean, mean - 1, mean + 1, 9), above=0) for mean in (2, 0.5, -0.5, -2)
)


def verdict(checks, source="3.1"):
    return Claim(source, "", "", checks).verdict


@pytest.mark.parametrize(
    ("checks", "expected", "answer"),
    [
        ([HOLDS, HOLDS], "reproduced", "yes"),
        ([HOLDS, LEANS_FOR], "inconclusive", "unclear"),
        ([LEANS_AGAINST], "inconclusive", "unclear"),
        ([HOLDS, LEANS_FOR, FAILS], "partly", "in part"),
        ([LEANS_FOR, FAILS], "not reproduced", "no"),
        ([Check("x", NO_DATA, above=0)], "inconclusive", "unclear"),
        ([Check("one run", estimate([5.0]), above=0)], "inconclusive", "unclear"),
        ([Check("all alike", estimate([5.0] * 9), above=0)], "reproduced", "yes"),
    ],
)
def test_a_verdict_follows_from_the_intervals(checks, expected, answer):
    assert (verdict(checks), verdict(checks, OURS)) == (expected, answer)


@given(*[st.floats(-3, 3)] * 3, st.floats(0, 3), st.floats(0, 3))
def test_more_uncertainty_never_makes_a_check_decide(mean, above, below, half, more):
    narrow, wide = (
        Check("", Estimate(mean, mean - h, mean + h, 9), min(above, below), max(above, below))
        for h in (half, half + more)
    )
    assert not (narrow.holds and narrow.fails)
    assert wide.holds <= narrow.holds
    assert wide.fails <= narrow.fails


@pytest.mark.parametrize(
    ("count", "expected"), [(0, "not reproduced"), (15, "partly"), (25, "inconclusive"), (42, "reproduced")]
)
def test_a_figure_of_one_run_is_judged_by_how_typical_it_is(count, expected):
    share = estimate([True] * count + [False] * (50 - count))
    assert (verdict(shown_by_one_run("", share)), tally(share)) == (expected, f"{count} of 50")


def test_an_onset_has_the_uncertainty_of_its_curve():
    curve = {x: Estimate(mean, mean - 1, mean + 1, 9) for x, mean in {10: -2, 20: -0.5, 30: 0.5, 40: 2}.items()}
    assert onset(curve, 0) == (30, 20, 40, 9)
    assert onset({0: curve[20]} | curve, 0) == (30, 20, 40, 9)
    assert onset(curve, 5) == (inf, inf, inf, 9)
    assert verdict([Check("", onset(curve, 5), 15, 45)]) == "not reproduced"
    assert not onset(curve | {50: NO_DATA}, 0).n


@pytest.mark.parametrize(
    ("share", "text"),
    [
        (Estimate(0.882, 0.869, 0.894, 99), "88% [87, 89]"),
        (Estimate(0.997, 0.991, 1, 99), "99.7% [99.1, 100]"),
        (Estimate(-0.002, -0.013, 0.009, 99), "0% [-1, 1]"),
        (Estimate(0.001, -0.002, 0.004, 99), "0.1% [-0.2, 0.4]"),
        (Estimate(0.5, nan, nan, 1), "50%"),
        (NO_DATA, "an unknown share"),
    ],
)
def test_shares_in_words(share, text):
    assert percent(share) == text
