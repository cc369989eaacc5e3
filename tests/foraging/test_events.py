import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mesa_models import ForagingModel, ParameterError
from mesa_models.foraging import Birth, Death, Freeze, MoveTarget, Replace, SetParameter, Site, Timeline
from mesa_models.foraging.measures import Aftermath
from tests.foraging.strategies import SMALL, timelines
from tests.helpers import rows, run


def trained(**values):
    return ForagingModel(**SMALL | {"rng": 1} | values).run_to(300)


@given(timelines, st.integers(0, 99))
def test_identities_and_counts_hold_through_any_events(timeline, seed):
    model = ForagingModel(**SMALL, events=timeline, record_agents=True, rng=seed)
    grid, lives = model.grid, {}
    while model.running:
        model.step()
        foragers = model.foragers
        assert set(foragers) == set(model.agents) == set(grid.agents)
        assert all(lives.setdefault(f.unique_id, f) is f and f in grid[f.coordinate].agents for f in foragers)
        assert len(list(grid.agents)) == model.population == len(model.colony.order)
        kinds = [f.kind for f in foragers]
        assert [kinds.count(kind) for kind in ("dropper", "naive", "crafty")] == [
            model.droppers,
            model.naive_free_riders,
            model.crafty_free_riders,
        ]
    log = model.event_log
    assert list(log["event"]) == [str(event) for event in timeline.events]
    born, died = (
        log.loc[[event.startswith(name) for event in log["event"]], "affected"].sum() for name in ("Birth", "Death")
    )
    assert model.population == SMALL["n_foragers"] + born - died
    assert (log["affected"] <= log["asked"]).all()


@given(timelines, st.sampled_from(["copy", "shared", "blank"]))
def test_tables_are_copied_shared_or_blank(timeline, inherit):
    model = ForagingModel(**SMALL, events=timeline, rng=1).run_to(500)
    elders = {f.unique_id: f for f in model.foragers}
    model.apply(Birth(count=3, inherit=inherit))
    assert model.population == (len(elders) + 3 if elders else 0)
    for child in model.foragers[len(elders) :]:
        parent = elders[child.parent_id]
        assert np.shares_memory(child.q_table, parent.q_table) == (inherit == "shared")
        np.testing.assert_array_equal(child.q_table, 0 if inherit == "blank" else parent.q_table)
    tables = [child.q_table.copy() for child in model.foragers[len(elders) :]]
    for elder in elders.values():
        elder.remove()
    model.apply(Birth(count=20, inherit="blank"))  # would overwrite any table that was wrongly freed
    assert all(np.array_equal(child.q_table, table) for child, table in zip(model.foragers, tables, strict=False))


@given(timelines)
def test_a_frozen_table_never_changes(timeline):
    model = ForagingModel(**SMALL, events=[Freeze(200), timeline], rng=1).run_to(200)
    tables = {forager: forager.q_table.copy() for forager in model.foragers}
    run(model)
    assert all(np.array_equal(forager.q_table, table) for forager, table in tables.items())


@given(timelines)
def test_scheduling_applying_and_branching_are_the_same(timeline):
    scheduled, live = ForagingModel(**SMALL, events=timeline, rng=1), ForagingModel(**SMALL, rng=1)
    branch = live.branch(*timeline.events)
    for event in timeline.events:
        live.run_to(event.at).apply(event)
    for model in (live, branch):
        np.testing.assert_array_equal(run(model).pheromone, run(scheduled).pheromone)
        pd.testing.assert_frame_equal(model.event_log, scheduled.event_log)
    assert rows(branch).equals(rows(scheduled))


@given(timelines)
def test_a_timeline_comes_back_from_its_text(timeline):
    assert Timeline.of(str(timeline)) == timeline


def test_a_branch_leaves_its_control_untouched():
    control = trained()
    assert run(control.branch(Death(count=5))).population == 3
    assert rows(run(control)).equals(rows(run(trained())))


def test_deaths_take_the_role_round_down_and_stop_at_none():
    assert ForagingModel(n_foragers=100, events=Death(0, fraction=0.29)).population == 71
    model = trained()
    for i, forager in enumerate(model.foragers):
        forager.last_drop = 300 if i < 5 else 0
    model.apply(Death(role="dropper", fraction=0.5))
    model.apply(Death(role="dropper", count=500))
    assert (model.droppers, model.free_riders) == (0, 3)
    assert model.event_log[["asked", "affected"]].values.tolist() == [[2, 2], [500, 3]]


def test_an_empty_colony_runs_on_and_bears_nobody():
    model = run(trained(events=[Death(300, fraction=1), Birth(400, count=5)]))
    assert (model.population, model.finished, model.trail) == (0, True, False)
    assert np.isnan([model.trip_rate, model.efficiency]).all()


def test_a_replacement_takes_the_place_in_the_order():
    model = trained()
    before = model.foragers
    model.apply(Replace(count=3))
    assert [old.died is not None for old in before] == [new.born == 300 for new in model.foragers]
    assert sum(new.born == 300 for new in model.foragers) == 3


def test_moving_the_target_wipes_the_field_and_keeps_the_home():
    model = trained()
    sites = model.layer("site")
    home = np.argwhere(sites == Site.HOME)
    model.apply(MoveTarget(dx=-3, dy=1))
    assert model.pheromone.sum() == 0
    np.testing.assert_array_equal(np.argwhere(sites == Site.HOME), home)
    assert sorted(np.argwhere(sites == Site.TARGET).tolist()) == sorted(
        ((home + np.array([-3, 1])) % (12, 10)).tolist()
    )


