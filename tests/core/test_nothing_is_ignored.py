"""Whatever is accepted acts. Whatever cannot is refused in words."""

from typing import ClassVar

import mesa
import numpy as np
import pytest

from mesa_models import ForagingModel, ParameterError, RuleError, StrategyModel, SweepError, play_matches, sweep
from mesa_models.core.mesa_internals import HAS_CLOCK
from mesa_models.foraging import Birth, Event, Forager, measures, world
from mesa_models.plots import save_gif
from mesa_models.punishment import Learner
from tests.helpers import rows, run

SHORT = {"max_generations": 300, "rng": 1}
QUIET = {"workers": 1, "progress": False}


def batch(model, **values):
    options = {"max_steps": values.pop("max_steps")} if "max_steps" in values else {}
    (row,) = mesa.batch_run(model, values | {"rng": [1]}, display_progress=False, **options)
    return row


@pytest.mark.parametrize(
    ("name", "value"),
    [("seed", 5), ("rng", 5), ("parameters", None), ("columns", ("seed",)), ("datacollector", mesa.DataCollector())],
)
def test_an_assignment_that_could_not_act_is_refused(name, value):
    with pytest.raises(ParameterError, match=name):
        setattr(StrategyModel(**SHORT).run_to(100), name, value)


@pytest.mark.parametrize(("name", "value"), [("theta", 0.1), ("theta", None), ("seed", 5)])
def test_a_value_on_the_class_is_refused_whenever_it_is_put_there(name, value):
    with pytest.raises(TypeError, match=f"Mine.{name} hides"):
        type("Mine", (StrategyModel,), {name: value})
    later = type("Mine", (StrategyModel,), {})
    setattr(later, name, value)
    with pytest.raises(TypeError, match=f"Mine.{name} hides"):
        later()


def test_a_parameter_on_a_class_of_agents_is_refused_unless_its_rules_read_it():
    with pytest.raises(ParameterError, match=r"Keen\.learning_rate would have no effect"):
        play_matches(1, learner_class=type("Keen", (Learner,), {"learning_rate": 0.9}))
    with pytest.raises(ParameterError, match=r"Rich\.trip_reward would have no effect"):
        ForagingModel(forager_class=type("Rich", (Forager,), {"trip_reward": 99}))
    with pytest.raises(TypeError, match="overwritten at birth"):
        type("Laden", (Forager,), {"carrying": True})
    reads = {"action_reward": -4, "reward": lambda self, made_trip, parameters: self.action_reward}
    model = ForagingModel(forager_class=type("Poor", (Forager,), reads)).run_to(2)
    assert model.foragers[0].q_table.sum() == pytest.approx(-0.8)


def test_our_own_constants_cannot_be_assigned():
    for module, name in ((world, "FAINTEST"), (measures, "TRAIL_EFFICIENCY")):
        with pytest.raises(RuleError, match="cannot be assigned"):
            setattr(module, name, 0.5)


def test_a_constructor_may_repeat_its_seed_but_not_drop_it():
    class Repeats(StrategyModel):
        def __init__(self, seed=None):
            super().__init__(seed=seed)
            self.seed = seed

    class Drops(StrategyModel):
        def __init__(self, seed=None):
            super().__init__()

    assert (Repeats(4).seed, type(Repeats().seed)) == (4, int)
    with pytest.raises(SweepError, match="drops its seed"):
        sweep(Drops, **QUIET)


def test_the_rows_show_the_seed_that_the_generator_last_had():
    model = StrategyModel(**SHORT).run_to(100)
    model.reset_rng(9)
    model.run_to(200).rng = np.random.default_rng([1, 2])
    assert run(model).datacollector.model_vars["seed"] == [1, 1, 9, None]


def test_a_reseeded_colony_keeps_both_seeds_in_a_checkpoint(tmp_path):
    model = ForagingModel(max_ticks=3000, rng=1).run_to(1000)
    model.reset_rng(9)
    model.save(tmp_path / "saved")
    assert rows(run(ForagingModel.load(tmp_path / "saved"))).equals(rows(run(model)))


def mine(model):
    return model.generation // 100


class CollectsInSetup(StrategyModel):
    def setup(self):
        super().setup()
        self.datacollector = mesa.DataCollector({"mine": mine})


class CollectsLater(StrategyModel):
    def __init__(self, **values):
        super().__init__(**values)
        self.datacollector = mesa.DataCollector({"mine": mine})


class CollectsAsInMesa(CollectsLater):
    def __init__(self, **values):
        super().__init__(**values)
        self.datacollector.collect(self)

    def step(self):
        super().step()
        self.datacollector.collect(self)


@pytest.mark.parametrize("model", [CollectsInSetup, CollectsLater, CollectsAsInMesa])
def test_a_collector_of_ones_own_gains_our_columns_and_has_one_row_a_step(model):
    table = rows(run(model(**SHORT)))
    assert list(table.pop("mine")) == [0, 1, 2, 3]
    assert table.equals(rows(run(StrategyModel(**SHORT))))
    assert batch(model, max_generations=300)["mine"] == sweep(model, {"max_generations": 300}, **QUIET)["mine"][0] == 3


