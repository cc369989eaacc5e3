import numpy as np
import pandas as pd
import pytest
from distributed import Client, LocalCluster
from hypothesis import given
from hypothesis import strategies as st
from numba import njit

from mesa_models import ForagingModel, ParameterError, PunishmentModel, StrategyModel, SweepError, rerun, summarise
from mesa_models import sweep as sweep_with_bar
from mesa_models.foraging import Death, Forager, Freeze, Timeline, rules
from tests.helpers import rows
from tests.sweeps.models import Fickle

SHORT = {"max_ticks": 600, "window": 100, "ticks_per_step": 200, "n_foragers": 5}


def sweep(*arguments, **options):
    return sweep_with_bar(*arguments, **{"seed": 1, "workers": 1, "progress": False} | options)


def seeds(design, **options):
    table = sweep(StrategyModel, design, fixed={"max_generations": 1}, **options)
    return dict(zip(zip(table["theta"], table["replicate"], strict=True), table["seed"], strict=True))


def test_one_worker_two_workers_and_dask_agree_on_a_class_defined_on_the_spot():
    class Grudging(Forager):
        @njit
        def reward(self, made_trip, parameters):
            return 3.0 * rules.reward(self, made_trip, parameters)

    call = {
        "design": {"discount": [0.1, 0.9], "forager_class": [Forager, Grudging]},
        "fixed": SHORT,
        "replicates": 3,
        "record": "steps",
    }
    alone = sweep(ForagingModel, **call)
    assert list(alone["forager_class"].unique()) == ["Forager", "Grudging"]
    pd.testing.assert_frame_equal(sweep(ForagingModel, **call, workers=2), alone, check_exact=True)
    options = {"n_workers": 2, "threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
    with LocalCluster(**options) as cluster, Client(cluster, set_as_default=False) as client:
        for given_as in (client, cluster.scheduler_address):
            pd.testing.assert_frame_equal(sweep(ForagingModel, **call, cluster=given_as), alone, check_exact=True)
        assert all(client.run(lambda dask_worker: dask_worker.state.executed_count).values())
    assert (
        rows(rerun(ForagingModel, alone.iloc[-1], forager_class=Grudging))["trip_rate"].iloc[-1]
        == alone["trip_rate"].iloc[-1]
    )
    with pytest.raises(ParameterError, match="forager_class"):
        rerun(ForagingModel, alone.iloc[-1])


@given(st.lists(st.floats(0, 1), min_size=2, max_size=5, unique=True))
def test_adding_values_or_replicates_changes_no_earlier_seed(thetas):
    fewer, more = seeds({"theta": thetas[:1]}, replicates=2), seeds({"theta": thetas[::-1]}, replicates=3)
    assert fewer.items() <= more.items()
    assert len(set(more.values())) == len(more)


def test_a_seed_depends_on_values_and_not_on_how_they_are_given():
    expected = seeds({"theta": 1}, replicates=2)
    assert seeds({"theta": "1.0", "rounds": 5000, "generations_per_step": 7}, replicates=2) == expected
    assert seeds(pd.DataFrame({"theta": [1.0, 1.0]})) == expected
    assert seeds({"theta": 1}, replicates=2, seed=2) != expected


def test_a_treatment_shares_its_history_with_its_control():
    table = sweep(
        ForagingModel, {"events": [None, Timeline(Freeze(400), Death(400, count=2))]}, fixed=SHORT, record="steps"
    )
    assert list(table["events"].unique()) == ["none", "Timeline(Freeze(at=400), Death(at=400, role='any', count=2))"]
    control, treated = (
        part[list(ForagingModel.columns)].reset_index(drop=True) for _, part in table.groupby("events", sort=False)
    )
    assert control[:3].equals(treated[:3])
    assert list(treated["population"]) == [5, 5, 5, 3]


@pytest.mark.parametrize(
    ("model", "design"),
    [
        (ForagingModel, {"events": [None, Death(100, count=2)], "scheduler": "random"} | SHORT),
        (
            PunishmentModel,
            {"perceived_cost": [None, 2], "match_seed": [None, 10**14 + 1], "rounds": 20, "max_generations": 200},
        ),
    ],
)
def test_any_row_can_be_run_again_alone(model, design, tmp_path):
    table = sweep(model, design)
    table.to_csv(tmp_path / "runs.csv")
    for source in (table, pd.read_csv(tmp_path / "runs.csv")):
        again = pd.concat([rows(rerun(model, row))[-1:] for _, row in source.iterrows()], ignore_index=True)
        pd.testing.assert_frame_equal(again, table[list(again)], check_exact=True)


def test_agent_rows_are_those_of_the_data_collector():
    table = sweep(ForagingModel, SHORT | {"events": Death(300, count=2)}, record="agents")
    expected = rerun(ForagingModel, table.iloc[0], record_agents=True).datacollector.get_agent_vars_dataframe()
    assert list(table.groupby("tick").size()) == [5, 5, 3, 3]
    assert table[list(expected)].equals(expected.reset_index(drop=True))
    assert list(table["agent_id"]) == list(expected.index.get_level_values("AgentID"))


def test_a_subclass_that_acts_at_every_step_keeps_its_steps():
    class Counting(StrategyModel):
        columns = (*StrategyModel.columns, "steps")

        def step(self):
            super().step()

    assert sweep(Counting, {"max_generations": 500})["steps"].item() == 5


def test_without_a_seed_one_is_drawn_and_reported():
    first, second = (sweep(StrategyModel, {"max_generations": 9}, seed=None) for _ in range(2))
    assert first["seed"].item() != second["seed"].item()
    assert sweep(StrategyModel, {"max_generations": 9}, seed=first.attrs["seed"]).equals(first)


def test_a_failed_run_is_recorded_and_the_others_finish(tmp_path):
    (tmp_path / "fail").touch()
    with pytest.raises(SweepError, match=r"2 of 6 runs failed.*theta=0.5.*ZeroDivisionError: on purpose") as caught:
        sweep(Fickle, {"theta": [0.1, 0.5, 0.9], "notes": str(tmp_path)}, replicates=2)
    assert list(caught.value.results["theta"]) == [0.1, 0.1, 0.9, 0.9]
    assert list(caught.value.failures["replicate"]) == [0, 1]


def test_every_row_is_checked_before_the_first_run(tmp_path):
    with pytest.raises(ParameterError, match="row 3 of the design: theta must be"):
        sweep(Fickle, {"theta": [0.1, 0.5, 9], "notes": str(tmp_path)}, out=tmp_path / "runs")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"design": {"thetta": [1]}}, "did you mean 'theta'"),
        ({"design": {"theta": []}}, "empty list"),
        ({"design": pd.DataFrame({"theta": []})}, "from 1 to 1,000,000 rows"),
        ({"design": pd.DataFrame({"theta": [0.1, np.nan]})}, "row 2 of the design: theta"),
        ({"design": {"theta": range(10**5), "rounds": range(10**5)}}, "from 1 to 1,000,000 rows"),
        ({"design": {"theta": 1}, "fixed": {"theta": 1}}, "given twice"),
        ({"design": {"rng": [1]}, "replicates": 2}, "would be identical"),
        ({"replicates": 0}, "replicates must be"),
        ({"workers": 0}, "workers must be"),
        ({"record": "step"}, "did you mean 'steps'"),
        ({"load": False}, "needs a folder"),
    ],
)
def test_a_mistake_is_named(options, message):
    with pytest.raises(ParameterError, match=message):
        sweep(StrategyModel, **options)


def test_two_classes_of_one_name_are_not_taken_for_replicates():
    with pytest.raises(ParameterError, match="both named Mine"):
        sweep(ForagingModel, {"forager_class": [type("Mine", (Forager,), {}) for _ in range(2)]})


def test_a_summary_has_a_row_for_each_group_and_measure():
    table = sweep(StrategyModel, {"theta": [0, 1], "max_generations": 3000}, replicates=5, record="steps")
    with pytest.raises(ParameterError, match="several rows"):
        summarise(table, "theft_rate")
    ends = table[table["finished"]]
    summary = summarise(ends, ["theft_rate", "outcome"]).set_index(["theta", "measure"])
    assert summary.loc[(0, "theft_rate"), "mean"] == pytest.approx(ends["theft_rate"][:5].mean())
    assert summary.loc[(1, "outcome = familiar"), ["mean", "n"]].tolist() == [
        (ends["outcome"][5:] == "familiar").mean(),
        5,
    ]
