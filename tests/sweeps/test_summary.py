import io

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from mesa_models import ParameterError, StrategyModel, play_matches, summarise, sweep
from mesa_models.plots import plot_summary
from mesa_models.sweeps import sobol_indices

QUIET = {"seed": 1, "workers": 1, "progress": False}
DESIGN = {"theta": [0.1, 0.9], "max_generations": 300}


@pytest.fixture(scope="module")
def steps():
    return sweep(StrategyModel, DESIGN, replicates=4, record="steps", **QUIET)


@pytest.fixture(scope="module")
def finals():
    return sweep(StrategyModel, DESIGN, replicates=4, **QUIET)


def saved(table):
    return pd.read_csv(io.StringIO(table.to_csv(index=False)))


@pytest.mark.parametrize(
    "part",
    [
        lambda runs: runs[["theta", "theft_rate"]],
        lambda runs: runs[["theft_rate", "punishment_rate", "condition", "theta"]],
        lambda runs: runs[sorted(runs)],
        lambda runs: runs.set_index("theta"),
        lambda runs: runs.drop(columns="seed"),
        lambda runs: runs.reset_index(),
        saved,
    ],
)
def test_a_part_of_a_table_gives_the_summary_of_the_whole(finals, part):
    pd.testing.assert_frame_equal(summarise(part(finals), "theft_rate"), summarise(finals, "theft_rate"))


@pytest.mark.parametrize(
    "part",
    [
        lambda runs: runs[["theft_rate"]],
        lambda runs: runs.drop(columns="theta"),
        lambda runs: saved(runs.drop(columns="theta")),
        lambda runs: saved(runs[["theta", "theft_rate"]]),
    ],
)
def test_conditions_are_pooled_only_on_request(finals, part):
    with pytest.raises(ParameterError, match=r"by=\[\]"):
        summarise(part(finals), "theft_rate")
    assert summarise(part(finals), "theft_rate", by=[])["n"].item() == 8


def test_runs_that_need_no_groups_are_one(finals):
    assert summarise(finals[finals["theta"] == 0.1].drop(columns="theta"), "theft_rate")["n"].item() == 4
    assert summarise(sweep(StrategyModel, {"rng": [1, 2, 3], "max_generations": 1}, **QUIET), "theft_rate")["n"][0] == 3
    assert summarise(play_matches(5, rounds=10), "theft_rate")["n"].item() == 5


@pytest.mark.parametrize("kept", [[], ["generation"], ["seed"], ["replicate"], ["condition", "replicate"]])
def test_steps_are_never_taken_for_runs(steps, kept):
    part = steps[["theta", "theft_rate", *kept]]
    for table in (part, saved(part)) if kept else (part,):
        with pytest.raises(ParameterError, match="several rows"):
            summarise(table, "theft_rate", by="theta")


def test_steps_at_one_time_are_runs(steps):
    part = steps[["theta", "generation", "theft_rate"]]
    assert set(summarise(part, "theft_rate", ["theta", "generation"])["n"]) == {4}
    assert list(summarise(part[part["generation"] == 300], "theft_rate")["n"]) == [4, 4]


def test_a_colony_that_never_recovered_counts_for_as_long_as_it_waited():
    times = [2000, 3000, 7000, 9000, *[np.nan] * 9]
    fired = "Timeline(Freeze(at=10), Death(at=50000, role='any', count=2))"
    table = pd.DataFrame({"recovery_time": times, "tick": 100_000, "events_fired": fired, "dip": [0.5] * 12 + [np.nan]})
    summary = summarise(table, "recovery_time", by=[])
    survival = stats.ecdf(stats.CensoredData(times[:4], right=[50_000] * 8)).sf
    assert summary["mean"].item() == pytest.approx(survival.evaluate(np.arange(50_000)).sum())
    assert summary[["n", "missing", "censored"]].values.tolist() == [[12, 1, 8]]
    assert "had not come in 8 of 13" in plot_summary(summary).get_suptitle().replace("\n", " ")
    with pytest.raises(ParameterError, match="keep the column 'events_fired'"):
        summarise(table[["recovery_time"]], "recovery_time")


def test_a_known_share_stays_in_its_range_and_text_that_is_missing_is_counted():
    table = pd.DataFrame({"theft_rate": [0.01, 0.02, 0.9], "outcome": ["none", None, "other"]})
    summary = summarise(table, ["theft_rate", "outcome"])
    assert summary[["low", "high"]].values[0].tolist() == [0, 1]
    assert summary[["mean", "n", "missing"]].values[1].tolist() == [0.5, 2, 1]


def test_sobol_indices_refuse_an_infinite_measure_and_scale_a_huge_one():
    def indices(measure):
        model = type("Mine", (StrategyModel,), {"columns": ("mine",), "mine": property(measure)})
        return sobol_indices(model, {"theta": (0, 1)}, "mine", 64, fixed={"max_generations": 1}, **QUIET)["index"]

    with pytest.raises(ParameterError, match="finite"):
        indices(lambda model: np.inf if model.theta > 0.5 else 0)
    np.testing.assert_allclose(indices(lambda model: 1e300 * model.theta), indices(lambda model: model.theta))
