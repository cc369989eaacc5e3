import numpy as np
import pandas as pd
import pytest
from scipy import stats

from mesa_models import ForagingModel, ParameterError, StrategyModel, compare, sweep
from mesa_models.core.intervals import paired_difference, unpaired_difference
from mesa_models.foraging import Death

QUIET = {"seed": 1, "workers": 1, "progress": False}


@pytest.mark.parametrize("paired", [False, True])
def test_the_interval_is_scipys_paired_or_welch(paired):
    runs = sweep(StrategyModel, {"theta": [0.2, 0.8], "max_generations": 500}, replicates=7, paired=paired, **QUIET)
    control, treated = (part["theft_rate"].to_numpy() for _, part in runs.groupby("theta"))
    test = stats.ttest_rel(treated, control) if paired else stats.ttest_ind(treated, control, equal_var=False)
    (row,) = compare(runs, "theft_rate", control=0.2).itertuples()
    assert (row.theta, row.paired, row.n, row.missing) == (0.8, paired, 7 if paired else 14, 0)
    assert (row.mean, row.low, row.high) == pytest.approx(
        (treated.mean() - control.mean(), *test.confidence_interval())
    )
    cohens = stats.ttest_ind(treated, control).statistic * np.sqrt(2 / 7)
    assert row.effect_size == pytest.approx(cohens * (1 - 3 / 47))


@pytest.fixture(scope="module")
def runs():
    design = {"n_foragers": [10, 20], "events": [None, Death(5, fraction=0.5)], "max_ticks": 10}
    return sweep(ForagingModel, design, replicates=4, **QUIET)


def test_each_condition_meets_the_control_that_matches_it(runs):
    found = compare(runs, "population", control={"events": None})
    assert found[["n_foragers", "mean", "n", "paired"]].values.tolist() == [[10, -5, 4, True], [20, -10, 4, True]]
    assert found["low"].isna().all()
    assert list(compare(runs, "population", Death(5, fraction=0.5), ["events", "n_foragers"])["mean"]) == [5, 10]
    assert compare(runs, "population", "none", "events")[["mean", "n"]].values.tolist() == [[-7.5, 8]]


def test_runs_that_are_left_out_are_counted(runs):
    spoilt = runs.assign(x=runs["population"].where(runs.index != 0)).drop(index=5)
    assert compare(spoilt, "x", {"events": None})[["n", "missing"]].values.tolist() == [[2, 3], [4, 0]]


@pytest.mark.parametrize(
    ("part", "control", "message"),
    [
        (slice(None), None, "say which column"),
        (slice(None), {"events": "Freeze"}, "no run has events = 'Freeze'"),
        (slice(None), {"event": None}, "did you mean 'events'"),
        (slice(4, None), {"events": None}, "no control for"),
    ],
)
def test_a_control_that_cannot_be_found_is_named(runs, part, control, message):
    with pytest.raises(ParameterError, match=message):
        compare(runs[part], "population", control)


def test_paired_conditions_are_not_pooled_as_if_independent():
    table = pd.DataFrame({"a": [0, 0, 1, 1], "seed": 7, "x": [1, 2, 3, 4]})
    table.attrs["record"] = "final"
    with pytest.raises(ParameterError, match="share a seed"):
        compare(table, "x", 0, "a")


@pytest.mark.parametrize("n", [5, 30])
@pytest.mark.parametrize("shares", [(0.02, 0.05), (0.5, 0.3), (0.99, 0.8), None])
@pytest.mark.parametrize("method", [paired_difference, unpaired_difference])
def test_the_intervals_cover_the_truth(n, shares, method):
    rng, covered = np.random.default_rng(n), []
    for _ in range(2000):
        noise = rng.normal(size=(2, n))
        if method is paired_difference:
            noise = (noise + rng.normal(size=n)) / np.sqrt(2)
        sides = stats.norm.cdf(noise) < np.array(shares)[:, None] if shares else noise * [[1], [3]] + [[2], [0]]
        found = method(*sides)
        covered.append(found.low <= (shares[0] - shares[1] if shares else 2) <= found.high)
    # An interval for a share cannot be exact, and errs on the wide side near 0 and 1.
    assert 0.92 < np.mean(covered) <= (1 if shares else 0.97)