def test_setting_the_exploration_rate_restarts_everyones():
    model = trained(events=SetParameter(300, "exploration_rate", 0.7))
    assert set(model.agents.get("exploration_rate")) == {0.7}


def test_assigning_a_parameter_fires_an_event():
    model = trained()
    model.evaporation_rate = 0
    model.pheromone[:] = 1
    before = sum(model.agents.get("drops"))
    model.run_to(301)
    assert model.pheromone.sum() == pytest.approx(0.2 * (sum(model.agents.get("drops")) - before))
    assert model.event_log["event"].iloc[-1] == "SetParameter(at=300, name='evaporation_rate', value=0)"


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: Death(5), "either a count or a fraction"),
        (lambda: Death(5, "droppers", 1), "role must be one of dropper"),
        (lambda: Death(-1, count=1), "at must be"),
        (lambda: Birth(5, count=10**9), "count must be"),
        (lambda: Birth(5, inherit="clone"), "inherit must be"),
        (lambda: ForagingModel(events=Death(count=1)), "with a tick"),
        (lambda: ForagingModel(events=MoveTarget(5, 1, 1)), "overlap"),
        (lambda: ForagingModel(events=SetParameter(5, "width", 9)), "width cannot change"),
        (lambda: ForagingModel(events=SetParameter(5, "discount", 2)), "discount must be"),
        (lambda: ForagingModel(events="Deth(at=5)"), "did you mean 'Death'"),
        (lambda: ForagingModel(events="Freeze(at=len('abc'))"), "unknown event 'len'"),
        (lambda: ForagingModel(events="Freeze(at=5"), "events must read like"),
        (lambda: trained().branch(Freeze(100)), "before the present tick"),
    ],
)
def test_a_bad_event_is_named(make, message):
    with pytest.raises(ParameterError, match=message):
        make()


def test_the_trip_rate_counts_each_forager_for_as_long_as_it_lived():
    model = trained(events=[Death(330, count=3), Birth(360, count=2)])
    everyone = model.foragers
    before = sum(forager.trips for forager in everyone)
    for forager in everyone:
        forager.trips += 1  # so that those who die have some to count
    model.run_to(400)
    trips = sum(forager.trips for forager in {*everyone, *model.foragers}) - before
    assert model.trip_rate == pytest.approx(1000 * trips / (5 * 100 + 3 * 30 + 2 * 40))
    assert model.efficiency == pytest.approx(model.trip_rate * 4 / 1000)


def has_both_kinds(model):
    """Whether one free-rider last dropped before the trail formed, and another over a window after."""
    since_trail = [f.last_drop - model.time_to_trail for f in model.foragers if f.role == "free_rider"]
    return any(ticks <= 0 for ticks in since_trail) and any(ticks > 100 for ticks in since_trail)


def test_roles_kinds_and_switches_follow_their_definitions():
    colonies = (run(ForagingModel(**SMALL | {"max_ticks": 3000}, record_agents=True, rng=seed)) for seed in range(199))
    model = next(filter(has_both_kinds, colonies))
    table = model.datacollector.get_agent_vars_dataframe()
    role, kind, drops = (table[name].unstack().to_numpy() for name in ("role", "kind", "drops"))
    dropped = np.diff(drops, axis=0) > 0
    assert (role[0] == "undecided").all()
    np.testing.assert_array_equal(role[1:] == "dropper", dropped)
    assert model.role_switches == (role[2:] != role[1:-1]).sum() == sum(model.agents.get("role_switches")) > 0
    formed = int(model.time_to_trail) // 100
    assert rows(model)["trail"].idxmax() == formed
    riders = role[-1] == "free_rider"
    assert set(kind[-1][riders & dropped[formed + 1 :].any(axis=0)]) == {"crafty"}
    assert set(kind[-1][riders & ~dropped[formed:].any(axis=0)]) == {"naive"}
    assert sorted(model.role_changes(since=500)["agent_id"]) == list(np.flatnonzero(role[5] != role[-1]) + 1)


@pytest.mark.parametrize(
    ("rates", "dip", "recovery"),
    [([90, 110], 0.1, 0), ([90, 20, 70, 85, 99], 0.8, 4000), ([50, 60], 0.5, np.nan), ([100] * 10 + [0], 0, 0)],
)
def test_the_dip_and_the_recovery(rates, dip, recovery):
    aftermath = Aftermath(0, "", 0, 0, True, 0, 0, trip_rate_before=100)
    for window, rate in enumerate(rates, 1):
        aftermath.observe(1000 * window, rate)
    assert (aftermath.dip, aftermath.recovery_time) == pytest.approx((dip, recovery), nan_ok=True)


@pytest.mark.parametrize(("role", "expected"), [("dropper", 70), ("free_rider", 40)])
def test_the_baseline_is_the_lower_of_the_colonys_rate_and_the_survivors(role, expected):
    model = trained()
    for i, forager in enumerate(model.foragers):
        forager.last_drop, forager.trip_rate = (300, 40) if i < 4 else (0, 100)
    model.ledger.trip_rates[-1] = 70
    model.apply(Death(role=role, fraction=1))
    assert model.event_log["trip_rate_before"].item() == expected
