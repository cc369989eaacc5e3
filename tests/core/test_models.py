"""What every model promises."""

import copy
import gc
import inspect
import pickle
import weakref

import mesa
import numpy as np
import pandas as pd
import pytest

from mesa_models import ForagingModel, OpenEndedModel, ParameterError, PunishmentModel, StrategyModel, parameter, sweep
from mesa_models.foraging import Birth, Death, Timeline
from tests.helpers import python, rows, run

SMALL = {
    ForagingModel: {
        "max_ticks": 2100,
        "window": 300,
        "scheduler": "random",
        "events": Timeline(Death(1000, count=7), Birth(1234, count=3)),
    },
    StrategyModel: {"max_generations": 2100},
    PunishmentModel: {"max_generations": 2100, "rounds": 300, "match_samples": 5},
    OpenEndedModel: {"max_generations": 2100, "rounds": 50, "population_size": 20},
}
every_model = pytest.mark.parametrize("model", SMALL)


def last_row(model, seed):
    return rows(run(model(**SMALL[model], rng=seed))).iloc[-1]


def assert_same_row(found, expected):
    pd.testing.assert_series_equal(
        pd.Series(found)[expected.index].astype(object), expected, check_names=False, check_exact=True
    )


@every_model
def test_the_step_size_changes_nothing(model):
    unit = model.time_unit
    fine, *coarser = (
        rows(run(model(**SMALL[model], **{f"{unit}s_per_step": size}, rng=3))).set_index(unit) for size in (1, 7, 1000)
    )
    assert len(fine) == 2101
    for table, size in zip(coarser, (7, 1000), strict=True):
        assert list(table.index) == [*range(0, 2100, size), 2100]
        pd.testing.assert_frame_equal(table, fine.loc[table.index], check_exact=True)


@every_model
@pytest.mark.parametrize("processes", [1, 2])
def test_batch_run_reports_the_final_state(model, processes):
    found = mesa.batch_run(model, SMALL[model] | {"rng": [1, 2]}, number_processes=processes, display_progress=False)
    assert sorted(row["seed"] for row in found) == [1, 2]
    for row in found:
        assert row["finished"]
        assert_same_row(row, last_row(model, row["rng"]))


@every_model
def test_a_sweep_gives_the_row_of_the_model_alone(model):
    table = sweep(model, {"rng": [1, 2]}, fixed=SMALL[model], workers=1, progress=False)
    for seed, (_, row) in zip((1, 2), table.iterrows(), strict=True):
        assert_same_row(row, last_row(model, seed))


@every_model
@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda model: pickle.loads(pickle.dumps(model))])
def test_a_copy_goes_on_as_the_original_does(model, duplicate):
    original = model(**SMALL[model], record_agents=True, rng=4).run_to(500)
    n_rows = len(rows(original))
    twin = run(duplicate(original))
    assert (original.elapsed, len(rows(original))) == (500, n_rows)
    pd.testing.assert_frame_equal(rows(twin), rows(run(original)), check_exact=True)
    assert twin.datacollector.get_agent_vars_dataframe().equals(original.datacollector.get_agent_vars_dataframe())
    twin.agents.select(at_most=1).do("remove")
    known = set(twin.agents.get("unique_id"))
    assert type(next(iter(twin.agents)))(twin).unique_id > max(known)


@every_model
def test_models_are_freed(model):
    def generators():
        gc.collect()
        return sum(type(thing) is np.random.Generator for thing in gc.get_objects())

    before, instance = generators(), run(model(**SMALL[model], rng=1))
    assert len(instance.agents) > 0
    reference = weakref.ref(instance)
    del instance
    assert generators() <= before
    assert reference() is None


@every_model
def test_every_run_reports_a_seed_that_repeats_it(model):
    for source in (None, np.random.default_rng(5)):
        first = run(model(**SMALL[model], rng=source))
        assert 0 <= first.seed < 10**15
        assert rows(run(model(**SMALL[model], seed=float(first.seed)))).equals(rows(first))


