"""A sweep does no work twice, and its table cannot tell."""

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numba import njit

from mesa_models import ForagingModel, PunishmentModel, StrategyModel, SweepError, sweep
from mesa_models.foraging import Death, Event, Forager, Freeze, rules
from mesa_models.sweeps import tasks
from mesa_models.sweeps.plan import Plan
from tests.foraging.strategies import SMALL, timelines

QUIET = {"seed": 1, "workers": 1, "progress": False}
LATE = [None, Death(400, count=3), Freeze(550), Death(600, count=1), Freeze(100)]


def order(model, design, replicates=1, workers=1, **fixed):
    plan = Plan(model, design, fixed, replicates, "final")
    return [[run[:2] for run in task] for task in tasks.tasks_of(plan, 1, {}, workers)]


def swept_whole(*arguments, **options):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(tasks, "LEAST_SHARED", 2)
        return sweep(*arguments, **QUIET | options)


def test_every_condition_gets_a_replicate_before_any_gets_the_next():
    design = pd.DataFrame({"theta": [0.1, 0.2, 0.1]})
    assert order(StrategyModel, design, 2) == [[(0, 0)], [(1, 0)], [(0, 1)], [(1, 1)], [(0, 2)], [(0, 3)]]
    assert order(PunishmentModel, {"match_seed": [1, 2]}, 2) == [[(0, 0)], [(0, 1)], [(1, 0)], [(1, 1)]]


def test_late_events_share_a_task_unless_workers_would_stand_idle():
    assert order(ForagingModel, {"events": LATE}, **SMALL) == [[(1, 0), (0, 0), (2, 0), (3, 0)], [(4, 0)]]
    assert len(order(ForagingModel, {"events": LATE, "ticks_per_step": [50, 100], "max_ticks": 600})) == 4
    assert len(order(ForagingModel, {"events": LATE}, workers=8, **SMALL)) == 5


@given(st.lists(timelines, min_size=2, max_size=4), st.sampled_from(["final", "steps", "agents"]))
def test_the_table_is_that_of_whole_runs(events, record):
    call = {"design": {"events": [None, *events]}, "fixed": SMALL | {"ticks_per_step": 70}, "record": record}
    pd.testing.assert_frame_equal(
        sweep(ForagingModel, **call, **QUIET), swept_whole(ForagingModel, **call), check_exact=True
    )


class Thrifty(Forager):
    @njit
    def reward(self, made_trip, parameters):
        return rules.reward(self, made_trip, parameters) - 0.1 * self.since_drop


class Measured(ForagingModel):
    columns = (*ForagingModel.columns, "mine")
    mine = property(lambda self: self.steps + float(self.pheromone.sum()))

    class Parameters(ForagingModel.Parameters):
        forager_class: type[Forager] = Thrifty


class Forewarned(Measured):
    mine = property(lambda self: len(self.pending_events))


class Tied(Measured):
    mine = property(lambda self: self.count())

    def setup(self):
        super().setup()
        self.count = lambda: self.population


@pytest.mark.parametrize(("model", "n_tasks"), [(Measured, 2), (Forewarned, 5), (Tied, 5)])
def test_a_users_class_branches_only_where_that_is_sure_to_be_right(model, n_tasks, tmp_path):
    assert len(order(model, {"events": LATE}, **SMALL)) == n_tasks
    options = {"fixed": SMALL, "record": "steps", "replicates": 2}
    sweep(model, {"events": LATE[:2]}, out=tmp_path, **QUIET | options)
    resumed = sweep(model, {"events": LATE}, out=tmp_path, **QUIET | options)
    assert resumed.equals(swept_whole(model, {"events": LATE}, **options))


def test_workers_branch_too_and_one_failure_costs_no_other_run():
    class Fails(Event):
        def fire(self, model):
            raise ZeroDivisionError

    with pytest.raises(SweepError, match="2 of 12 runs failed") as caught:
        sweep(ForagingModel, {"events": [*LATE, Fails(500)]}, fixed=SMALL, replicates=2, **QUIET | {"workers": 2})
    assert caught.value.results.equals(swept_whole(ForagingModel, {"events": LATE}, fixed=SMALL, replicates=2))