def test_a_branch_refuses_a_reporter_that_would_read_the_original():
    class Tied(StrategyModel):
        def setup(self):
            super().setup()
            self.datacollector = mesa.DataCollector({"mine": lambda _: self.generation})

    with pytest.raises(ParameterError, match="would be the original's"):
        Tied().branch()


def test_a_mistyped_column_is_an_error_in_any_row():
    class Typo(StrategyModel):
        columns = (*StrategyModel.columns, "late")
        late = property(lambda self: self.theft_rat if self.generation > 100 else 0)

    model = Typo(**SHORT)
    with pytest.raises(AttributeError, match="theft_rat"):
        model.run_model()
    assert list(rows(model)["generation"]) == [0, 100]
    with pytest.raises(TypeError, match="@property"):
        type("Bare", (StrategyModel,), {"columns": ("mine",), "mine": mine})()


def test_a_recorded_array_keeps_the_values_that_it_had():
    class Watched(ForagingModel):
        columns, agent_columns = ("tick", "pheromone"), ("q_table",)

    collector = run(Watched(max_ticks=1000, n_foragers=1, record_agents=True, rng=1)).datacollector
    for first, last in (collector.model_vars["pheromone"], collector.get_agent_vars_dataframe()["q_table"]):
        assert not first.any()
        assert first is not last
    assert last.any()


def test_a_step_that_runs_no_tick_is_refused():
    class Mesalike(ForagingModel):
        def step(self):
            self.agents.shuffle_do("step")

    with pytest.raises(RuleError, match=r"must call super\(\).step\(\)"):
        Mesalike().run_model()


def test_an_event_keeps_what_its_own_constructor_stored():
    class Cull(Event):
        def __init__(self, at, victims=1):
            super().__init__(at)
            self.victims = victims

        def fire(self, model):
            model.agents.select(at_most=self.victims).do("remove")
            return self.victims, self.victims

    model = ForagingModel(events=Cull(5, victims=7)).run_to(10)
    assert (model.population, model.events_fired) == (33, "Cull(at=5, victims=7)")


def test_a_gif_is_not_written_under_another_formats_name(tmp_path):
    with pytest.raises(ParameterError, match=r"must end in \.gif"):
        save_gif(ForagingModel(), tmp_path / "run.mp4")
    assert not list(tmp_path.iterdir())


def test_batch_run_finishes_a_long_run_unless_it_is_told_when_to_stop():
    row = batch(StrategyModel, max_generations=250_000)
    last = rows(run(StrategyModel(max_generations=250_000, rng=1))).iloc[-1]
    assert {name: row[name] for name in last.index} == dict(last)
    assert batch(StrategyModel, max_generations=250_000, max_steps=1200)["generation"] == 120_000


@pytest.mark.parametrize("stops_first", [False, True])
def test_batch_run_reports_the_last_row_of_a_run_that_stops_early(stops_first):
    class Early(StrategyModel):
        def step(self):
            if stops_first and self.generation >= 300:
                self.running = False
                return
            super().step()
            self.running = stops_first or self.generation < 300

    assert batch(Early)["generation"] == 300


def test_finish_leaves_the_step_size_and_mesas_scheduled_events_alone():
    model, seen = StrategyModel(**SHORT), []

    def look():
        seen.append(model.generation)

    if HAS_CLOCK:
        model.schedule_event(look, at=2)
    assert model.finish()["generation"] == 300
    assert (model.generations_per_step, seen) == (100, [200] * HAS_CLOCK)


class Filmed(ForagingModel):
    columns: ClassVar = ("tick", "pheromone")


@pytest.mark.parametrize(
    "make",
    [
        lambda: ForagingModel(ticks_per_step=1, record_agents=True, max_ticks=10**7),
        lambda: ForagingModel(ticks_per_step=1, record_agents=True, events=Birth(5, count=5000)),
        lambda: StrategyModel(population_size=10**6, record_agents=True),
        lambda: setattr(ForagingModel(max_ticks=10**9), "ticks_per_step", 1),
        lambda: Filmed(ticks_per_step=1, width=300, height=300),
        lambda: sweep(ForagingModel, {"ticks_per_step": 1, "max_ticks": [10, 10**7]}, record="agents"),
        lambda: sweep(ForagingModel, {"ticks_per_step": 1}, replicates=1000, record="steps"),
    ],
)
def test_rows_that_would_fill_the_memory_are_refused_with_their_size(make):
    with pytest.raises(ParameterError, match=r"about [\d,]+ GB"):
        make()


def test_a_model_with_two_parents_runs_the_constructor_of_each():
    class Plain(ForagingModel):
        pass

    class Taxed(ForagingModel):
        def __init__(self, tax=1, **values):
            self.tax = tax
            super().__init__(**values)

    class Both(Plain, Taxed):
        pass

    assert {"tax", "discount", "seed"} <= set(Both.keywords())
    assert (Both().tax, Both(tax=2).tax) == (1, 2)