@every_model
def test_keywords_are_spelled_out_and_no_column_hides_one(model):
    for signature in (inspect.signature(model), inspect.signature(model.__init__)):
        assert {"rng", "seed", *model.Parameters.model_fields} <= set(signature.parameters)
        assert all(p.kind is not p.VAR_KEYWORD for p in signature.parameters.values())
    assert set(model.columns) & set(model.keywords()) == {"seed"}


@pytest.mark.parametrize("seed", [7, np.int32(7), " 7 ", 7.0])
def test_a_seed_may_be_typed_or_come_from_a_table(seed):
    assert StrategyModel(rng=seed).seed == 7


@pytest.mark.parametrize(
    ("model", "values", "message"),
    [
        (ForagingModel, {"evaporation_rate": 1.5}, "evaporation_rate must be a number from 0 to 1"),
        (ForagingModel, {"discount": float("nan")}, "discount must be a number from 0 to 1"),
        (ForagingModel, {"scheduler": "fast"}, "scheduler must be one of sequential, random, parallel"),
        (ForagingModel, {"target_dx": 2, "target_dy": -28}, "target_dx and target_dy make the target overlap"),
        (ForagingModel, {"target_dx": 30}, "target_dx must be from -29 to 29"),
        (ForagingModel, {"events": Death(100_001, count=1)}, "at must be from 0 to max_ticks"),
        (ForagingModel, {"events": [3]}, "events must be events"),
        (ForagingModel, {"width": 10**6}, "width must be a whole number from 3 to 2,000"),
        (ForagingModel, {"n_foragers": 2.5}, "n_foragers must be a whole number"),
        (ForagingModel, {"forager_class": int}, "forager_class must be a subclass of Forager"),
        (ForagingModel, {"evaporation": 0.9}, "did you mean 'evaporation_rate'"),
        (StrategyModel, {"population_size": 1}, "population_size must be a whole number from 2"),
        (StrategyModel, {"selection_intensity": float("inf")}, "selection_intensity must be"),
        (StrategyModel, {"rng": 1, "seed": 1}, "not both"),
        (StrategyModel, {"rng": -1}, "rng must be"),
        (PunishmentModel, {"discount": 1}, "discount must be"),
        (OpenEndedModel, {"population_size": 1000, "match_samples": 11}, "may be at most 10,000,000"),
    ],
)
def test_a_bad_parameter_is_named(model, values, message):
    with pytest.raises(ParameterError, match=message):
        model(**values)


def test_assigning_a_parameter_is_never_ignored():
    model = StrategyModel()
    with pytest.raises(ParameterError, match="cannot change"):
        model.theta = 0.1
    model.generations_per_step = 3
    model.step()
    assert model.generation == 3


class Priced(StrategyModel):
    columns = (*StrategyModel.columns, "label")

    class Parameters(StrategyModel.Parameters):
        price: float = parameter(1.0, "A parameter of its own", 0, 9)

    def __init__(self, note="", **values):
        super().__init__(**values)
        self.note = note

    @property
    def label(self):
        """What the model was given. batch_run repeats the keywords whether or not they arrived."""
        return f"{getattr(self, 'note', '')} at {self.price}"


def test_a_subclass_with_its_own_keywords_keeps_its_seed_in_batch_run():
    (row,) = mesa.batch_run(
        Priced, {"rng": [5], "note": "x", "price": 2, "max_generations": 10}, display_progress=False
    )
    assert (row["seed"], row["label"]) == (5, "x at 2.0")
    with pytest.raises(ParameterError, match="price must be a number from 0 to 9"):
        Priced(price=10)


def test_importing_the_package_loads_nothing_for_drawing():
    python("-c", "import sys, mesa_models; assert not {'matplotlib', 'solara'} & set(sys.modules)")
